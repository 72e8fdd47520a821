/* Recognises calls, and the fixed sequences of C libraries, runtimes and linkers. */
#include <gelf.h>

#include "arch/x86_64/decode.h"
#include "unwind/arch.h"

enum {
    MAX_ENTRY_SIZE = 256,
    MAX_FUNCTION_SIZE = 16384, /* how far back a function's start is sought */
};

#define starts_with(code, addr, text) has_bytes((code), (addr), (text), sizeof(text) - 1)
#define lies_within(code, end, reach, text) \
    find_last((code), (end), (reach), (text), sizeof(text) - 1)

#define SYSCALL "\x0f\x05"

static bool has_bytes(const struct code *code, uint64_t addr, const char *bytes, size_t size)
{
    struct cursor found = code_at(code, addr);
    return found.left >= size && memcmp(found.next, bytes, size) == 0;
}

/* The address of the last match within `reach` bytes before `end`, or 0. */
static uint64_t find_last(const struct code *code, uint64_t end, size_t reach, const char *bytes,
                          size_t size)
{
    struct cursor before = code_before(code, end, reach);
    for (size_t back = size; back <= before.left; back++)
        if (memcmp(before.next + before.left - back, bytes, size) == 0)
            return end - back;
    return 0;
}

bool arch_call_before(const struct code *code, uint64_t return_addr, struct call *call)
{
    struct x86_instruction instruction;
    if (!x86_decode_last_call(code_before(code, return_addr, X86_MAX_CALL_SIZE), &instruction))
        return false;
    *call = (struct call){ instruction.operation == X86_CALL,
                           return_addr + (uint64_t)instruction.offset };
    return true;
}

bool arch_skip_instruction(const struct code *code, uint64_t *addr, bool *is_call)
{
    struct x86_instruction instruction;
    if (!x86_decode_at(code, *addr, &instruction))
        return false;
    *addr += instruction.size;
    *is_call = instruction.operation == X86_CALL || instruction.operation == X86_CALL_INDIRECT;
    return true;
}

bool arch_restores_sp(struct cursor code, uint8_t *source)
{
    struct x86_instruction move;
    if (!x86_decode(code, &move) || move.operation != X86_MOVE || move.size != STACK_MOVE_SIZE)
        return false;
    *source = move.source;
    return move.target == REGISTER_SP && move.source != REGISTER_FP;
}

size_t arch_find_sp_restore(struct cursor code, size_t offset, uint8_t *source)
{
    for (; offset + STACK_MOVE_SIZE <= code.left; offset++) {
        const uint8_t *bytes = code.next + offset;
        if (bytes[1] == 0x89 && (bytes[2] & 0xc7) == 0xc4 && /* mov to esp or rsp */
            arch_restores_sp(cursor_at(code, offset), source))
            return offset;
    }
    return code.left;
}

bool arch_is_signal_return(const struct code *code, uint64_t addr, bool exact)
{
    /* mov $SYS_rt_sigreturn, %rax or %eax; syscall */
    static const char wide[] = "\x48\xc7\xc0\x0f\0\0\0" SYSCALL,
                      narrow[] = "\xb8\x0f\0\0\0" SYSCALL;
    if (starts_with(code, addr, wide) || starts_with(code, addr, narrow))
        return true;
    return !exact && (lies_within(code, addr + 2, sizeof(wide) + 1, wide) ||
                      lies_within(code, addr + 2, sizeof(narrow) + 1, narrow));
}

bool arch_is_coroutine_return(const struct code *code, uint64_t addr)
{
    if (starts_with(code, addr, "\xf3\x0f\x1e\xfa")) /* endbr64 */
        addr += 4;
    /* makecontext's mov %rbx, %rsp; Boost.Context's xor %rdi, %rdi and call of _exit */
    return starts_with(code, addr, "\x48\x89\xdc") || starts_with(code, addr, "\x48\x31\xff\xe8");
}

bool arch_follows_clone(const struct code *code, uint64_t addr)
{
    uint64_t syscall = lies_within(code, addr, 24, SYSCALL);
    /* mov $SYS_clone, %eax or %al; mov $SYS_clone3, %eax */
    return syscall && (lies_within(code, syscall, 40, "\xb8\x38\0\0\0") ||
                       lies_within(code, syscall, 40, "\x31\xc0\xb0\x38") ||
                       lies_within(code, syscall, 40, "\xb8\xb3\x01\0\0"));
}

bool x86_is_lazy_binding_jump(const struct code *code, uint64_t addr)
{
    return starts_with(code, addr - 6, "\xff\x35"); /* push OFFSET(%rip) */
}

bool arch_is_in_entry(const struct code *code, uint64_t addr)
{
    GElf_Ehdr header;
    if (!gelf_getehdr(binary_elf(code->binary), &header) || addr - header.e_entry > MAX_ENTRY_SIZE)
        return false;
    struct x86_instruction instruction;
    for (uint64_t next = header.e_entry; x86_decode_at(code, next, &instruction);) {
        next += instruction.size;
        if (addr < next)
            return true;
        if (instruction.operation == X86_JUMP || instruction.operation >= X86_JUMP_SLOT)
            break;
    }
    return false;
}

/* Compilers describe every instruction here. */
void arch_amend_rule(struct binary *binary, uint64_t vaddr, bool is_return, struct rule *rule)
{
}

bool arch_find_frame_setup(const struct code *code, uint64_t addr, uint64_t *setup_addr)
{
    *setup_addr = lies_within(code, addr, MAX_FUNCTION_SIZE, "\x55\x48\x89\xe5");
    return *setup_addr != 0;
}
