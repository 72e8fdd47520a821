/*
 * Plays the kernel's part for a pipeline: writes records into rings in memory, from which the real
 * readers collect them. Times are those of the monotonic clock, as the process table reads it too.
 */
#pragma once

#include "../unit/unit.h"
#include "base/clock.h"
#include "capture.h"
#include "record/export_profile.h"
#include "record/pipeline.h"

#define REPLAY_PERIOD_NS INT64_C(1000)

/* How the stacks of the scenes begin, and the stack of a sample in no known mapping. */
#define MAIN "_start;...;main;"
#define NOWHERE "[truncated];[unknown]"

enum {
    REPLAY_CPUS = 2,
    REPLAY_SAMPLE_RING_SIZE = 1 << 22,
    REPLAY_SIDEBAND_RING_SIZE = 1 << 16,
};

struct replay_cpu {
    int sample_ring_fd;
    uint64_t produced;
    struct perf_event_mmap_page *sideband_ring;
    uint64_t unreported_losses;
};

struct replay {
    struct pipeline pipeline;
    uint32_t cpu;    /* whose rings take the next records */
    vec_text labels; /* as from --label */

    struct mode_list modes;
    struct replay_cpu cpus[REPLAY_CPUS];
    struct rings rings;
    struct symbol_options symbol_options;
    struct symbolizer *symbolizer;
    int64_t start_ns;
    struct profile *profile; /* the last one exported */
    struct buffer text;
};

/* Later than at any call before. */
int64_t now(void);

/* NULL stands for the default mode. Children of targets are targets. */
struct replay *replay_new(const struct mode_list *modes);
void replay_free(struct replay *replay);
DEFINE_FREEP(replay)

/* Side-band records. One that does not fit is lost, as in the kernel. */
void replay_fork(struct replay *replay, int64_t time_ns, uint32_t parent_pid, uint32_t pid,
                 uint32_t tid);
void replay_exit(struct replay *replay, int64_t time_ns, uint32_t pid, uint32_t tid);
void replay_map(struct replay *replay, int64_t time_ns, uint32_t pid,
                struct mapping_report mapping);
/* An exec, and then every mapping of code. */
void replay_exec(struct replay *replay, const struct capture *capture);
/* The same for a process that is a target from that exec on. */
void replay_command(struct replay *replay, const struct capture *capture);
/* Renames a thread until the ring is full, and one record is lost. */
void replay_flood(struct replay *replay, uint32_t pid);

/* Records of the BPF rings. The first takes one of any kind, which starts with its header. */
void replay_send(struct replay *replay, const void *record, size_t size);
/* A sample of now, to adjust and then to send with that much of its stack, or with all. */
struct sample_record replay_record(const struct capture *capture, enum mode_id mode);
void replay_stack(struct replay *replay, const struct sample_record *record,
                  const struct capture *capture, size_t size);
void replay_close(struct replay *replay, const struct sample_record *record);
void replay_sample(struct replay *replay, const struct sample_record *record,
                   const struct capture *capture);
void replay_tick(struct replay *replay, int64_t time_ns, const struct capture *capture);

/* One pass over the rings, which began at that time. */
void replay_round(struct replay *replay, int64_t time_ns);

/*
 * Runs a round, and names the tally. Returns sorted lines that hold until the next call: the labels
 * with the given keys, the stack from its root, and each metric's sum. The frames of the system's
 * own files vary between machines, so each run of them is "...".
 */
const char *replay_export(struct replay *replay, const char *keys);
/* The same, with what was set aside, and then empties the tally. */
const char *replay_take(struct replay *replay, const char *keys);
