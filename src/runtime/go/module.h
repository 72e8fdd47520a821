/* Finds a Go program's tables, and the runtime's record that says what their offsets count from. */
#pragma once

#include "binary/binary.h"

/* The layouts, each named after the first release that wrote it. */
enum go_layout {
    GO_1_16,
    GO_1_18,
    GO_1_20,
};

enum {
    GO_FUNCDATA_GUESSES = 2,
};

struct go_module {
    enum go_layout layout;
    uint32_t function_count;
    struct cursor names, units, paths, values, functions; /* each to the end of its segment */
    uint64_t text_vaddr; /* functions lie at offsets from here, from GO_1_18 on */
    /* Their trees of inlined calls lie at offsets from one of these, or 0. Releases have moved
     * that field without a new magic number, so only the trees can tell which it is. */
    uint64_t funcdata_guesses[GO_FUNCDATA_GUESSES];
};

/* False also if the record does not agree with the tables. */
bool go_module_find(const struct binary *binary, struct go_module *module);
