/*
 * Shares out each edge's exact count among the stacks that were sampled for it. A sample stands for
 * the calls since the one before it, and the last also for those after it.
 */
#pragma once

#include "abi/calls.h"
#include "count/callees.h"
#include "tally/tally.h"

struct edges {
    struct tally *tally;
    struct processes *processes;
    struct callees *callees;
    int map_fd;
    struct call_settings *settings;

    struct map known; /* by a hash of the key */
    size_t kept;      /* how many of those the last sweep left */
    int64_t swept_ns;
    uint64_t unplaced_at_sweep; /* calls that had found no room in the map by then */
    /* Since the last profile. */
    uint64_t without_caller, probe_hits;
    bool has_sampled; /* some call had no stack of its own */
    vec_u32 sites;
};

void edges_free(struct edges *edges);

void edges_add_sample(struct edges *edges, const struct sample_record *record,
                      struct tally_entry entry);
/* Adds all that no sample has stood for. Call it before a take, with the rings drained. */
void edges_collect(struct edges *edges, bool is_recording);
/* Once edges are many, or calls find no room, removes the edges of threads that have ended. */
void edges_sweep(struct edges *edges, int64_t now_ns, void (*drain)(void *context), void *context);
