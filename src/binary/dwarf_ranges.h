/* Lists the addresses that a DWARF entry covers. */
#pragma once

#include "binary/dwarf_unit.h"

struct dwarf_ranges {
    const struct dwarf_unit *unit;
    struct cursor list;
    uint64_t base_vaddr;
    bool base_is_discarded, has_single;
    uint64_t start_vaddr, end_vaddr; /* the current range */
};

struct dwarf_ranges dwarf_ranges_of(const struct dwarf_unit *unit,
                                    const struct dwarf_fields *fields);
/* Moves to the next range, the first at the first call. False after the last. */
bool dwarf_ranges_next(struct dwarf_ranges *ranges);

/* Linkers put the debug info of discarded code at these addresses, over that of other code. */
static inline bool dwarf_is_discarded(uint64_t vaddr)
{
    return vaddr <= 1 || vaddr >= UINT64_MAX - 1;
}
