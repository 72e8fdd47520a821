/* Holds bytes of a process's memory against the code in files. */
#pragma once

#include "process/space.h"

enum {
    CODE_PAGE_BYTES = 4096,
};

enum likeness {
    LIKENESS_UNKNOWN,
    LIKENESS_SAME,
    LIKENESS_OTHER,
};

enum likeness file_code_compare(const struct binary *binary, uint64_t vaddr, const uint8_t *bytes,
                                size_t size);

/*
 * The mapped file from which `memory` could have been copied page for page, given its bytes at
 * `addr`, and the bias of that copy. NULL unless exactly one place has those bytes.
 */
struct origin *file_code_find_source(const struct space *space, const struct mapping *memory,
                                     uint64_t addr, struct cursor bytes, uint64_t *bias);
