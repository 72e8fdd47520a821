/* One process's executable mappings. Nothing reports an unmap, so a mapping stays until another
 * covers it, or until process/sweep.h finds it gone. */
#pragma once

#include "process/origin.h"
#include "unwind/unwind.h"

struct mapping {
    uint64_t start_addr, end_addr, file_offset;
    struct origin *origin;
    int64_t known_ns;        /* it was there at this time */
    int64_t trusted_from_ns; /* it names no sample from before this time */
    /* It took another file's place, so lost records may hide that it was replaced in turn. */
    bool is_contested;
    bool is_writable;

    /* See process/moved_text.h. */
    bool is_copy;           /* memory that holds the file's code, and not the file itself */
    bool is_checked;        /* /proc has been asked what it is */
    struct origin *covered; /* the file whose place it took and may be a copy of, or NULL */
    uint64_t covered_base;  /* the address of that file's offset 0 */

    struct code_range range; /* set by the space */
};

typedef VEC(struct mapping *) vec_mapping;

/* A zeroed one is empty. */
struct space {
    void *tree; /* of disjoint mappings, for tsearch */
    size_t len;
    VEC(struct code_range) file_ranges; /* sorted; of as many trusted files as is cheap */
    int64_t sample_ns;

    /* See process/moved_text.h. */
    uint64_t looks;    /* at /proc */
    uint32_t searches; /* for the file that some memory is a copy of */
};

/* Takes over the reference to the origin. Returns the mapping as placed, which holds until it is
 * covered or removed. */
struct mapping *space_add(struct space *space, struct origins *origins, struct mapping mapping);
void space_remove(struct space *space, struct origins *origins, struct mapping *mapping);
/* Leaves the space empty and usable. */
void space_free(struct space *space, struct origins *origins);

/* NULL where nothing is mapped. */
struct mapping *space_find(const struct space *space, uint64_t addr);
/* How much of a range is mapped. */
struct overlap {
    uint64_t bytes, writable_bytes;
};
struct overlap space_overlap(const struct space *space, uint64_t start_addr, uint64_t end_addr);
/* Appends them all, in the order of their addresses. */
void space_list(const struct space *space, vec_mapping *mappings);

void space_trust_from(struct space *space, struct mapping *mapping, int64_t time_ns);
/* Stops using contested mappings until they are added again. */
void space_distrust_contested(struct space *space);
/* The ranges for a sample of that time, each tagged with its origin's id. Valid until the next
 * change. */
struct code_map space_code_at(struct space *space, int64_t time_ns);

/* Run-time address minus vaddr, if the mapping holds part of a segment of its file. */
bool mapping_find_bias(const struct mapping *mapping, uint64_t *bias);
