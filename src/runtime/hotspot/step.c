/* Chooses the step by the callee's blob, and believes no caller that its own blob does not bear
 * out. */
#include "runtime/hotspot/step.h"

#include <sys/param.h>

#include "runtime/hotspot/codelets.h"
#include "runtime/hotspot/scopes.h"

enum {
    MAX_FRAME_SIZE = 2 << 20, /* 65,535 locals and as many operands fit */
    MAX_INSTRUCTION_SIZE = 15,
    MAX_SEARCHED_WORDS = 4, /* a word to align the stack, and a few pushed around a call */
};

uint64_t step_register(const struct step *step, unsigned number)
{
    uint64_t value;
    return registers_get(&step->callee->registers, number, &value) ? value : 0;
}

uint64_t step_word(const struct step *step, uint64_t addr)
{
    uint64_t word;
    return stack_read(&step->walk->stack, addr, &word) ? word : 0;
}

/* What BPF copied of the callee's next instructions, if it is the leaf. */
static struct cursor sampled_code(const struct step *step)
{
    static const uint8_t unread[SNAPSHOT_CODE_SIZE];
    const struct user_snapshot *snapshot = step->walk->input->snapshot;
    bool is_there = frame_ip(step->callee) == snapshot->registers[REGISTER_IP] &&
                    memcmp(snapshot->code, unread, sizeof(unread)) != 0;
    return cursor_over(snapshot->code, is_there ? sizeof(unread) : 0);
}

static struct cursor code_bytes_at(void *context, uint64_t addr)
{
    const struct step *step = context;
    struct cursor sampled = cursor_at(sampled_code(step), addr - frame_ip(step->callee));
    return sampled.left >= MAX_INSTRUCTION_SIZE ? sampled : blob_code_at(step->blob, addr);
}

struct code step_code(struct step *step)
{
    return (struct code){ .bytes_at = code_bytes_at, .context = step };
}

struct way_out way_by_slot(const struct step *step, uint64_t slot)
{
    return (struct way_out){ step_word(step, slot), slot + WORD_SIZE,
                             step_register(step, REGISTER_FP) };
}

struct way_out way_by_saved_fp(const struct step *step, uint64_t slot)
{
    return (struct way_out){ strip_return_address(step_word(step, slot)), slot + WORD_SIZE,
                             step_word(step, slot - WORD_SIZE) };
}

struct way_out way_by_link(const struct step *step, uint64_t sp)
{
    return (struct way_out){ strip_return_address(step_register(step, REGISTER_RETURN_ADDRESS)), sp,
                             step_register(step, REGISTER_FP) };
}

bool way_by_rule(const struct step *step, const struct rule *rule, struct way_out *way)
{
    struct registers found;
    if (!rule_step(rule, &step->callee->registers, &step->walk->stack, &found))
        return false;
    *way = (struct way_out){ found.values[REGISTER_IP], found.values[REGISTER_SP] };
    registers_get(&found, REGISTER_FP, &way->fp);
    return true;
}

uint64_t compiled_frame_ip(const struct step *step, const struct blob *blob, uint64_t ip,
                           uint64_t sp)
{
    bool is_deoptimised = ip == blob->header.deopt_addrs[0] || ip == blob->header.deopt_addrs[1];
    return is_deoptimised ? step_word(step, sp + blob->header.pc_slot_offset) : ip;
}

bool find_call_before(const struct blob *blob, uint64_t ip, struct call *call)
{
    const struct code code = { .copy_addr = blob->header.parts[PART_CODE].addr,
                               .copy = blob->parts[PART_CODE] };
    return arch_call_before(&code, ip, call);
}

static bool follows_call(const struct blob *blob, uint64_t ip)
{
    return find_call_before(blob, ip, &(struct call){ 0 });
}

static bool has_frame_pointer(struct way_out way)
{
    return way.fp - way.sp < MAX_FRAME_SIZE && way.fp % WORD_SIZE == 0;
}

/* A virtual thread's oldest frame on the stack returns to a stub that fetches the next ones. */
static bool is_return_barrier(const struct blob *blob)
{
    return blob->kind == BLOB_STUB && strstr(blob->name, "ontinuation");
}

static bool blob_expects_return(struct step *step, const struct blob *blob, struct way_out way,
                                bool from_method)
{
    switch (blob->kind) {
    case BLOB_INTERPRETER: {
        const struct codelet *codelet = codelets_find(step->jvm, way.ip);
        if (!codelet && step->jvm->fault != STACK_CODE_REPLACED)
            step->doubt = step->jvm->fault;
        return codelet && (codelet->role == CODELET_RETURN || codelet->role == CODELET_DEOPT
                               ? has_frame_pointer(way)
                               : !from_method && follows_call(blob, way.ip));
    }
    case BLOB_COMPILED:
        /* Calls that cannot lead to a collection, as of a stub that copies, have no PcDesc. */
        return scopes_describe_exactly(step->jvm, blob,
                                       compiled_frame_ip(step, blob, way.ip, way.sp)) ||
               (!from_method && follows_call(blob, way.ip));
    default:
        return follows_call(blob, way.ip) || is_return_barrier(blob);
    }
}

/* Sets `blob` to the one that it leads to, or to NULL. */
static bool can_return(struct step *step, struct way_out way, bool from_method, struct blob **blob)
{
    struct jvm *jvm = step->jvm;
    *blob = NULL;
    if (way.ip == jvm->call_stub_return_addr)
        return has_frame_pointer(way);
    if (!code_cache_holds(jvm, way.ip))
        return false;
    *blob = code_cache_find(jvm, way.ip - 1);
    if (*blob && blob_expects_return(step, *blob, way, from_method))
        return true;
    if (*blob && (*blob)->kind != BLOB_INTERPRETER)
        *blob = code_cache_renew(jvm, *blob, way.ip - 1);
    if (*blob && blob_expects_return(step, *blob, way, from_method))
        return true;
    if (!*blob)
        step->doubt = jvm->fault;
    return false;
}

static bool place_caller(struct step *step, struct way_out way)
{
    struct registers *registers = &step->caller->registers;
    registers->known = 0;
    registers->interrupted = false;
    registers_set(registers, REGISTER_IP, way.ip);
    registers_set(registers, REGISTER_SP, way.sp);
    if (way.fp)
        registers_set(registers, REGISTER_FP, way.fp);
    return walk_place(step->walk, step->caller);
}

static bool goes_up(const struct step *step, struct way_out way)
{
    return way.sp - frame_sp(step->callee) < MAX_FRAME_SIZE;
}

bool step_take(struct step *step, struct way_out way)
{
    struct blob *blob;
    if (!goes_up(step, way))
        return false;
    /* Native code calls stubs, and only those. */
    if (step->blob->kind == BLOB_STUB && !code_cache_holds(step->jvm, way.ip))
        return place_caller(step, way) && step->caller->range->binary;
    return can_return(step, way, step->frame->is_method, &blob) && place_caller(step, way);
}

/* Whether the frame that it returns to has a caller in turn. */
static bool leads_on(struct step *step, struct way_out way)
{
    struct blob *blob;
    if (!goes_up(step, way) || !can_return(step, way, step->frame->is_method, &blob))
        return false;
    if (!blob)
        return true;
    uint64_t slot = blob->kind == BLOB_INTERPRETER || !blob->header.frame_bytes
                        ? way.fp + WORD_SIZE
                        : way.sp + blob->header.frame_bytes - WORD_SIZE;
    return can_return(step, way_by_saved_fp(step, slot), blob->kind != BLOB_STUB, &blob);
}

/* The frames of the interpreter and of the call stub go by their frame pointers alone. */
static bool are_alike(struct step *step, struct way_out a, struct way_out b)
{
    const struct blob *blob = code_cache_find(step->jvm, a.ip);
    return a.ip == b.ip && (a.sp == b.sp || (blob && !blob->header.frame_bytes && a.fp == b.fp));
}

bool step_take_only(struct step *step, const struct way_out *ways, size_t count)
{
    const struct way_out *found = NULL;
    for (const struct way_out *way = ways; way < ways + count; way++) {
        if (!leads_on(step, *way))
            continue;
        if (found && !are_alike(step, *found, *way))
            return false;
        found = found ?: way;
    }
    return found && place_caller(step, *found);
}

bool step_by_search(struct step *step)
{
    if (ARCH_HAS_LINK_REGISTER)
        return false;
    uint64_t words = step->callee->registers.interrupted ? 1 : MAX_SEARCHED_WORDS;
    for (uint64_t i = 0; i < words && !step->doubt; i++) {
        struct way_out way = way_by_slot(step, frame_sp(step->callee) + i * WORD_SIZE);
        if (leads_on(step, way)) {
            step->walk->guessed = true;
            return place_caller(step, way);
        }
    }
    return false;
}

void step_set_unknown(struct step *step, enum stack_end fault)
{
    step->frame->kind = JAVA_FRAME_UNKNOWN;
    step->frame->fault = fault;
}

/* Calls and constants are patched all the time, but other code would differ in most bytes. */
static bool has_sampled_code(const struct step *step)
{
    struct cursor then = sampled_code(step), now = blob_code_at(step->blob, frame_ip(step->callee));
    size_t size = MIN(then.left, now.left), equal = 0;
    for (size_t i = 0; i < size; i++)
        equal += then.next[i] == now.next[i];
    /* The stubs in this one last for a moment each, and are all alike. */
    return !now.failed && (2 * equal >= size || strcmp(step->blob->name, "InlineCacheBuffer") == 0);
}

static bool find_blob(struct step *step)
{
    uint64_t addr = frame_ip(step->callee) - !step->callee->registers.interrupted;
    step->blob = code_cache_find(step->jvm, addr);
    if (step->blob && !has_sampled_code(step))
        step->blob = code_cache_renew(step->jvm, step->blob, addr);
    if (step->blob && has_sampled_code(step))
        return true;
    step_set_unknown(step, step->blob ? STACK_CODE_REPLACED : step->jvm->fault);
    return false;
}

enum stack_end hotspot_step(struct jvm *jvm, struct walk *walk, const struct java_frame *inner,
                            const struct frame_state *callee, struct frame_state *caller,
                            struct java_frame *frame)
{
    struct step step = { jvm, walk, inner, callee, caller, frame };
    *frame = (struct java_frame){ 0 };
    if (frame_ip(callee) == jvm->call_stub_return_addr) {
        *frame = (struct java_frame){ JAVA_FRAME_STUB, .stub_name = "call_stub" };
        if (arch_step_by_frame_pointer(walk, callee, caller))
            return STACK_WHOLE;
        return walk->stack.missed ? STACK_UNREADABLE : STACK_JAVA;
    }
    if (!jvm_spend(jvm, 0)) {
        step_set_unknown(&step, STACK_READ_BUDGET);
        return frame->fault;
    }
    if (!find_blob(&step))
        return frame->fault;
    if (is_return_barrier(step.blob) && !callee->registers.interrupted &&
        (inner->is_method || !follows_call(step.blob, frame_ip(callee)))) {
        frame->kind = JAVA_FRAME_LEAVING;
        return STACK_IN_HEAP;
    }
    if (step.blob->kind == BLOB_INTERPRETER ? step_out_of_interpreter(&step)
        : step.blob->kind == BLOB_STUB      ? step_out_of_stub(&step)
                                            : step_out_of_compiled(&step))
        return STACK_WHOLE;
    const uint64_t cut_copy = SNAPSHOT_OVER_LIMIT | SNAPSHOT_RING_FULL;
    if (walk->stack.missed && (inner->is_method || walk->input->snapshot->flags & cut_copy))
        return STACK_UNREADABLE;
    if (step.doubt)
        return step.doubt;
    /* Code whose frame leads nowhere may not be the code that ran. */
    if (step.blob->kind != BLOB_STUB && frame->kind != JAVA_FRAME_UNKNOWN)
        step_set_unknown(&step, STACK_JAVA);
    return frame->fault ?: STACK_JAVA;
}
