/* Reads a target's machine code, and knows the few sequences that have a fixed meaning. */
#pragma once

#include "unwind/x86.h"

/*
 * A file's code, by vaddr. Without a file it is what `bytes_at` gives, or else the bytes that BPF
 * copied from around the leaf.
 */
struct code {
    const struct binary *binary;
    uint64_t copy_addr;
    struct cursor copy;
    struct cursor (*bytes_at)(void *context, uint64_t addr);
    void *context;
};

bool code_decode(const struct code *code, uint64_t addr, struct x86_instruction *instruction);
bool code_call_before(const struct code *code, uint64_t return_addr, struct x86_instruction *call);

/* Where a signal handler returns to. `exact` asks for its first instruction only. */
bool code_is_signal_return(const struct code *code, uint64_t addr, bool exact);
/* Where the first function of a coroutine returns to. */
bool code_is_coroutine_return(const struct code *code, uint64_t addr);
/* Among the first instructions after a clone system call. */
bool code_follows_clone(const struct code *code, uint64_t addr);
/* The jump that ends a PLT's first entry, by which two words lie above the return address. */
bool code_is_lazy_binding_jump(const struct code *code, uint64_t addr);
/* Within the straight run of instructions that begins at the file's entry point. */
bool code_is_in_entry(const struct code *code, uint64_t addr);
/* The nearest `push %rbp; mov %rsp, %rbp` before `addr`. */
bool code_find_frame_setup(const struct code *code, uint64_t addr, uint64_t *setup_addr);
