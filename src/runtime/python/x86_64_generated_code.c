/* Neither has unwind entries, but each has a fixed shape, and lies next to an eval loop. */
#include "runtime/python/generated_code.h"

#include "runtime/python/interpreter.h"
#include "unwind/walk.h"

enum {
    TRAMPOLINE_FRAME_SIZE = 2 * WORD_SIZE,
    /*
     * Before 3.15, compiled code starts with a shim that saves registers and calls the rest. With
     * its return address it takes one of two sizes. The larger one saves rbp first.
     */
    SMALL_SHIM_SIZE = 6 * WORD_SIZE,
    LARGE_SHIM_SIZE = 8 * WORD_SIZE,
    MAX_JIT_FRAME_SIZE = 384,
    MAX_CALLER_FRAME_SIZE = 4096,
};

/* One instruction of a trampoline, and how many words it has put on the stack by then. */
struct trampoline_place {
    uint8_t offset, words;
};

static const struct trampoline {
    const char *code;
    bool saves_frame_pointer;
    struct trampoline_place places[5];
} trampolines[] = {
    /* sub $8, %rsp; call *%rcx; add $8, %rsp; ret */
    { "\x48\x83\xec\x08\xff\xd1\x48\x83\xc4\x08\xc3",
      false,
      { { 0, 0 }, { 4, 1 }, { 6, 1 }, { 10, 0 } } },
    /* push %rbp; mov %rsp, %rbp; call *%rcx; pop %rbp; ret */
    { "\x55\x48\x89\xe5\xff\xd1\x5d\xc3",
      true,
      { { 0, 0 }, { 1, 1 }, { 4, 1 }, { 6, 1 }, { 7, 0 } } },
};

static const struct interpreter *interpreter_in(const struct code_range *range)
{
    return range ? interpreter_if_readable(range->binary) : NULL;
}

/*
 * Whether the interpreter's frame, whose caller has its stack pointer at `end_addr`, is an eval
 * loop. An anchor shows one that the compiler has inlined or split.
 */
static bool is_eval_loop(const struct python_generated *generated,
                         const struct unwound_frame *frame, uint64_t end_addr)
{
    const struct interpreter *interpreter = interpreter_in(frame->range);
    if (!interpreter)
        return false;
    if (interpreter_is_eval_loop(interpreter, frame->addr - frame->range->bias))
        return true;
    for (size_t i = 0; i < generated->step_count; i++) {
        const struct python_step *step = &generated->steps[i];
        if (step->kind == PYTHON_STEP_ANCHOR && step->value >= frame->stack_addr)
            return step->value < end_addr;
    }
    return false;
}

static bool leave_trampoline(struct walk *walk, const struct frame_state *callee, unsigned words,
                             bool saves_frame_pointer, struct frame_state *caller)
{
    struct rule rule = rule_with_cfa(REGISTER_SP, (int32_t)(words + 1) * WORD_SIZE);
    for (int i = 0; i < CALLEE_SAVED_COUNT; i++)
        if (callee_saved[i] == REGISTER_BP && words && saves_frame_pointer)
            rule.saved[i] = -TRAMPOLINE_FRAME_SIZE;
    return walk_try_rule(walk, &rule, callee, caller);
}

/* Some distributions' builds start a trampoline with an endbr64. */
static size_t skip_endbr64(const uint8_t code[SNAPSHOT_CODE_SIZE], size_t at)
{
    return at + 4 <= SNAPSHOT_CODE_SIZE && memcmp(code + at, "\xf3\x0f\x1e\xfa", 4) == 0 ? at + 4
                                                                                         : at;
}

/* Copies of one trampoline fill their pages, with at most zeros between them. */
static bool is_in_trampoline(const uint8_t code[SNAPSHOT_CODE_SIZE], const char *model,
                             size_t offset)
{
    size_t size = strlen(model), next = offset ? 0 : skip_endbr64(code, 0);
    if (memcmp(code + next, model + offset, size - offset) != 0)
        return false;
    for (next += size - offset; next < SNAPSHOT_CODE_SIZE && !code[next];)
        next++;
    next = skip_endbr64(code, next);
    return next + size > SNAPSHOT_CODE_SIZE || memcmp(code + next, model, size) == 0;
}

static bool step_from_leaf_trampoline(struct walk *walk, const struct frame_state *callee,
                                      struct frame_state *caller)
{
    const struct user_snapshot *snapshot = walk->input->snapshot;
    if (!callee->registers.interrupted || frame_ip(callee) != snapshot->registers[REGISTER_IP])
        return false;
    for (size_t i = 0; i < ARRAY_LEN(trampolines); i++) {
        const struct trampoline *trampoline = &trampolines[i];
        for (size_t j = 0; j < ARRAY_LEN(trampoline->places); j++) {
            struct trampoline_place place = trampoline->places[j];
            if (is_in_trampoline(snapshot->code, trampoline->code, place.offset))
                return leave_trampoline(walk, callee, place.words, trampoline->saves_frame_pointer,
                                        caller);
        }
    }
    return false;
}

/* A trampoline calls nothing but the eval loop. */
static bool step_from_calling_trampoline(const struct python_generated *generated,
                                         struct walk *walk, const struct frame_state *callee,
                                         struct frame_state *caller)
{
    const vec_unwound_frame *frames = generated->frames;
    const struct unwound_frame *called = frames->len >= 2 ? &frames->items[frames->len - 2] : NULL;
    if (!called || !is_eval_loop(generated, called, frame_sp(callee)))
        return false;
    uint64_t frame_pointer;
    bool has_frame_pointer = registers_get(&callee->registers, REGISTER_BP, &frame_pointer) &&
                             frame_pointer == frame_sp(callee);
    return (has_frame_pointer || interpreter_in(called->range)->has_bare_trampoline) &&
           leave_trampoline(walk, callee, 1, has_frame_pointer, caller);
}

/* Whether `frame` is an eval loop, or was called by one, as a tail-calling loop's handlers are. */
static bool runs_bytecode(const struct python_generated *generated, struct walk *walk,
                          struct frame_state frame)
{
    for (int depth = 0; depth < 3; depth++) {
        struct frame_state above;
        if (frame.rule.kind != RULE_OFFSETS || !interpreter_in(frame.range) ||
            !walk_try_rule(walk, &frame.rule, &frame, &above) ||
            frame_sp(&above) - frame_sp(&frame) > MAX_CALLER_FRAME_SIZE)
            return false;
        struct unwound_frame unwound = { frame_ip(&frame) - 1, frame_sp(&frame), frame.range };
        if (is_eval_loop(generated, &unwound, frame_sp(&above)))
            return true;
        frame = above;
    }
    return false;
}

static bool holds_jit_address(struct walk *walk, uint64_t slot)
{
    uint64_t word;
    const struct code_range *range =
        stack_read(&walk->stack, slot, &word) ? walk_find_range(walk, word) : NULL;
    return range && range->is_jit;
}

/*
 * Compiled code may use rbp for anything once it has saved it, and its caller may need it back.
 * Sets it to the word at `saved_at`, or with 0 leaves it, and checks that the walk then goes on.
 */
static bool try_frame_pointer(const struct python_generated *generated, struct walk *walk,
                              const struct frame_state *callee, uint64_t saved_at,
                              struct frame_state *caller)
{
    uint64_t value;
    if (saved_at ? saved_at < frame_sp(callee) || !stack_read(&walk->stack, saved_at, &value)
                 : !registers_get(&callee->registers, REGISTER_BP, &value))
        return false;
    registers_set(&caller->registers, REGISTER_BP, value);
    return runs_bytecode(generated, walk, *caller);
}

/* Takes `slot` for the place of the address that compiled code returns to. */
static bool return_from_jit(const struct python_generated *generated, struct walk *walk,
                            const struct frame_state *callee, uint64_t slot,
                            struct frame_state *caller)
{
    caller->registers = (struct registers){ .known = REGISTER_BIT(REGISTER_IP) };
    registers_set(&caller->registers, REGISTER_SP, slot + WORD_SIZE);
    if (!stack_read(&walk->stack, slot, &caller->registers.values[REGISTER_IP]) ||
        !walk_place(walk, caller) || !(caller->rule.flags & RULE_AFTER_INDIRECT_CALL))
        return false;
    const struct interpreter *interpreter = interpreter_in(caller->range);
    if (!interpreter || interpreter->for_bpf.layout.minor < 13)
        return false;

    /* From 3.15 the shim is a function of the interpreter, and compiled code leaves rbp alone. */
    if (interpreter->jit_entry.size)
        return frame_ip(caller) - caller->range->bias - interpreter->jit_entry.vaddr <
                   interpreter->jit_entry.size &&
               try_frame_pointer(generated, walk, callee, 0, caller);

    uint64_t size = slot - frame_sp(callee);
    if (size >= SMALL_SHIM_SIZE && holds_jit_address(walk, slot - SMALL_SHIM_SIZE))
        return try_frame_pointer(generated, walk, callee, 0, caller) ||
               try_frame_pointer(generated, walk, callee, slot - SMALL_SHIM_SIZE - WORD_SIZE,
                                 caller);
    if (size >= LARGE_SHIM_SIZE)
        return holds_jit_address(walk, slot - LARGE_SHIM_SIZE) &&
               try_frame_pointer(generated, walk, callee, slot - WORD_SIZE, caller);
    /* Within the shim itself. */
    return callee->registers.interrupted &&
           (try_frame_pointer(generated, walk, callee, 0, caller) ||
            try_frame_pointer(generated, walk, callee, slot - WORD_SIZE, caller));
}

/* Each piece of compiled code has a frame of its own size, so the return address is sought. */
static bool step_from_jit(const struct python_generated *generated, struct walk *walk,
                          const struct frame_state *callee, struct frame_state *caller)
{
    for (uint64_t offset = 0; offset < MAX_JIT_FRAME_SIZE; offset += WORD_SIZE)
        if (return_from_jit(generated, walk, callee, frame_sp(callee) + offset, caller))
            return true;
    return false;
}

bool python_generated_step(void *context, struct walk *walk, const struct frame_state *callee,
                           struct frame_state *caller)
{
    struct python_generated *generated = context;
    enum python_generated_kind kind = PYTHON_GENERATED_TRAMPOLINE;
    if (!step_from_leaf_trampoline(walk, callee, caller) &&
        !step_from_calling_trampoline(generated, walk, callee, caller)) {
        if (!step_from_jit(generated, walk, callee, caller))
            return false;
        kind = PYTHON_GENERATED_JIT;
    }
    vec_push(&generated->found, { generated->frames->len - 1, kind });
    return true;
}
