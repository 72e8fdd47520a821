/* Works out from a file the keys of abi/interpreter_keys.h, by which BPF knows it in a process. */
#pragma once

#include "binary/binary.h"

struct program_shape {
    uint64_t key;
    uint64_t code_vaddr,
        data_end_vaddr;        /* what the kernel relocates to mm->start_code and end_data */
    uint64_t debug_slot_vaddr; /* see binary_debug_slot */
};

/* Fills it in for any file, and returns whether that is a 64-bit program. */
bool program_shape_of(const struct binary *binary, struct program_shape *shape);
/* False for a file that is no library. */
bool library_shape_of(const struct binary *binary, uint64_t *key);
