/* Finds the files that hold what was stripped from a binary. */
#pragma once

#include "base/vec.h"
#include "binary/binary.h"
#include "binary/budget.h"

struct debug_places {
    struct root *own_root;
    vec_text own_dirs; /* absolute paths within it */
    /* The last resort, or NULL. It gives a descriptor, or -1. */
    int (*download)(void *context, const char *build_id, const char *path);
    void *context;
};

struct debug_search {
    const struct debug_places *places;
    struct budget *budget;
    char *refused_path; /* set to the first file that was found and is of no use; the caller frees
                           it */
    bool refused_is_damaged; /* or else it is from another build */
};

void debug_search_refuse(struct debug_search *search, const char *path, bool is_damaged);

/* These return a new reference, or NULL. */

/* The separate debug file of this very build, by build id or debug link. */
struct binary *debug_file_find(struct debug_search *search, const struct binary *binary);
/* The file that dwz moved the shared part of a file's DWARF into. */
struct binary *debug_file_find_supplement(struct debug_search *search, const struct binary *file,
                                          struct root *target_root);
/* A .dwo or .dwp file, by its path or its name. It is for the caller to check the ids within. */
struct binary *debug_file_find_split(const struct debug_search *search, const struct binary *code,
                                     const char *path);
/* The symbol table that MiniDebugInfo keeps, compressed, within the binary. */
struct binary *debug_file_unpack_mini(const struct binary *binary);

/* The path of the supplement that this file asks for, or NULL. The caller frees it. */
char *debug_file_supplement_path(const struct binary *file);
