/*
 * What an architecture provides. One folder of src/arch defines all of it, and the Makefile
 * chooses which. Its constants are in arch_abi.h.
 */
#pragma once

#include "unwind/code.h"
#include "unwind/rule.h"

struct frame_state;
struct unprobed;
struct walk;

/* Single instructions. */

struct call {
    bool is_direct;
    uint64_t target_addr; /* of a direct one */
};

/* False unless a call ends at `return_addr`. */
bool arch_call_before(const struct code *code, uint64_t return_addr, struct call *call);
/* Moves `addr` past one instruction. False if there is none. */
bool arch_skip_instruction(const struct code *code, uint64_t *addr, bool *is_call);
/* Whether the code first takes its stack pointer from a register other than the frame pointer. */
bool arch_restores_sp(struct cursor code, uint8_t *source);
/* The first offset from `offset` on at which that holds, or else the size of the code. */
size_t arch_find_sp_restore(struct cursor code, size_t offset, uint8_t *source);

/* Sequences with a fixed meaning. */

/* Where a signal handler returns to. `exact` asks for its first instruction only. */
bool arch_is_signal_return(const struct code *code, uint64_t addr, bool exact);
/* Where the first function of a coroutine returns to. */
bool arch_is_coroutine_return(const struct code *code, uint64_t addr);
/* Among the first instructions after a clone system call. */
bool arch_follows_clone(const struct code *code, uint64_t addr);
/* Within the straight line of instructions that begins at the file's entry point. */
bool arch_is_in_entry(const struct code *code, uint64_t addr);
/* The nearest instructions before `addr` that save and set the frame pointer. */
bool arch_find_frame_setup(const struct code *code, uint64_t addr, uint64_t *setup_addr);

/* Rules from the instructions themselves, for code that has no unwind entry. */

/* Follows the code from `addr` to its function's return. `after_call` says that a call ends there.
 */
bool arch_emulate_to_return(const struct code *code, uint64_t addr, bool after_call,
                            struct rule *rule);
/* Follows a function from its start to `addr`, which also works if it never returns. */
bool arch_emulate_from_start(const struct code *code, uint64_t start_addr, uint64_t addr,
                             struct rule *rule);

/* Mends a rule from an unwind entry, where this architecture's compilers are known to leave gaps.
 */
void arch_amend_rule(struct binary *binary, uint64_t vaddr, bool is_return, struct rule *rule);

/* Steps without a rule. Each fills in and places `caller`, or returns false. */

/* Believes the frame pointer, which the caller of this has checked. */
bool arch_step_by_frame_pointer(struct walk *walk, const struct frame_state *callee,
                                struct frame_state *caller);
/* The last guesses, which rest on the habits of compilers and of hand-written code. */
bool arch_guess_in_file(struct walk *walk, const struct frame_state *callee,
                        struct frame_state *caller);
bool arch_guess_in_jit_code(struct walk *walk, const struct frame_state *callee,
                            struct frame_state *caller);
/* Corrects the stack pointer of a frame in which an exception is being landed. */
bool arch_find_landing_frame(struct walk *walk, struct frame_state *frame);

/* The kernel's ways. */

/* Reads every register from the signal frame, given the stack pointer at a handler's return. */
bool arch_read_signal_frame(struct stack_memory *stack, uint64_t sp,
                            uint64_t values[REGISTER_COUNT]);
/* Moves a thread that is within a uprobe's trap, step or trampoline back to the program's code. */
void arch_leave_uprobe(struct unprobed *unprobed, struct walk *walk);
/* Whether this kernel function's caller was interrupted, and made no call. */
bool arch_is_interrupt_entry(const char *name);
/* The processor's own counter, which a jitdump file may use as its clock. */
uint64_t arch_cycle_count(void);

/* Stubs, as linkers build them. */

struct stub_code {
    uint64_t start_vaddr;
    uint64_t slot_vaddr;       /* of the pointer that it jumps through */
    bool has_index;            /* it names its relocation instead */
    uint32_t relocation_index; /* within .rela.plt */
};

/* How a stub that holds `vaddr` may be read, in a PLT that starts at `plt_vaddr`; likeliest first.
 */
size_t arch_read_stub(const struct binary *binary, uint64_t plt_vaddr, uint64_t vaddr,
                      struct stub_code *readings, size_t capacity);
/* Where the code at `vaddr` jumps at once, or 0. */
uint64_t arch_jump_target(const struct binary *binary, uint64_t vaddr);
