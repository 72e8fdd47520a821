/* What a capture must know of x86-64. */
#include "capture.h"

#include <sys/ptrace.h>
#include <sys/user.h>

#include "../unit/unit.h"

const char kernel_interrupt_entry[] = "asm_common_interrupt";

void capture_registers(pid_t pid, struct user_snapshot *snapshot)
{
    struct user_regs_struct r;
    assert_int_equal(ptrace(PTRACE_GETREGS, pid, NULL, &r), 0);
    /* In DWARF's order. */
    const uint64_t values[] = { r.rax, r.rdx, r.rcx, r.rbx, r.rsi, r.rdi, r.rbp, r.rsp, r.r8,
                                r.r9,  r.r10, r.r11, r.r12, r.r13, r.r14, r.r15, r.rip };
    _Static_assert(sizeof(values) == sizeof(snapshot->registers), "every register is taken");
    memcpy(snapshot->registers, values, sizeof(values));
}
