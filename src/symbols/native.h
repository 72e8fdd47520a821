/* Names addresses in one ELF file, from everything that can be found about it. */
#pragma once

#include "binary/debug_file.h"
#include "binary/vaddr_list.h"
#include "symbols/hooks.h"
#include "symbols/missing_names.h"
#include "symbols/names.h"

struct native_request {
    struct binary *binary;
    struct vaddr_list vaddrs;
    bool inlines, lines;
    const struct debug_places *places;
    struct budget *budget;
    struct symbol_runtimes runtimes;
};

struct native_answer {
    uint32_t chain;  /* of the name table */
    bool is_lacking; /* it has no name, or has lost inlined frames or lines */
};

/*
 * Leaves an answer for each address, and in `cause` what stood in the way of any that are lacking.
 * A MISSING_OUT_OF_TIME has no detail yet. Every debug file is closed again.
 */
void native_name(const struct native_request *request, struct name_table *table,
                 struct native_answer *answers, struct missing_cause *cause);
