/* What the unwinder's fuzzers share. A file is mapped at its own vaddrs, so small numbers hit it.
 */
#pragma once

#include "base/scope.h"
#include "runtime/runtimes.h"
#include "unwind/unwind.h"

enum {
    FILE_END = 1 << 23,
    JIT_END = 1 << 24,
    STACK_START = 1 << 25,
};

/* Reads registers whose stack and frame pointers lie in the bytes that follow, or just beyond. */
static inline bool read_snapshot(struct cursor *in, struct user_snapshot *snapshot)
{
    size_t size = in->left;
    cursor_read(in, snapshot, sizeof(*snapshot));
    if (in->failed)
        return false;
    snapshot->registers[REGISTER_SP] = STACK_START + snapshot->registers[REGISTER_SP] % size;
    snapshot->registers[REGISTER_FP] = STACK_START + snapshot->registers[REGISTER_FP] % size;
    return true;
}

/* The stack's bytes also serve as generated code. */
static inline bool read_generated_code(void *stack, uint64_t addr, void *bytes, size_t size)
{
    const struct cursor *source = stack;
    for (size_t i = 0; source->left && i < size; i++)
        ((uint8_t *)bytes)[i] = source->next[(addr + i) % source->left];
    return source->left;
}

static inline void walk(struct binary *binary, const struct user_snapshot *snapshot,
                        struct cursor stack)
{
    static struct unwinder *unwinder;
    if (!unwinder)
        unwinder = unwinder_new(runtimes_for_unwinder());
    const struct code_range ranges[] = {
        { .end_addr = FILE_END, .binary = binary },
        { .start_addr = FILE_END, .end_addr = JIT_END, .is_jit = true },
        { .start_addr = JIT_END,
          .end_addr = STACK_START,
          .uprobe_page = snapshot->program_key % 3 },
    };
    size_t half = stack.left / 2;
    const struct stack_chunk chunks[] = { { STACK_START, stack.next, half },
                                          { STACK_START + half, stack.next + half,
                                            stack.left - half } };
    struct uprobe_state uprobes = { 0 };
    struct cursor rest = stack;
    cursor_read(&rest, &uprobes, sizeof(uprobes));
    uprobes.return_count %= MAX_HIJACKED_RETURNS + 1;
    const struct unwind_input input = { snapshot,
                                        chunks,
                                        ARRAY_LEN(chunks),
                                        { ranges, ARRAY_LEN(ranges) },
                                        .memory = { read_generated_code, &stack, INT64_MAX },
                                        .uprobes = rest.failed ? NULL : &uprobes };
    AUTO(vec_release) vec_unwound_frame frames = { 0 };
    if (unwinder_walk(unwinder, &input, &frames) >= STACK_END_COUNT || !frames.len ||
        frames.len > UNWIND_MAX_FRAMES)
        abort();
    for (size_t i = 1; i < frames.len; i++)
        if (!frames.items[i].range)
            abort();
}
