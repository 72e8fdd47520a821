/* Finds where functions start and end by their unwind entries, which even a stripped file keeps. */
#pragma once

#include "base/vec.h"
#include "binary/binary.h"

struct fde_range {
    uint64_t start_vaddr, end_vaddr;
};

/* The entry that covers `vaddr`. A file without a search table is indexed at the first call. */
bool fde_index_find(struct binary *binary, uint64_t vaddr, struct fde_range *range);

/* A whole entry, with what it shares with others. The cursors hold as long as the binary. */
struct fde {
    struct fde_range range;
    struct cursor common_instructions, instructions;
    uint64_t code_alignment;
    int64_t data_alignment;
    uint64_t return_register;
    bool is_signal_frame;
};

bool fde_index_read(struct binary *binary, uint64_t vaddr, struct fde *fde);

typedef VEC(struct fde_range) vec_fde_range;

/* Appends the entries of .eh_frame that are marked as a signal's frame, up to `max_count`. */
void fde_index_list_signal_frames(const struct binary *binary, size_t max_count,
                                  vec_fde_range *ranges);
