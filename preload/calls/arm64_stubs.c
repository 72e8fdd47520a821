/* Each stub loads its index into a register that carries no argument. */
#include "calls/stubs.h"

enum {
    STUB_SIZE = 8,
};

/* clang-format off */
__asm__(".pushsection .text\n"
        ".balign 4\n"
        ".type count_builtin_stubs, %function\n"
        "count_builtin_stubs:\n"
        ".cfi_startproc\n"
        ".set .Lindex, 0\n"
        ".rept " STUB_COUNT_TEXT "\n"
        "    mov w9, #.Lindex\n"
        "    b .Lcommon\n"
        "    .set .Lindex, .Lindex + 1\n"
        ".endr\n"
        ".Lcommon:\n"
        "    stp x29, x30, [sp, #-64]!\n"
        "    .cfi_def_cfa_offset 64\n"
        "    .cfi_offset x29, -64\n"
        "    .cfi_offset x30, -56\n"
        "    mov x29, sp\n"
        "    stp x0, x1, [sp, #16]\n"
        "    stp x2, x3, [sp, #32]\n"
        "    str x4, [sp, #48]\n"
        "    mov w0, w9\n"
        "    bl stub_on_call\n"
        "    mov x16, x0\n" /* a guarded function may be jumped to only through this or x17 */
        "    ldp x0, x1, [sp, #16]\n"
        "    ldp x2, x3, [sp, #32]\n"
        "    ldr x4, [sp, #48]\n"
        "    ldp x29, x30, [sp], #64\n"
        "    .cfi_def_cfa_offset 0\n"
        "    .cfi_restore x29\n"
        "    .cfi_restore x30\n"
        "    br x16\n"
        ".cfi_endproc\n"
        ".size count_builtin_stubs, . - count_builtin_stubs\n"
        ".popsection");
/* clang-format on */

void *stub_at(size_t index)
{
    return count_builtin_stubs + index * STUB_SIZE;
}
