/* What an architecture reads from a function's code, where a stripped file has no symbols for it.
 */
#pragma once

#include "base/vec.h"
#include "binary/exports.h"
#include "binary/fde_index.h"

/* Adds every address and offset that the start of the function may use, among many that it does
 * not. */
void arch_find_data_references(const struct binary *binary, struct binary_symbol function,
                               vec_u64 *vaddrs);

/* Adds the vaddrs outside the function that it calls or jumps to directly. */
void arch_find_callees(const struct binary *binary, struct binary_symbol function, vec_u64 *vaddrs);

/* Adds the offset of each word that the function loads through a pointer. */
void arch_find_loaded_offsets(const struct binary *binary, struct binary_symbol function,
                              vec_u64 *offsets);

/* The stretch to which the compiler has moved the function's rare paths, or an empty one. */
void arch_find_cold_part(struct binary *binary, struct binary_symbol function,
                         struct fde_range *cold);

/* Whether the code starts by saving and setting the frame pointer. */
bool arch_sets_frame_pointer(const struct binary *binary, uint64_t vaddr);
