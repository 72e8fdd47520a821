/* Names addresses in one ELF file, from everything that can be found about it. */
#pragma once

#include "binary/debug_file.h"
#include "binary/vaddr_list.h"
#include "symbols/gaps.h"
#include "symbols/names.h"

struct native_request {
    struct binary *binary;
    struct vaddr_list vaddrs;
    bool inlines, lines;
    const struct debug_places *places;
    struct budget *budget;
};

/*
 * Leaves a chain of `table` in `chains` for each address, and in `cause` what stood in the way of
 * any that lack names. Every debug file is closed again.
 */
void native_name(const struct native_request *request, struct name_table *table, uint32_t *chains,
                 struct gap_cause *cause);
