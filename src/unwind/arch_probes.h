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

struct control_flow {
    uint64_t size, target_vaddr;
    bool jumps; /* to `target_vaddr`; a jump through a slot counts as a stub that it leads to */
    bool ends_block; /* it never goes on to the next instruction */
    bool returns;
};

/* False if there is no instruction. */
bool arch_read_control_flow(const struct binary *binary, uint64_t vaddr, struct control_flow *flow);
/* The address of the pointer that a stub at `vaddr` jumps through, or 0 if there is no stub. */
uint64_t arch_slot_of_stub(const struct binary *binary, uint64_t vaddr);
