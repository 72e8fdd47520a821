/* Finds where functions start and end by their unwind entries, which even a stripped file keeps. */
#pragma once

#include "binary/binary.h"

struct fde_range {
    uint64_t start_vaddr, end_vaddr;
};

/* The entry that covers `vaddr`. A file without a search table is indexed at the first call. */
bool fde_index_find(struct binary *binary, uint64_t vaddr, struct fde_range *range);
