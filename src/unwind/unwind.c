/* Steps from frame to frame, and decides whether the end is a true root. */
#include "unwind/unwind.h"

#include "arch_kernels.h"
#include "base/alloc.h"
#include "base/scope.h"
#include "unwind/arch.h"
#include "unwind/cfi.h"
#include "unwind/guesses.h"
#include "unwind/hooks.h"
#include "unwind/live_code.h"
#include "unwind/time_budget.h"
#include "unwind/uprobes.h"

enum {
    MAX_ORDINARY_FRAME_SIZE = 16 << 10,
    MAX_OWN_STACK_SIZE = 64 << 20,
    MAX_ENTRY_FRAME_SIZE = 256,
};

struct unwinder {
    struct rule_cache rules;
    struct live_code live_code;
    struct jit_memo jit_memo;
    struct unprobed unprobed;
};

struct unwinder *unwinder_new(struct unwind_runtimes runtimes)
{
    struct unwinder *unwinder = alloc_one(struct unwinder);
    rule_cache_init(&unwinder->rules, runtimes);
    return unwinder;
}

void unwinder_free(struct unwinder *unwinder)
{
    if (!unwinder)
        return;
    rule_cache_free(&unwinder->rules);
    live_code_free(&unwinder->live_code);
    vec_free(&unwinder->unprobed.chunks);
    free(unwinder);
}

static bool step_out_of_signal(struct walk *walk, const struct frame_state *callee,
                               struct frame_state *caller)
{
    if (!arch_read_signal_frame(&walk->stack, frame_sp(callee), caller->registers.values))
        return false;
    caller->registers.known = ALL_REGISTERS;
    caller->registers.interrupted = true;
    return walk_place(walk, caller);
}

static bool run_expressions(struct walk *walk, const struct frame_state *callee,
                            struct frame_state *caller)
{
    AUTO(time_budget_end) struct time_budget budget = time_budget_begin(callee->range->binary);
    walk->rules->refusals += !time_budget_is_allowed(&budget);
    uint64_t vaddr = frame_ip(callee) - callee->range->bias - !callee->registers.interrupted;
    return time_budget_is_allowed(&budget) &&
           cfi_step(callee->range, vaddr, &callee->registers, &walk->stack, &caller->registers);
}

static const struct unwind_hooks *hooks_of(const struct walk *walk, const struct rule *rule)
{
    return walk->rules->runtimes.hooks[rule->runtime_index];
}

static bool step_by_rule(struct walk *walk, const struct frame_state *callee,
                         struct frame_state *caller)
{
    const struct rule *rule = &callee->rule;
    if (rule->kind == RULE_OFFSETS || rule->kind == RULE_THROWS)
        return !(rule->flags & RULE_TENTATIVE) && walk_try_rule(walk, rule, callee, caller);
    if (rule->kind == RULE_SIGNAL)
        return step_out_of_signal(walk, callee, caller);
    if (rule->kind == RULE_RUNTIME)
        return hooks_of(walk, rule)->step(walk, callee, caller);
    return rule->kind == RULE_GENERAL && run_expressions(walk, callee, caller) &&
           walk_place(walk, caller);
}

/* Where a call pushes nothing, a function that the entry point calls has the same CFA as that. */
static bool may_have_caller(struct walk *walk, const struct frame_state *frame)
{
    struct registers caller;
    return ARCH_HAS_LINK_REGISTER &&
           (!rule_step(&frame->rule, &frame->registers, &walk->stack, &caller) ||
            caller.values[REGISTER_IP]);
}

static bool is_root(struct walk *walk, const struct frame_state *frame)
{
    const struct rule *rule = &frame->rule;
    if (rule->kind == RULE_ROOT)
        return true;
    if (rule->kind == RULE_RUNTIME)
        return hooks_of(walk, rule)->is_root(walk, frame);
    uint64_t depth = walk->input->snapshot->first_stack_top - frame_sp(frame);
    if (rule->flags & RULE_IN_ENTRY && depth + CALL_PUSH_SIZE <= MAX_ENTRY_FRAME_SIZE)
        return true;
    /* An entry point written in C has an ordinary rule, whose return address would be argc. */
    if (rule->cfa_register == REGISTER_SP && depth + CALL_PUSH_SIZE == (uint64_t)rule->cfa_offset &&
        !may_have_caller(walk, frame))
        return true;
    uint64_t result;
    return rule->flags & RULE_AFTER_CLONE &&
           (!frame->registers.interrupted ||
            (registers_get(&frame->registers, REGISTER_RESULT, &result) && result == 0));
}

/*
 * A coroutine library, such as Ruby's, gives the first function a return address of zero. On a
 * thread's own stack, which has a root of another kind, a zero can only be damage.
 */
static bool begins_coroutine(struct walk *walk, const struct frame_state *frame)
{
    const struct user_snapshot *snapshot = walk->input->snapshot;
    if (snapshot->thread_stack_top || snapshot->runtime_stacks.system_sp ||
        snapshot->first_stack_top - frame_sp(frame) < ARCH_FIRST_STACK_GAP)
        return false;
    struct registers caller;
    return frame->rule.kind == RULE_OFFSETS && !frame->registers.interrupted &&
           rule_step(&frame->rule, &frame->registers, &walk->stack, &caller) &&
           !caller.values[REGISTER_IP] && caller.values[REGISTER_SP] % CALL_ALIGNMENT == 0;
}

static enum stack_end why_bytes_are_missing(const struct user_snapshot *snapshot)
{
    if (snapshot->flags & SNAPSHOT_RING_FULL)
        return STACK_RING_FULL;
    return snapshot->flags & SNAPSHOT_OVER_LIMIT ? STACK_TOO_DEEP : STACK_UNREADABLE;
}

static bool is_within_own_stack(const struct user_snapshot *snapshot, uint64_t sp, uint64_t addr)
{
    uint64_t top = snapshot->first_stack_top - sp < MAX_OWN_STACK_SIZE ? snapshot->first_stack_top
                                                                       : snapshot->thread_stack_top;
    return top - sp < MAX_OWN_STACK_SIZE && addr >= sp && addr < top;
}

/* Whether the bytes that a step has just missed lie on another stack than any that was copied. */
static bool misses_other_stack(struct walk *walk, const struct frame_state *callee)
{
    const struct user_snapshot *snapshot = walk->input->snapshot;
    uint64_t sp = frame_sp(callee), addr = walk->stack.missed_addr, word;
    if (snapshot->flags & SNAPSHOT_RING_FULL || snapshot->runtime_stacks.system_sp)
        return false;
    /* A signal's handler ran on a stack that the kernel no longer knows of. */
    if (callee->registers.interrupted && !stack_read(&walk->stack, sp, &word) &&
        sp - snapshot->registers[REGISTER_SP] > MAX_ORDINARY_FRAME_SIZE)
        return !is_within_own_stack(snapshot, snapshot->registers[REGISTER_SP], sp);
    bool may_switch =
        callee->rule.kind == RULE_GENERAL ||
        (callee->rule.kind == RULE_OFFSETS && callee->rule.cfa_register != REGISTER_SP);
    return may_switch && addr - sp > MAX_ORDINARY_FRAME_SIZE &&
           !is_within_own_stack(snapshot, sp, addr);
}

static bool step_by_runtime(struct walk *walk, const struct frame_state *callee,
                            struct frame_state *caller)
{
    const struct unwind_runtimes *runtimes = &walk->rules->runtimes;
    void *const *contexts = walk->input->contexts;
    if (!callee->range->is_jit || !contexts)
        return false;
    bool found = false;
    for (size_t i = 0; !found && !walk->verdict && i < runtimes->len; i++) {
        if (!runtimes->hooks[i]->step_generated)
            continue;
        found = runtimes->hooks[i]->step_generated(contexts[i], walk, callee, caller);
        walk->stack.missed = false;
    }
    return found;
}

/* Returns STACK_WHOLE if it found the caller. */
static enum stack_end step(struct walk *walk, const struct frame_state *callee,
                           struct frame_state *caller)
{
    walk->stack.missed = false;
    walk->verdict = STACK_WHOLE;
    caller->range = callee->range;
    if (step_by_rule(walk, callee, caller) || step_by_runtime(walk, callee, caller))
        return STACK_WHOLE;
    if (walk->verdict == STACK_UNREADABLE)
        return why_bytes_are_missing(walk->input->snapshot);
    if (walk->verdict)
        return walk->verdict;

    if (callee->range->uprobe_page ||
        (walk->input->uprobes && uprobes_is_return_trampoline(walk, frame_ip(caller))))
        return STACK_IN_UPROBE;
    enum stack_end end = STACK_NO_UNWIND_INFO;
    if (!callee->range->binary && !callee->range->is_jit)
        end = STACK_FILE_UNREADABLE;
    else if (walk->stack.missed && misses_other_stack(walk, callee))
        return STACK_SWITCHED;
    else if (walk->stack.missed)
        return why_bytes_are_missing(walk->input->snapshot);
    else if (rule_is_from_table(&callee->rule))
        end = caller->range ? STACK_BAD_UNWIND_INFO : STACK_NO_MAPPING;
    if (guesses_step(walk, callee, caller))
        return STACK_WHOLE;
    /* If the whole stack was copied, a pointer that leads outside it is no frame pointer. */
    if (callee->range->is_jit && walk->stack.missed &&
        walk->input->snapshot->flags & (SNAPSHOT_RING_FULL | SNAPSHOT_OVER_LIMIT))
        return why_bytes_are_missing(walk->input->snapshot);
    return end;
}

static void add_frame(vec_unwound_frame *frames, const struct frame_state *frame)
{
    bool is_exact = frame->registers.interrupted || frame->rule.flags & RULE_PLANTED;
    vec_push(frames, (struct unwound_frame){ frame_ip(frame) - !is_exact, frame_sp(frame),
                                             frame->range, is_exact });
}

/* Places to come back to if the walk does not reach a root. A length of 0 means none. */
struct landmarks {
    size_t sure_len;  /* of the frames that rest on no guess */
    size_t throw_len; /* of those up to a function that lands exceptions */
    struct frame_state throw_caller;
};

/* Any cycle has a step that does not go up the stack. Brent's method finds one that recurs. */
struct cycle_check {
    uint64_t count, kept_place;
};

static bool comes_again(struct cycle_check *check, const struct frame_state *frame)
{
    /* Where a call pushes nothing, a function without a frame has its caller's stack pointer. */
    uint64_t place = frame_sp(frame) + (ARCH_HAS_LINK_REGISTER ? frame_ip(frame) << 16 : 0);
    if (check->count++ && place == check->kept_place)
        return true;
    if (!(check->count & (check->count - 1)))
        check->kept_place = place;
    return false;
}

static enum stack_end walk_callers(struct walk *walk, struct frame_state from,
                                   vec_unwound_frame *frames, struct landmarks *marks)
{
    struct frame_state spare = { 0 }, *callee = &from, *caller = &spare;
    for (struct cycle_check descents = { 0 }; !is_root(walk, callee);) {
        if (frames->len >= UNWIND_MAX_FRAMES)
            return STACK_TOO_DEEP;
        uint64_t refusals = walk->rules->refusals;
        enum stack_end end = step(walk, callee, caller);
        /* Without the rule that was refused, a guess may have passed over the true caller. */
        if (walk->rules->refusals != refusals)
            return STACK_OVER_BUDGET;
        if (end == STACK_NO_MAPPING && !marks->sure_len && begins_coroutine(walk, callee))
            return STACK_WHOLE;
        if (end != STACK_WHOLE)
            return end;
        if (frame_sp(caller) <= frame_sp(callee) && comes_again(&descents, caller))
            return STACK_BAD_UNWIND_INFO;
        if (walk->guessed && !marks->sure_len)
            marks->sure_len = frames->len;
        if (callee->rule.kind == RULE_THROWS && !marks->throw_len) {
            marks->throw_len = frames->len;
            marks->throw_caller = *caller;
        }
        add_frame(frames, caller);

        struct frame_state *done = callee;
        callee = caller;
        caller = done;
    }
    return STACK_WHOLE;
}

/* A stack that is cut by a limit is sound as far as it goes. */
static bool went_astray(enum stack_end end)
{
    return end != STACK_WHOLE && end != STACK_TOO_DEEP && end != STACK_RING_FULL;
}

static enum stack_end walk_to_root(struct walk *walk, const struct frame_state *leaf,
                                   vec_unwound_frame *frames)
{
    struct landmarks marks;
    marks.sure_len = marks.throw_len = 0;
    enum stack_end end = walk_callers(walk, *leaf, frames, &marks);
    if (went_astray(end) && marks.throw_len && arch_find_landing_frame(walk, &marks.throw_caller)) {
        frames->len = marks.throw_len;
        if (!marks.sure_len || marks.sure_len > marks.throw_len)
            marks.sure_len = marks.throw_len;
        add_frame(frames, &marks.throw_caller);
        end = walk_callers(walk, marks.throw_caller, frames, &marks);
    }
    if (!went_astray(end) || !marks.sure_len)
        return end;
    /* The guesses led to no root, so they may all be wrong. */
    frames->len = marks.sure_len;
    if (end == STACK_OVER_BUDGET)
        return end;
    const struct code_range *range = frames->items[frames->len - 1].range;
    return range->binary || range->is_jit ? STACK_NO_UNWIND_INFO : STACK_FILE_UNREADABLE;
}

enum stack_end unwinder_walk(struct unwinder *unwinder, const struct unwind_input *input,
                             vec_unwound_frame *frames)
{
    struct walk walk = {
        .input = input,
        .stack = { .chunks = input->chunks, .chunk_count = input->chunk_count },
        .rules = &unwinder->rules,
        .jit_memo = &unwinder->jit_memo,
        .live_code = &unwinder->live_code,
        .system_sp = input->snapshot->runtime_stacks.system_sp,
    };
    if (input->uprobes && !(input->snapshot->flags & SNAPSHOT_32_BIT)) {
        uprobes_undo(&unwinder->unprobed, &walk);
        input = walk.input;
    }
    struct frame_state leaf = { .registers = { .known = ALL_REGISTERS, .interrupted = true } };
    memcpy(leaf.registers.values, input->snapshot->registers, sizeof(leaf.registers.values));
    frames->len = 0;
    if (input->snapshot->flags & SNAPSHOT_32_BIT) {
        leaf.range = walk_find_range(&walk, frame_ip(&leaf));
        add_frame(frames, &leaf);
        return STACK_UNSUPPORTED;
    }
    uint64_t refusals = walk.rules->refusals;
    bool is_placed = walk_place(&walk, &leaf);
    add_frame(frames, &leaf);
    if (walk.rules->refusals != refusals)
        return STACK_OVER_BUDGET;
    if (!is_placed)
        return leaf.range ? STACK_BAD_UNWIND_INFO : STACK_NO_MAPPING;
    /* A system call may be its function's last instruction. */
    if (input->snapshot->flags & SNAPSHOT_IN_SYSCALL && frame_ip(&leaf) > leaf.range->start_addr)
        frames->items[0].addr--;
    return walk_to_root(&walk, &leaf, frames);
}
