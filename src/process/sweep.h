/* Forgets the mappings that a process has unmapped, so that memory and the files that are held
 * follow what is mapped now, and not all that ever was. */
#pragma once

#include "process/space.h"

struct addr_range {
    uint64_t start_addr, end_addr;
};

/* A zeroed one is ready. */
struct sweep {
    size_t kept;                 /* mappings that the last one left */
    VEC(struct addr_range) live; /* as /proc showed them, while that waits to be applied */
    int64_t read_from_ns, read_until_ns;
};

/* Call after each round, when all samples from before `round_ns` have been unwound. It reads /proc
 * only when the mappings have doubled. */
void sweep_advance(struct sweep *sweep, struct space *space, struct origins *origins, uint32_t pid,
                   uint64_t first_stack_top);
/* Leaves it ready. */
void sweep_free(struct sweep *sweep);
