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
};

struct source_map {
    struct interner strings;
    VEC(struct source_call) calls; /* call 0 stands for none */
    struct source_place *places;   /* one for each address */
    char *missing_path;            /* of a dwz or .dwo file that was not found, or NULL */
    bool is_over_limits;
};

struct source_request {
    const struct binary *code;
    const struct binary *file;   /* the one with the DWARF */
    struct debug_search *search; /* for the files that it refers to */
    struct vaddr_list vaddrs;
    bool with_lines;
};

/* Whatever is broken, or beyond the search's budget, is left unknown. The map needs no file
 * afterwards. */
void source_map_read(struct source_map *map, const struct source_request *request);
void source_map_free(struct source_map *map);
