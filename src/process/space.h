/* One process's executable mappings. Nothing reports an unmap, so a mapping stays until another
 * covers it. */
#pragma once

#include "process/origin.h"
#include "unwind/unwind.h"

struct mapping {
    uint64_t start_addr, end_addr, file_offset;
    struct origin *origin;
    /* It took another file's place, so lost records may hide that it was replaced in turn. */
    bool is_contested;
    int64_t trusted_from_ns; /* it names no sample from before this time */
};

struct space {
    VEC(struct mapping) mappings; /* sorted and disjoint */
    VEC(struct code_range) ranges;
    int64_t ranges_until_ns; /* they hold for samples before this time; 0 after a change */
};

/* Takes over the mapping's reference. Returns it as placed, valid until the next change. */
struct mapping *space_add(struct space *space, struct origins *origins, struct mapping mapping);
void space_copy(struct space *to, const struct space *from);
/* Leaves the space empty and usable. */
void space_free(struct space *space, struct origins *origins);

/* Stops using contested mappings until they are added again. */
void space_distrust_contested(struct space *space);
/* The ranges for a sample of that time, each tagged with its origin's id. Valid until the next
 * change. */
struct code_map space_code_at(struct space *space, int64_t time_ns);
