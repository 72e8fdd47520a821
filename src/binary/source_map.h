/* Maps a list of addresses to their functions, inlined calls and source lines, by DWARF. */
#pragma once

#include "base/interner.h"
#include "binary/debug_file.h"
#include "binary/vaddr_list.h"

/* Names and paths are ids of the map's strings, where 0 is the empty one. */
struct source_position {
    uint32_t path, line;
};

/* A function, or one inlined call. */
struct source_call {
    uint32_t name; /* mangled where the compiler gave that */
    uint32_t start_line;
    uint32_t caller;             /* the call that this one is inlined into, or 0 */
    struct source_position site; /* within the caller */
};

struct source_place {
    uint32_t call; /* the innermost, or 0 */
    struct source_position position;
    bool is_lost; /* the DWARF that would tell more is damaged, missing or beyond the budget */
};

struct source_map {
    struct interner strings;
    VEC(struct source_call) calls; /* call 0 stands for none */
    struct source_place *places;   /* one for each address */
    char *missing_path;            /* of a dwz or .dwo file that was not found, or NULL */
    struct budget budget;          /* its share of the search's, as it was left */
};

struct source_request {
    const struct binary *code;
    const struct binary *file;   /* the one with the DWARF */
    struct debug_search *search; /* for the files that it refers to */
    struct vaddr_list vaddrs;
    bool with_lines;
};

/* The map needs no file afterwards. The search's refused path is then about `missing_path`. */
void source_map_read(struct source_map *map, const struct source_request *request);
void source_map_free(struct source_map *map);
