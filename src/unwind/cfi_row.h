/* Runs an unwind entry's instructions up to an address, as section 6.4 of DWARF 5 defines them. */
#pragma once

#include "abi/snapshot.h"
#include "binary/fde_index.h"

enum location_kind {
    LOCATION_UNCHANGED,
    LOCATION_UNDEFINED,
    LOCATION_AT_OFFSET, /* from the CFA */
    LOCATION_IS_OFFSET,
    LOCATION_IS_REGISTER, /* plus the offset */
    LOCATION_AT_EXPRESSION,
    LOCATION_IS_EXPRESSION,
};

/* Where a value of the caller's is found. */
struct location {
    enum location_kind kind;
    uint64_t number; /* of the register */
    int64_t offset;
    struct cursor expression;
};

struct cfi_row {
    struct location cfa;
    struct location registers[REGISTER_COUNT];
    bool is_signal_frame;
};

/* False if the entry is broken, or too long or deeply nested to be real. */
bool cfi_row_at(const struct fde *fde, uint64_t vaddr, struct cfi_row *row);
