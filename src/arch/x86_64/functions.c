/* Finds the data and the code that a function refers to, its cold part, and a frame's set-up. */
#include "unwind/arch_functions.h"

#include "arch/x86_64/decode.h"
#include "base/scope.h"

enum {
    REFERENCE_WINDOW = 160,
    MAX_FUNCTION_SIZE = 1 << 20,
    MAX_DECODED_SIZE = 16 << 10,
    MIN_COLD_JUMPS = 8,
};

static struct cursor code_of(const struct binary *binary, struct binary_symbol function,
                             uint64_t max_size)
{
    struct cursor in = binary_bytes_at(binary, function.vaddr);
    return cursor_take(&in, function.size < max_size ? function.size : max_size);
}

/* An operand of four bytes is an address as it stands, or counts from the end of itself. */
void arch_find_data_references(const struct binary *binary, struct binary_symbol function,
                               vec_u64 *vaddrs)
{
    struct cursor code = code_of(binary, function, REFERENCE_WINDOW);
    for (size_t at = 0; at + 4 <= code.left; at++) {
        struct cursor in = cursor_at(code, at);
        uint32_t operand = cursor_u32(&in);
        vec_push(vaddrs, function.vaddr + at + 4 + (uint64_t)(int64_t)(int32_t)operand);
        vec_push(vaddrs, operand);
    }
}

void arch_find_callees(const struct binary *binary, struct binary_symbol function, vec_u64 *vaddrs)
{
    struct cursor code = code_of(binary, function, MAX_DECODED_SIZE);
    struct x86_instruction instruction;
    for (size_t at = 0; x86_decode(cursor_at(code, at), &instruction);) {
        at += instruction.size;
        uint64_t target = at + (uint64_t)instruction.offset;
        if ((instruction.operation == X86_CALL || instruction.operation == X86_JUMP) &&
            target >= function.size)
            vec_push(vaddrs, function.vaddr + target);
    }
}

void arch_find_loaded_offsets(const struct binary *binary, struct binary_symbol function,
                              vec_u64 *offsets)
{
    struct cursor code = code_of(binary, function, MAX_DECODED_SIZE);
    struct x86_instruction instruction;
    for (size_t at = 0; x86_decode(cursor_at(code, at), &instruction); at += instruction.size)
        if (instruction.operation == X86_LOAD && instruction.source != REGISTER_SP)
            vec_push(offsets, (uint64_t)instruction.offset);
}

static int compare_vaddrs(const void *a, const void *b)
{
    return COMPARE(*(const uint64_t *)a, *(const uint64_t *)b);
}

/*
 * A conditional jump leaves a function only for its cold part. The search does not decode, so a few
 * of its finds are no jumps at all; the part is the unwind entry that holds most of them.
 */
void arch_find_cold_part(struct binary *binary, struct binary_symbol function,
                         struct fde_range *cold)
{
    *cold = (struct fde_range){ 0 };
    AUTO(vec_release) vec_u64 targets = { 0 };
    struct cursor code = code_of(binary, function, MAX_FUNCTION_SIZE);
    for (size_t at = 0; at + 6 <= code.left; at++) {
        if (code.next[at] != 0x0f || (code.next[at + 1] & 0xf0) != 0x80)
            continue;
        struct cursor in = cursor_at(code, at + 2);
        uint64_t target = function.vaddr + at + 6 + (uint64_t)(int64_t)(int32_t)cursor_u32(&in);
        if (target - function.vaddr >= function.size && binary_bytes_at(binary, target).left)
            vec_push(&targets, target);
    }
    if (targets.len < MIN_COLD_JUMPS)
        return;
    vec_sort(&targets, compare_vaddrs);
    struct fde_range range;
    if (!fde_index_find(binary, targets.items[targets.len / 2], &range))
        return;
    size_t inside = 0;
    vec_for_each(target, &targets)
        inside += *target >= range.start_vaddr && *target < range.end_vaddr;
    if (inside >= MIN_COLD_JUMPS && inside > targets.len / 2)
        *cold = range;
}

bool arch_sets_frame_pointer(const struct binary *binary, uint64_t vaddr)
{
    struct cursor code = code_of(binary, (struct binary_symbol){ vaddr, 8 }, 8);
    return code.left && memmem(code.next, code.left, "\x55\x48\x89\xe5", 4);
}
