/* Gathers what perf maps and jitdump files say of some addresses of one program. */
#pragma once

#include "runtime/perf_map/code_history.h"
#include "runtime/perf_map/jit_program.h"

struct jit_request {
    struct jit_program *program;
    bool is_shared;   /* the memory is, so a forebear's later code is in it too */
    int64_t since_ns; /* of the earliest sample */
    /* Reads the program's memory as it is now. False if it has ended. May be NULL. */
    bool (*read_memory)(void *context, uint64_t addr, void *bytes, size_t size);
    void *context;
};

struct jit_listings {
    struct interner names;
    struct code_history maps, dumps;
    const char *map_fault; /* why the program's own map is of no use; or NULL */
    char *dump_fault;      /* the same for a dump, after its path */
};

/* `listings` starts zeroed, and keeps `addrs`. */
void jit_listings_read(struct jit_listings *listings, const struct jit_request *request,
                       struct vaddr_list addrs, struct budget *budget);
void jit_listings_free(struct jit_listings *listings);

/* Whether the program, or one that it was forked from, has a file that is no other process's. */
bool jit_listings_exist(struct jit_program *program);
