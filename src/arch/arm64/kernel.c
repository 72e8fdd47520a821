/* What Linux does in its own way on arm64. */
#include "arch/arm64/decode.h"
#include "base/text.h"
#include "unwind/arch.h"
#include "unwind/uprobes.h"

enum {
    SIGNAL_REGISTERS_OFFSET = 312, /* past the siginfo, the start of the ucontext and an address */
    MAX_PROBED_FRAME_SIZE = 1 << 20,
};

_Static_assert(SIGNAL_SP_OFFSET == SIGNAL_REGISTERS_OFFSET + REGISTER_SP * WORD_SIZE,
               "they are in DWARF's order");

bool arch_read_signal_frame(struct stack_memory *stack, uint64_t sp,
                            uint64_t values[REGISTER_COUNT])
{
    for (uint64_t i = 0; i < REGISTER_COUNT; i++)
        if (!stack_read(stack, sp + SIGNAL_REGISTERS_OFFSET + i * WORD_SIZE, &values[i]))
            return false;
    return true;
}

/*
 * A uretprobe replaces the link register, and notes the stack pointer at the function's start. If
 * the function has saved the register since, that is the highest such word in its frame.
 */
static void restore_return(struct unprobed *unprobed, struct walk *walk,
                           const struct hijacked_return *hijacked, uint64_t frame_start)
{
    uint64_t word;
    for (uint64_t slot = hijacked->slot_addr - WORD_SIZE;
         slot - frame_start < MAX_PROBED_FRAME_SIZE; slot -= WORD_SIZE) {
        if (stack_read(&walk->stack, slot, &word) &&
            uprobes_is_return_trampoline(walk, strip_return_address(word)))
            uprobes_replace_word(unprobed, slot, &hijacked->return_addr);
    }
}

/* A trap leaves the instruction pointer at the breakpoint, and a return's trampoline is just one.
 */
void arch_leave_uprobe(struct unprobed *unprobed, struct walk *walk)
{
    const struct uprobe_state *state = walk->input->uprobes;
    __u64 *registers = unprobed->snapshot.registers;
    uint64_t ip = registers[REGISTER_IP], frame_start = registers[REGISTER_SP];
    if (state->step_addr && ip - state->step_addr <= A64_SIZE)
        registers[REGISTER_IP] = state->probed_addr + (ip - state->step_addr);

    for (uint32_t i = 0; i < state->return_count; i++) {
        const struct hijacked_return *hijacked = &state->returns[i];
        if (hijacked->slot_addr < registers[REGISTER_SP]) /* a longjmp has left it */
            continue;
        if (uprobes_is_return_trampoline(walk, registers[REGISTER_IP]))
            registers[REGISTER_IP] = registers[REGISTER_LR] = hijacked->return_addr;
        else if (uprobes_is_return_trampoline(walk, strip_return_address(registers[REGISTER_LR])))
            registers[REGISTER_LR] = hijacked->return_addr;
        restore_return(unprobed, walk, hijacked, frame_start);
        frame_start = hijacked->slot_addr;
    }
    if (registers[REGISTER_IP] != ip)
        memset(unprobed->snapshot.code, 0, sizeof(unprobed->snapshot.code));
}

bool arch_is_interrupt_entry(const char *name)
{
    return text_starts_with(name, "el1h_64_") && !strstr(name, "_handler");
}

uint64_t arch_cycle_count(void)
{
    uint64_t count;
    __asm__ volatile("mrs %0, cntvct_el0" : "=r"(count));
    return count;
}
