/* Finds the instructions by which a function returns. */
#pragma once

#include "base/vec.h"
#include "binary/binary.h"

/*
 * Appends those of the function at `start_vaddr`, also those of its direct tail calls. `exits` gets
 * its tail calls of imported functions. It misses any that only an indirect jump leads to.
 */
void returns_list(struct binary *binary, uint64_t start_vaddr, vec_u64 *returns, vec_u64 *exits);
