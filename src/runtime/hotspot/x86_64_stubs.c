/* Stubs are written by hand. Some state the size of their frame, and the others are emulated. */
#include "base/alloc.h"
#include "runtime/hotspot/x86_64_step.h"
#include "unwind/time_budget.h"

enum {
    RULE_FOOTPRINT = 96,
    MAX_SAVED_REGISTERS_SIZE = 8192,
};

/*
 * Adapters move the arguments between compiled and interpreted code. Meanwhile the return address
 * is in rax, and the caller's rsp in r13. Around a call into the JVM, r13 has their own.
 */
static bool step_out_of_adapter(struct step *step)
{
    uint64_t sp = frame_sp(step->callee), fp = step_register(step, REGISTER_BP);
    uint64_t top = step_word(step, sp), ax = step_register(step, REGISTER_AX);
    uint64_t r13 = step_register(step, REGISTER_R13);
    const struct way_out on_stack[] = { { top, sp + WORD_SIZE, fp }, { top, r13, fp } };
    const struct way_out in_register[] = { { ax, r13, fp }, { ax, sp, fp } };
    const struct way_out around_call = way_by_slot(step, r13);
    if (!step->callee->registers.interrupted)
        return step_take_only(step, &around_call, 1);
    return step_take_only(step, on_stack, ARRAY_LEN(on_stack)) ||
           step_take_only(step, in_register, ARRAY_LEN(in_register)) ||
           step_take_only(step, &around_call, 1);
}

/* NULL if there is none. */
static const struct rule *find_rule(struct step *step)
{
    static int64_t paid_until_ns;
    bool after_call = !step->callee->registers.interrupted;
    uint64_t key = frame_ip(step->callee) * 2 + after_call;
    const struct rule *known = map_pointer(&step->blob->rules, key);
    if (known)
        return known;
    AUTO(time_budget_end) struct time_budget budget = time_budget_begin_on(&paid_until_ns);
    if (!time_budget_is_allowed(&budget) || !jvm_keep(step->jvm, RULE_FOOTPRINT)) {
        step->doubt = STACK_OVER_BUDGET;
        return NULL;
    }
    step->blob->kept_bytes += RULE_FOOTPRINT;
    const struct code code = step_code(step);
    struct rule rule;
    arch_emulate_to_return(&code, frame_ip(step->callee), after_call, &rule);
    return map_insert(&step->blob->rules, key, NULL)->pointer = alloc_copy(&rule, sizeof(rule));
}

static bool step_by_instructions(struct step *step)
{
    const struct rule *rule = find_rule(step);
    struct registers found;
    if (!rule || rule->kind != RULE_OFFSETS ||
        !rule_step(rule, &step->callee->registers, &step->walk->stack, &found))
        return false;
    struct way_out way = { found.values[REGISTER_IP], found.values[REGISTER_SP] };
    registers_get(&found, REGISTER_BP, &way.fp);
    return rule->flags & RULE_TENTATIVE ? step_take_only(step, &way, 1) : step_take(step, way);
}

static bool follows_call_of_stub(struct step *step, uint64_t ip)
{
    const struct blob *caller = code_cache_find(step->jvm, ip - 1);
    struct call call;
    return caller && find_call_before(caller, ip, &call) && call.is_direct &&
           blob_code_at(step->blob, call.target_addr).left;
}

/*
 * The frame is the stub's own if its return address follows a call of this very blob. The barrier
 * at a method's entry has pushed one word before its frame.
 */
static bool step_by_frame_pointer(struct step *step)
{
    uint64_t fp = step_register(step, REGISTER_BP);
    if (fp - frame_sp(step->callee) > MAX_SAVED_REGISTERS_SIZE)
        return false;
    for (uint64_t slot = fp + WORD_SIZE; slot <= fp + 2 * WORD_SIZE; slot += WORD_SIZE) {
        struct way_out way = { step_word(step, slot), slot + WORD_SIZE, step_word(step, fp) };
        if (follows_call_of_stub(step, way.ip))
            return step_take(step, way);
    }
    return false;
}

/* An exception comes with its frame on top of the stack, and that frame's address in rdx. */
static bool step_by_exception(struct step *step)
{
    const struct way_out way = { step_register(step, REGISTER_DX), frame_sp(step->callee),
                                 step_register(step, REGISTER_BP) };
    return strcasestr(step->blob->name, "exception") && step_take_only(step, &way, 1);
}

bool step_out_of_stub(struct step *step)
{
    const struct blob *blob = step->blob;
    uint64_t sp = frame_sp(step->callee);
    step->frame->kind = JAVA_FRAME_STUB;
    step->frame->stub_name = blob->name;
    step->frame->rebuilds_next = strcmp(blob->name, "DeoptimizationBlob") == 0 ||
                                 strcmp(blob->name, "UncommonTrapBlob") == 0;
    if (strstr(blob->name, "adapters"))
        return step_out_of_adapter(step);
    if (strcmp(blob->name, "vtable chunks") == 0 || strcmp(blob->name, "InlineCacheBuffer") == 0)
        return step_take(step, way_by_slot(step, sp));
    const struct way_out by_size = way_by_saved_fp(step, sp + blob->header.frame_bytes - WORD_SIZE);
    bool has_size = blob->header.frame_bytes;
    if (has_size && !step->callee->registers.interrupted && step_take(step, by_size))
        return true;
    return step_by_instructions(step) || step_by_frame_pointer(step) ||
           (has_size && step_take_only(step, &by_size, 1)) || step_by_search(step) ||
           step_by_exception(step);
}
