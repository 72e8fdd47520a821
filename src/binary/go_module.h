/* Finds a Go program's tables, and the runtime's record that says what their offsets count from. */
#pragma once

#include "binary/binary.h"

/* The layouts, each named after the first release that wrote it. */
enum go_layout {
    GO_1_16,
    GO_1_18,
    GO_1_20,
};

struct go_module {
    enum go_layout layout;
    uint32_t function_count;
    struct cursor names, units, paths, values, functions; /* each to the end of its segment */
    uint64_t text_vaddr;     /* functions lie at offsets from here, from GO_1_18 on */
    uint64_t funcdata_vaddr; /* and their trees of inlined calls from here; 0 if unknown */
};

bool go_module_find(const struct binary *binary, struct go_module *module);
