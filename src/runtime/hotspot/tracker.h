/* Gives each process that maps HotSpot a JVM, and follows it through forks and execs. */
#pragma once

#include "process/processes.h"
#include "runtime/hotspot/jvm.h"

struct tracked_jvm {
    struct jvm jvm;
    struct target_memory memory;
    struct target_reader *reader;
    struct origin *library; /* held */
    uint64_t bias;
    int64_t found_ns;
    uint32_t references;
};

struct jvm_tracker {
    struct origins *origins;
    struct target_reader *reader;
    size_t count;       /* of the JVMs */
    int64_t started_ns; /* when the youngest was loaded, if that was during the recording */
};

/* These are the members of a struct process_observer, whose context is a tracker. */
void jvm_tracker_on_mapped(void *context, struct process *process, const struct mapping *mapping);
void jvm_tracker_on_forked(void *context, struct process *child, struct process *parent);
void jvm_tracker_on_ended(void *context, struct process *process, int64_t time_ns, bool by_exec);
void jvm_tracker_detach_process(void *context, struct process *process);

/* Keeps rounds short while a JVM is young, since it may end soon and be sampled only just before.
 */
void jvm_tracker_after_round(const struct jvm_tracker *tracker);
/* Readies a process's JVM for one of its samples. NULL if it has none. */
struct tracked_jvm *jvm_tracker_begin_sample(const struct jvm_tracker *tracker,
                                             const struct process *process, int64_t time_ns);
/* Asks for the next round sooner, if the sample has shown a need. */
void tracked_jvm_end_sample(struct tracked_jvm *tracked, enum stack_end fault);
/* Why it will never be read, to follow "since"; or NULL. */
const char *tracked_jvm_objection(const struct tracked_jvm *tracked);

bool is_hotspot(const struct binary *binary);
