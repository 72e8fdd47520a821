/*
 * Loads each runtime's walker once it is needed, for every kind of program that takes stacks.
 * bpf/runtime/walkers.h is the other side.
 */
#pragma once

#include "abi/records.h"
#include "base/error.h"
#include "base/vec.h"
#include "kernel/object.h"

struct bpf_program;
struct programs;

#define ALL_WALKERS UINT32_MAX

/* The programs of one object that share slots for walkers; or those that sleep, and have none. */
struct walker_caller {
    struct bpf_object *object;
    object_bytes *bytes;
    int types_fd;                    /* the kernel's types that the object uses */
    const struct bpf_program *model; /* one of the programs; NULL for those that sleep */
    int slots_fd;
    struct bpf_object *reloaded; /* the latest form of those that sleep, or NULL */
};

struct walkers {
    uint32_t loaded; /* a bit for each enum runtime_id. Those set at the start come with the core */
    VEC(struct walker_caller) callers;
    VEC(struct bpf_object *) objects;
    int refusals[RUNTIME_COUNT]; /* an errno, or 0 */
    int64_t active_since_ns[RUNTIME_COUNT];
};

/* For programs.c, before and after it loads an object. */
int walkers_prepare_object(const struct walkers *walkers, struct bpf_object *object);
void walkers_serve_object(struct programs *programs, struct bpf_object *object, object_bytes *bytes,
                          int types_fd);
void walkers_free(struct walkers *walkers);

/* Loads those that are missing. `runtimes` has a bit for each enum runtime_id. */
void programs_load_walkers(struct programs *programs, uint32_t runtimes);
/* Gives a runtime's walker an entry in one of its maps, and has the walker run from now on. */
void programs_inform_walker(struct programs *programs, enum runtime_id runtime, const char *map,
                            const void *key, const void *value);
/* Fails if the kernel has refused one of these. */
int walkers_check(const struct walkers *walkers, uint32_t runtimes, struct error *err);
