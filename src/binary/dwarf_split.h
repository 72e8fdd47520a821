/* Opens the entries that -gsplit-dwarf left in a .dwo file, or that were packed into a .dwp. */
#pragma once

#include "binary/debug_file.h"
#include "binary/dwarf_unit.h"

/* Starts zeroed but for its first two members. */
struct dwarf_split {
    struct debug_search *search;
    const struct binary *code;

    bool has_sought_package;
    struct binary *package, *object;
    struct dwarf_file package_file, object_file;
    struct dwarf_file view; /* one unit's part of either; it owns no section */
    char *missing_path;     /* of the first unit that was not found */
};

/* The unit that a skeleton stands for, valid until the next call. NULL for any other unit. */
struct dwarf_unit *dwarf_split_open(struct dwarf_split *split, const struct dwarf_unit *skeleton);
void dwarf_split_close(struct dwarf_split *split);
