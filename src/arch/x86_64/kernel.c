/* What Linux does in its own way on x86-64. */
#include "base/text.h"
#include "unwind/arch.h"

enum {
    SIGNAL_REGISTERS_OFFSET = 40, /* of uc_mcontext in the kernel's struct ucontext */
};

_Static_assert(SIGNAL_SP_OFFSET == SIGNAL_REGISTERS_OFFSET + 15 * WORD_SIZE, "rsp is the 16th");

bool arch_read_signal_frame(struct stack_memory *stack, uint64_t sp,
                            uint64_t values[REGISTER_COUNT])
{
    static const uint8_t order[REGISTER_COUNT] = {
        REGISTER_R8,  REGISTER_R9,  REGISTER_R10, REGISTER_R11, REGISTER_R12, REGISTER_R13,
        REGISTER_R14, REGISTER_R15, REGISTER_DI,  REGISTER_SI,  REGISTER_FP,  REGISTER_BX,
        REGISTER_DX,  REGISTER_AX,  REGISTER_CX,  REGISTER_SP,  REGISTER_IP,
    };
    uint64_t addr = sp + SIGNAL_REGISTERS_OFFSET;
    for (int i = 0; i < REGISTER_COUNT; i++, addr += WORD_SIZE)
        if (!stack_read(stack, addr, &values[order[i]]))
            return false;
    return true;
}

bool arch_is_interrupt_entry(const char *name)
{
    return text_starts_with(name, "asm_");
}

uint64_t arch_cycle_count(void)
{
    return __builtin_ia32_rdtsc();
}
