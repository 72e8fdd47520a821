/* What an architecture provides for setting probes, beside what arch.h lists. */
#pragma once

#include "abi/probes.h"
#include "base/vec.h"
#include "binary/binary.h"

/*
 * Reads one operand of a USDT note, in the assembler's spelling, and fills in all of `argument` but
 * its size and sign. False for one that BPF cannot read, such as a symbol or a vector register.
 */
bool arch_read_operand(struct cursor text, struct usdt_argument *argument);
/* Whether the first instruction does nothing, as that of a USDT probe must. */
bool arch_is_nop(struct cursor code);

/* The name of the system call with that number, or NULL. */
const char *arch_syscall_name(uint32_t number);

struct entry_probe {
    uint64_t vaddr;
    uint32_t return_offset; /* from the stack pointer there to the return address, in bytes */
    bool is_loop;           /* a jump back to the start, after which the next hit is no call */
    uint8_t condition;      /* of that jump, for jump_is_taken in BPF */
};

typedef VEC(struct entry_probe) vec_entry_probe;

/* Appends the probes that together see each call once, as cheaply as is safe. False if none do. */
bool arch_plan_entry_probes(const struct binary *binary, uint64_t start_vaddr, uint64_t size,
                            vec_entry_probe *probes);
/* Appends every vaddr that a function's code takes as a value, as an ifunc's resolver does. */
void arch_list_taken_addresses(const struct binary *binary, uint64_t start_vaddr, uint64_t size,
                               vec_u64 *vaddrs);
/*
 * Appends the instructions by which the function at `start_vaddr` returns, also those of its
 * direct tail calls. `exits` gets its tail calls of imported functions. It misses any that only an
 * indirect jump leads to.
 */
void arch_list_returns(struct binary *binary, uint64_t start_vaddr, vec_u64 *returns,
                       vec_u64 *exits);
