/* Recognises calls, and the fixed sequences of C libraries, runtimes and linkers. */
#include "arch/arm64/decode.h"
#include "unwind/arch.h"

#define SYSTEM_CALL 0xd4000001U                                    /* svc #0 */
#define SET(number, value) (0xd2800000U | (value) << 5 | (number)) /* mov xNUMBER, #value */
#define SET_X1_TO_SP 0x910003e1U

enum {
    MAX_ENTRY_SIZE = 256,
    MAX_FUNCTION_SIZE = 16384, /* how far back a function's start is sought */
    MAX_PROLOGUE_INSTRUCTIONS = 8,
    SYSCALL_SIGNAL_RETURN = 139,
    SYSCALL_CLONE = 220,
    SYSCALL_CLONE3 = 435,
};

/* The address of the last such word among the `count` before `end`, or 0. */
static uint64_t find_last(const struct code *code, uint64_t end, int count, uint32_t word)
{
    for (uint64_t addr = end - A64_SIZE; count--; addr -= A64_SIZE)
        if (a64_word_at(code, addr) == word)
            return addr;
    return 0;
}

bool arch_call_before(const struct code *code, uint64_t return_addr, struct call *call)
{
    struct a64_instruction instruction;
    if (!a64_decode_at(code, return_addr - A64_SIZE, &instruction) || !a64_is_call(&instruction))
        return false;
    *call = (struct call){ instruction.operation == A64_CALL, (uint64_t)instruction.offset };
    return true;
}

bool arch_skip_instruction(const struct code *code, uint64_t *addr, bool *is_call)
{
    struct a64_instruction instruction;
    if (!a64_decode_at(code, *addr, &instruction))
        return false;
    *addr += A64_SIZE;
    *is_call = a64_is_call(&instruction);
    return true;
}

bool arch_restores_sp(struct cursor code, uint8_t *source)
{
    struct a64_instruction move = a64_decode(cursor_u32(&code), 0);
    *source = move.source;
    return move.operation == A64_MOVE && move.target == REGISTER_SP && !move.offset &&
           move.source < REGISTER_FP;
}

size_t arch_find_sp_restore(struct cursor code, size_t offset, uint8_t *source)
{
    for (offset += -offset % A64_SIZE; offset + A64_SIZE <= code.left; offset += A64_SIZE)
        if (code.next[offset + 3] == 0x91 && arch_restores_sp(cursor_at(code, offset), source))
            return offset;
    return code.left;
}

bool arch_is_signal_return(const struct code *code, uint64_t addr, bool exact)
{
    if (!exact && a64_word_at(code, addr) == SYSTEM_CALL)
        addr -= A64_SIZE;
    else if (!exact && a64_word_at(code, addr - A64_SIZE) == SYSTEM_CALL)
        addr -= 2 * A64_SIZE;
    return a64_word_at(code, addr) == SET(8, SYSCALL_SIGNAL_RETURN) &&
           a64_word_at(code, addr + A64_SIZE) == SYSTEM_CALL;
}

bool arch_is_coroutine_return(const struct code *code, uint64_t addr)
{
    const uint32_t take_successor = 0xaa1303e0, if_x0 = 0xb5000000;
    const uint32_t hint_mask = 0xfffff01f, hint = 0xd503201f;
    if ((a64_word_at(code, addr) & hint_mask) == hint) /* a landing pad, or room for one */
        addr += A64_SIZE;
    uint32_t first = a64_word_at(code, addr), second = a64_word_at(code, addr + A64_SIZE);
    /* makecontext's mov x0, x19 and cbnz x0; Boost.Context's mov x0, #0 and call of _exit */
    return (first == take_successor && (second & 0xff00001f) == if_x0) ||
           (first == SET(0, 0) && a64_decode(second, 0).operation == A64_CALL &&
            a64_decode(a64_word_at(code, addr - A64_SIZE), 0).operation == A64_RETURN);
}

/* fork and vfork are made of clone too, but give the child no stack of its own. */
bool arch_follows_clone(const struct code *code, uint64_t addr)
{
    uint64_t call = find_last(code, addr, 6, SYSTEM_CALL);
    return call &&
           (find_last(code, call, 8, SET(8, SYSCALL_CLONE)) ||
            find_last(code, call, 8, SET(8, SYSCALL_CLONE3))) &&
           !find_last(code, call, 12, SET(1, 0)) && !find_last(code, call, 12, SET_X1_TO_SP);
}

bool arch_is_in_entry(const struct code *code, uint64_t addr)
{
    uint64_t next = binary_header(code->binary)->e_entry;
    struct a64_instruction instruction;
    for (; addr - next <= MAX_ENTRY_SIZE && a64_decode_at(code, next, &instruction);
         next += A64_SIZE) {
        if (addr - next < A64_SIZE)
            return true;
        if (instruction.operation >= A64_JUMP)
            break;
    }
    return false;
}

/* The frame's record need not come first, so this goes on to the prologue's first use of the stack.
 */
bool arch_find_frame_setup(const struct code *code, uint64_t addr, uint64_t *setup_addr)
{
    struct a64_instruction instruction;
    uint64_t at = addr;
    do {
        at -= A64_SIZE;
        if (addr - at > MAX_FUNCTION_SIZE || !a64_decode_at(code, at, &instruction))
            return false;
    } while (!a64_moves_frame_record(&instruction, A64_STORE) || instruction.source != REGISTER_SP);

    *setup_addr = instruction.writeback ? at : 0;
    for (int i = 0; i < MAX_PROLOGUE_INSTRUCTIONS; i++) {
        at -= A64_SIZE;
        if (!a64_decode_at(code, at, &instruction) || a64_may_lead_elsewhere(&instruction))
            break;
        if (a64_written(&instruction) & REGISTER_BIT(REGISTER_SP))
            *setup_addr = at;
    }
    return *setup_addr != 0;
}
