/* Gathers what perf maps and jitdump files say of some addresses of one program. */
#pragma once

#include "jit/code_history.h"
#include "jit/jit_program.h"

struct jit_request {
    struct jit_program *program;
    bool is_shared;   /* the memory is, so a forebear's later code is in it too */
    int64_t since_ns; /* of the earliest sample */
    /* Reads the program's memory as it is now. False if it has ended. May be NULL. */
    bool (*read_memory)(void *context, uint64_t addr, void *bytes, size_t size);
    void *context;
};

struct jit_sources {
    struct interner names;
    struct code_history maps, dumps;
    const char *map_fault; /* why the program's own map is of no use; or NULL */
    char *dump_fault;      /* the same for a dump, after its path */
};

/* `sources` starts zeroed, and keeps `addrs`. */
void jit_sources_read(struct jit_sources *sources, const struct jit_request *request,
                      struct vaddr_list addrs, struct budget *budget);
void jit_sources_free(struct jit_sources *sources);
