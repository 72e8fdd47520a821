/* Takes the bytes from whichever source the code has. */
#include "unwind/code.h"

struct cursor code_at(const struct code *code, uint64_t addr)
{
    if (code->bytes_at)
        return code->bytes_at(code->context, addr);
    return code->binary ? binary_bytes_at(code->binary, addr)
                        : cursor_at(code->copy, addr - code->copy_addr);
}

struct cursor code_before(const struct code *code, uint64_t addr, size_t size)
{
    for (; size; size -= size > 16 ? size / 4 : 1) {
        struct cursor bytes = code_at(code, addr - size);
        if (bytes.left >= size)
            return cursor_take(&bytes, size);
    }
    return (struct cursor){ .failed = true };
}
