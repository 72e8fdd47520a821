/* What the layers above hear of processes, and where a runtime keeps what it knows of them. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/vec.h"

struct mapping;
struct mapping_report;
struct origin;
struct process;

/*
 * Every member may be left out. A runtime attaches to a process, or to an origin, by filling its
 * own slot of `attached` in any of these calls. A process's slot outlasts an exec.
 */
struct process_observer {
    /*
     * Sees a target's mapping first. Returns true if it only makes a file known, and holds no code.
     * `time_ns` is 0 for what /proc shows.
     */
    bool (*claim_mapping)(void *context, struct process *process,
                          const struct mapping_report *report, int64_t time_ns);
    /* /proc shows a target's mapping that holds no code. The side-band tells of no such one. */
    void (*on_data_mapping)(void *context, struct process *process,
                            const struct mapping_report *report);
    /* A target is found to have mapped a binary. */
    void (*on_mapped)(void *context, struct process *process, const struct mapping *mapping);
    /* A program has its first private, or its first shared, memory for generated code. */
    void (*on_jit_origin)(void *context, struct process *process, struct origin *origin);
    /* BPF has told a new `own_pid`, which needs no living process. */
    void (*on_own_pid)(void *context, struct process *process);
    /* Comes before the child's mappings, and again whenever those are read from /proc. */
    void (*on_forked)(void *context, struct process *child, struct process *parent);
    /* The program has ended by then, by an exec or else for good. An exit may be told again. */
    void (*on_ended)(void *context, struct process *process, int64_t time_ns, bool by_exec);

    /* It is about to be freed, attached or not. An origin can outlive its process. */
    void (*detach_process)(void *context, struct process *process);
    void (*detach_origin)(void *context, struct origin *origin);
};

struct observer_entry {
    const struct process_observer *calls;
    void *context;
};

typedef VEC(struct observer_entry) vec_observer;

#define NOTIFY_OBSERVERS(observers, member, ...)                         \
    do {                                                                 \
        vec_for_each(observer, observers)                                \
            if (observer->calls->member)                                 \
                observer->calls->member(observer->context, __VA_ARGS__); \
    } while (0)
