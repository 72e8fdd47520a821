/* The trampolines are those of the kernel's arch/x86/kernel/uprobes.c. */
#include "unwind/uprobes.h"

#include "arch/x86_64/decode.h"
#include "unwind/arch.h"

enum {
    STEP_SLOT_SIZE = 128,
    CALL_SIZE = 5,
    /* Newer kernels make a 10-byte no-op step over the red zone, and only then call. */
    LONG_PROBE_SIZE = 10,
    SYSCALL_END = 13, /* in both trampolines */
};

/* For each offset in a trampoline, how many words it has pushed; '.' within an instruction. */
static const char return_pushes[] = "012.3......3.3.21", entry_pushes[] = "01.23......3.32.10";

static bool count_pushes(const char *table, uint64_t offset, uint64_t *size)
{
    if (offset >= strlen(table) || table[offset] == '.')
        return false;
    *size = (uint64_t)(table[offset] - '0') * WORD_SIZE;
    return true;
}

static void resume_at(struct unprobed *unprobed, uint64_t ip, uint64_t sp)
{
    unprobed->snapshot.registers[REGISTER_IP] = ip;
    unprobed->snapshot.registers[REGISTER_SP] = sp;
    unprobed->snapshot.flags &= ~(uint64_t)SNAPSHOT_IN_SYSCALL;
    memset(unprobed->snapshot.code, 0, sizeof(unprobed->snapshot.code));
}

/* The copy of an instruction is about to run or has just run. If it was a call, it has pushed. */
static void leave_step(struct unprobed *unprobed, struct walk *walk, uint64_t ip, uint64_t sp)
{
    const struct uprobe_state *state = walk->input->uprobes;
    uint64_t word;
    if (ip - state->step_addr < STEP_SLOT_SIZE) {
        resume_at(unprobed, state->probed_addr + (ip - state->step_addr), sp);
    } else if (stack_read(&walk->stack, sp, &word) && word - state->step_addr < STEP_SLOT_SIZE) {
        unprobed->stepped_return_addr = state->probed_addr + (word - state->step_addr);
        uprobes_replace_word(unprobed, sp, &unprobed->stepped_return_addr);
    }
}

/* The probed function has returned. The first push takes the slot of its return address. */
static void leave_return_trampoline(struct unprobed *unprobed, struct walk *walk, uint64_t offset,
                                    uint64_t sp)
{
    const struct uprobe_state *state = walk->input->uprobes;
    uint64_t pushed;
    if (!count_pushes(return_pushes, offset, &pushed))
        return;
    uint64_t slot = sp + pushed - WORD_SIZE;
    const struct hijacked_return *hijacked = uprobes_find_hijacked(state, slot);
    /* An older kernel's trampoline is one breakpoint. A newer one's system call drops the words. */
    if (!hijacked && (offset == 1 || offset == SYSCALL_END))
        hijacked = uprobes_find_hijacked(state, sp - WORD_SIZE);
    if (!hijacked && offset >= SYSCALL_END && state->last_returned.slot_addr == slot)
        hijacked = &state->last_returned;
    struct frame_state caller = { 0 };
    if (hijacked)
        resume_at(unprobed, hijacked->return_addr, hijacked->slot_addr + WORD_SIZE);
    else if (offset >= SYSCALL_END &&
             stack_read(&walk->stack, slot, &caller.registers.values[REGISTER_IP]) &&
             walk_place(walk, &caller) && caller.range->binary)
        resume_at(unprobed, frame_ip(&caller), slot + WORD_SIZE);
}

/* The instruction as the file has it, without the probe. */
static bool decode_original(struct walk *walk, uint64_t addr, struct x86_instruction *instruction)
{
    const struct code_range *range = walk_find_range(walk, addr);
    return range && range->binary &&
           x86_decode_at(&(struct code){ .binary = range->binary }, addr - range->bias,
                         instruction);
}

static bool is_no_op(struct walk *walk, uint64_t addr, unsigned size)
{
    struct x86_instruction instruction;
    return decode_original(walk, addr, &instruction) && instruction.operation == X86_PADDING &&
           instruction.size == size;
}

static void leave_entry_trampoline(struct unprobed *unprobed, struct walk *walk, uint64_t offset,
                                   uint64_t sp)
{
    uint64_t pushed, after;
    if (!count_pushes(entry_pushes, offset, &pushed) ||
        !stack_read(&walk->stack, sp + pushed, &after))
        return;
    sp += pushed + WORD_SIZE;
    if (is_no_op(walk, after - CALL_SIZE, CALL_SIZE))
        resume_at(unprobed, after - CALL_SIZE, sp);
    else if (is_no_op(walk, after - LONG_PROBE_SIZE, LONG_PROBE_SIZE))
        resume_at(unprobed, after - LONG_PROBE_SIZE, sp + RED_ZONE_SIZE);
}

/*
 * A breakpoint's trap leaves the instruction pointer one byte on, and so does a one-byte
 * instruction that the kernel has since carried out. Only the stack tells the two apart.
 */
static bool is_in_trap(struct walk *walk, uint64_t ip, uint64_t sp)
{
    struct x86_instruction probed;
    uint64_t word;
    if (!walk->input->uprobes->follows_breakpoint || !decode_original(walk, ip - 1, &probed))
        return false;
    const __u64 *registers = walk->input->snapshot->registers;
    if (probed.size == 1 && probed.operation == X86_PUSH && probed.source < REGISTER_COUNT)
        return stack_read(&walk->stack, sp, &word) && word != registers[probed.source];
    if (probed.size == 1 && probed.operation == X86_POP && probed.target < REGISTER_COUNT)
        return stack_read(&walk->stack, sp - WORD_SIZE, &word) && word != registers[probed.target];
    if (probed.operation == X86_LEAVE)
        return !stack_read(&walk->stack, sp - WORD_SIZE, &word) || word != registers[REGISTER_BP];
    return probed.operation != X86_STOP; /* which is the file's own int3 */
}

/* Each trampoline's system call sets the instruction pointer and the stack pointer one by one. */
static bool is_half_restored(struct unprobed *unprobed, struct walk *walk, uint64_t ip, uint64_t sp)
{
    const struct hijacked_return *returned = &walk->input->uprobes->last_returned;
    uint64_t cx, after;
    const __u64 *registers = walk->input->snapshot->registers;
    if (ip == returned->return_addr && sp + 2 * WORD_SIZE == returned->slot_addr) {
        resume_at(unprobed, ip, returned->slot_addr + WORD_SIZE);
        return true;
    }
    if (!stack_read(&walk->stack, sp + 2 * WORD_SIZE, &cx) || cx != registers[REGISTER_CX] ||
        !stack_read(&walk->stack, sp + 3 * WORD_SIZE, &after) ||
        (after != ip + CALL_SIZE && after != ip + LONG_PROBE_SIZE) ||
        !is_no_op(walk, ip, (unsigned)(after - ip)))
        return false;
    leave_entry_trampoline(unprobed, walk, SYSCALL_END, sp);
    return true;
}

/* The kernel has carried out a probed push, or that of a call, but has yet to move on. */
static bool has_just_pushed(struct walk *walk, uint64_t ip, uint64_t sp)
{
    struct x86_instruction probed;
    uint64_t word;
    if (!walk->input->uprobes->is_at_breakpoint || !decode_original(walk, ip, &probed) ||
        !stack_read(&walk->stack, sp, &word))
        return false;
    if (probed.operation == X86_CALL)
        return word == ip + probed.size;
    return probed.operation == X86_PUSH && probed.source < REGISTER_COUNT &&
           word == walk->input->snapshot->registers[probed.source];
}

void arch_leave_uprobe(struct unprobed *unprobed, struct walk *walk)
{
    const struct unwind_input *input = walk->input;
    uint64_t ip = input->snapshot->registers[REGISTER_IP];
    uint64_t sp = input->snapshot->registers[REGISTER_SP];
    const struct code_range *range = walk_find_range(walk, ip);
    uint8_t page = range ? range->uprobe_page : UPROBE_PAGE_NONE;
    if (page == UPROBE_PAGE_ENTRY)
        leave_entry_trampoline(unprobed, walk, ip - range->start_addr, sp);
    else if (page == UPROBE_PAGE_STEPS && ip - range->start_addr < STEP_SLOT_SIZE)
        leave_return_trampoline(unprobed, walk, ip - range->start_addr, sp);
    else if (is_in_trap(walk, ip, sp))
        resume_at(unprobed, ip - 1, sp);
    else if (has_just_pushed(walk, ip, sp))
        resume_at(unprobed, ip, sp + WORD_SIZE);
    else if (input->uprobes->step_addr)
        leave_step(unprobed, walk, ip, sp);
    else if (!is_half_restored(unprobed, walk, ip, sp) &&
             is_no_op(walk, ip - CALL_SIZE, LONG_PROBE_SIZE))
        resume_at(unprobed, ip - CALL_SIZE, sp + RED_ZONE_SIZE);
}
