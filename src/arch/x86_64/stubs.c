/* Decodes the few instructions that GNU ld, gold, lld and mold build stubs from. */
#include "unwind/arch.h"

#define ENDBR64 "\xf3\x0f\x1e\xfa"
#define MOVE_TO_R11D "\x41\xbb"
#define BND_PREFIX "\xf2"
#define JUMP_THROUGH_SLOT "\xff\x25"
#define PUSH "\x68"
#define JUMP "\xe9"
#define JUMP_SHORT "\xeb"

enum {
    STUB_BYTES = 16,
    SHORT_STUB_BYTES = 8,
};

static bool skip_opcode(struct cursor *code, const char *opcode)
{
    size_t size = strlen(opcode);
    if (code->left < size || memcmp(code->next, opcode, size) != 0)
        return false;
    cursor_skip(code, size);
    return true;
}

static bool decode_stub(const struct binary *binary, uint64_t vaddr, struct stub_code *stub)
{
    struct cursor start = binary_bytes_at(binary, vaddr), code = start;
    *stub = (struct stub_code){ .start_vaddr = vaddr };
    bool has_landing_pad = skip_opcode(&code, ENDBR64);
    if (has_landing_pad && skip_opcode(&code, PUSH)) { /* the lazy half of a stub in .plt.sec */
        stub->has_index = true;
        stub->relocation_index = cursor_u32(&code);
        return true;
    }
    if (skip_opcode(&code, MOVE_TO_R11D))
        cursor_u32(&code);
    skip_opcode(&code, BND_PREFIX);
    if (!skip_opcode(&code, JUMP_THROUGH_SLOT))
        return false;
    int32_t distance = (int32_t)cursor_u32(&code);
    stub->slot_vaddr = vaddr + (start.left - code.left) + (uint64_t)distance;
    return true;
}

size_t arch_read_stub(const struct binary *binary, uint64_t plt_vaddr, uint64_t vaddr,
                      struct stub_code *readings, size_t capacity)
{
    size_t count = 0;
    /* Linkers do not all state the size of a stub. */
    for (uint64_t size = SHORT_STUB_BYTES; size <= STUB_BYTES && count < capacity; size *= 2)
        count += decode_stub(binary, vaddr - (vaddr - plt_vaddr) % size, &readings[count]);
    return count;
}

uint64_t arch_jump_target(const struct binary *binary, uint64_t vaddr)
{
    struct cursor start = binary_bytes_at(binary, vaddr), code = start;
    skip_opcode(&code, ENDBR64);
    int64_t distance;
    if (skip_opcode(&code, JUMP))
        distance = (int32_t)cursor_u32(&code);
    else if (skip_opcode(&code, JUMP_SHORT))
        distance = (int64_t)(cursor_u8(&code) ^ 0x80) - 0x80;
    else
        return 0;
    return vaddr + (start.left - code.left) + (uint64_t)distance;
}
