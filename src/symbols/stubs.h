/* Reads the machine code that has no symbol by design: PLT stubs and the inside of the vDSO. */
#pragma once

#include "binary/symtab.h"

struct plt_stub {
    uint64_t start_vaddr;
    struct symbol target;    /* only its name, if it has one */
    uint64_t resolver_vaddr; /* else the IFUNC that picks the target; else 0 for the shared part */
};

/* False for an address outside the PLT. */
bool plt_find_stub(const struct binary *binary, uint64_t vaddr, struct budget *budget,
                   struct plt_stub *stub);

/*
 * Some kernels export functions that only jump to an inner one. Gives the start of the exported
 * function for an address in the inner one, and else the address itself.
 */
uint64_t vdso_entry_of(struct binary *vdso, uint64_t vaddr);
