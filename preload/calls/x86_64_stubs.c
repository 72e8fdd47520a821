/* Each stub loads its index into a register that carries no argument. */
#include "calls/stubs.h"

enum {
    STUB_SIZE = 10,
};

/* clang-format off */
__asm__(".pushsection .text\n"
        ".type count_builtin_stubs, @function\n"
        "count_builtin_stubs:\n"
        ".cfi_startproc\n"
        ".set .Lindex, 0\n"
        ".rept " STUB_COUNT_TEXT "\n"
        "    movl $.Lindex, %eax\n"
        "    .byte 0xe9\n" /* a jump that stays long, even near its target */
        "    .long .Lcommon - . - 4\n"
        "    .set .Lindex, .Lindex + 1\n"
        ".endr\n"
        ".Lcommon:\n"
        ".irp name, rdi, rsi, rdx, rcx, r8\n"
        "    push %\\name\n"
        "    .cfi_adjust_cfa_offset 8\n"
        ".endr\n"
        "    movl %eax, %edi\n"
        "    call stub_on_call\n"
        ".irp name, r8, rcx, rdx, rsi, rdi\n"
        "    pop %\\name\n"
        "    .cfi_adjust_cfa_offset -8\n"
        ".endr\n"
        "    jmp *%rax\n"
        ".cfi_endproc\n"
        ".size count_builtin_stubs, . - count_builtin_stubs\n"
        ".popsection");
/* clang-format on */

void *stub_at(size_t index)
{
    return count_builtin_stubs + index * STUB_SIZE;
}
