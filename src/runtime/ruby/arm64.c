/* What depends on the instructions of arm64, in the interpreter. */
#include "runtime/ruby/machine_code.h"

#include "arch/arm64/decode.h"
#include "runtime/ruby/abi.h"

enum {
    MAX_CALLER_SIZE = 16 << 10,
};

/* Whether it is a movz or a movk of that half of a number of 32 bits. */
static bool sets_half(uint32_t word, uint32_t number, unsigned half)
{
    return (word & 0x5f800000) == 0x52800000 && (word >> 21 & 3) == half &&
           (word >> 5 & 0xffff) == (number >> 16 * half & 0xffff);
}

/* It is a call by pointer, in a function that has the flags of a C method's frame at hand. */
bool ruby_calls_method(struct binary *binary, uint64_t return_vaddr)
{
    const struct code code = { binary };
    struct a64_instruction call;
    struct fde_range function;
    if (!a64_decode_at(&code, return_vaddr - A64_SIZE, &call) ||
        call.operation != A64_CALL_INDIRECT ||
        !fde_index_find(binary, return_vaddr - 1, &function) ||
        function.end_vaddr - function.start_vaddr > MAX_CALLER_SIZE)
        return false;
    bool has_low = false, has_high = false;
    for (uint64_t vaddr = function.start_vaddr; vaddr < function.end_vaddr; vaddr += A64_SIZE) {
        uint32_t word = a64_word_at(&code, vaddr);
        has_low |= sets_half(word, RUBY_NEW_C_METHOD_FRAME, 0) ||
                   sets_half(word, RUBY_NEW_C_METHOD_FRAME | RUBY_FRAME_HAS_KEYWORDS, 0);
        has_high |= sets_half(word, RUBY_NEW_C_METHOD_FRAME, 1);
    }
    return has_low && has_high;
}

/* No version that is read here has a JIT compiler for arm64. */
bool yjit_step(void *state, struct walk *walk, const struct frame_state *callee,
               struct frame_state *caller)
{
    return false;
}
