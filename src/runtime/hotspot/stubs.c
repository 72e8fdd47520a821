/* Stubs are written by hand. Some state the size of their frame, and the others are emulated. */
#include "runtime/hotspot/stubs.h"

#include "base/alloc.h"
#include "unwind/time_budget.h"

enum {
    RULE_FOOTPRINT = 96,
};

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

bool step_by_instructions(struct step *step)
{
    const struct rule *rule = find_rule(step);
    struct way_out way;
    if (!rule || rule->kind != RULE_OFFSETS || !way_by_rule(step, rule, &way))
        return false;
    return rule->flags & RULE_TENTATIVE ? step_take_only(step, &way, 1) : step_take(step, way);
}

bool step_follows_call_of_stub(struct step *step, uint64_t ip)
{
    const struct blob *caller = code_cache_find(step->jvm, ip - 1);
    struct call call;
    return caller && find_call_before(caller, ip, &call) && call.is_direct &&
           blob_code_at(step->blob, call.target_addr).left;
}

bool step_out_of_stub(struct step *step)
{
    const struct blob *blob = step->blob;
    uint64_t sp = frame_sp(step->callee);
    step_describe_stub(step);
    if (strstr(blob->name, "adapters"))
        return stub_step_out_of_adapter(step);
    if (strcmp(blob->name, "vtable chunks") == 0 || strcmp(blob->name, "InlineCacheBuffer") == 0)
        return step_take(step,
                         ARCH_HAS_LINK_REGISTER ? way_by_link(step, sp) : way_by_slot(step, sp));
    const struct way_out by_size = way_by_saved_fp(step, sp + blob->header.frame_bytes - WORD_SIZE);
    bool has_size = blob->header.frame_bytes;
    if (has_size && !step->callee->registers.interrupted && step_take(step, by_size))
        return true;
    return step_by_instructions(step) || stub_step_by_frame_pointer(step) ||
           (has_size && step_take_only(step, &by_size, 1)) || step_by_search(step) ||
           stub_step_by_register(step);
}
