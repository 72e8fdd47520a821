/*
 * The addresses to look up in one file. Readers pass once over a large table and search this short
 * list, where sorting the table would cost far more.
 */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "base/search.h"

/* In rising order. */
struct vaddr_list {
    const uint64_t *items;
    size_t len;
};

/* The index of the first address that is not below `vaddr`, or the list's length. */
static inline size_t vaddr_list_seek(struct vaddr_list list, uint64_t vaddr)
{
    return partition_point(i, list.len, list.items[i] < vaddr);
}
