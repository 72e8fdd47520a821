/*
 * What a recording can measure. Each mode has a file here, a row in abi/modes.def, and its BPF
 * programs in bpf/mode.
 */
#pragma once

#include "base/buffer.h"
#include "kernel/programs.h"
#include "kernel/rings.h"
#include "kernel/support.h"
#include "process/preload.h"
#include "process/processes.h"
#include "profile/profile.h"
#include "tally/tally.h"
#include "tally/waiting_task.h"

enum {
    MAX_MODE_METRICS = 4,
};

enum metric_source {
    METRIC_OWN_VALUE, /* the mode's next value in the tally */
    METRIC_OWN_LEVEL, /* the same, but the mode puts all of it in anew before each take */
    METRIC_TICKS,
    METRIC_TICKS_AS_TIME,
};

/* profile/metric_traits.c says how it adds up over time. */
struct mode_metric {
    const char *name, *unit;
    enum metric_source source;
    bool is_detail; /* a brief recording lacks it */
};

struct counting;
struct probes;
struct symbolizer;

/* What a mode may use. */
struct mode_host {
    struct programs *programs;
    struct tally *tally;
    int64_t period_ns;            /* between ticks; 0 if no mode uses them */
    void (*drain)(void *context); /* has the pipeline take all that the rings hold */
    /* Appends the name of the variable at that address of a process, if it is in one. Or NULL. */
    void (*name_variable)(void *context, uint32_t pid, uint64_t addr, struct buffer *name);
    void *context;
    struct preload *preload; /* NULL unless commands are the target, and a mode has `preloads` */
    struct probes *probes;   /* NULL where samples are replayed */
    struct processes *processes;
    struct symbolizer *symbolizer;
    struct counting *counting;
    /* Adds the processes that have asked to be recorded, and returns whether only those are. */
    bool (*list_started)(const void *clients, struct map *pids);
    const void *clients;
    /* As in struct runtime, for all of them. */
    void (*find_waiting_tasks)(void *runtimes, vec_waiting_task *found);
    void *runtimes;
    void (*warn)(const char *text); /* tells the user at once; may be NULL */
};

/* What the stacks and contexts that have any value in the tally became in a profile, by their ids.
 */
struct tally_names {
    const uint32_t *stacks, *label_sets;
};

/* A mode within one recording. */
struct mode_instance {
    const struct mode_host *host;
    uint32_t first_value; /* the index of its own values in the tally */
    bool is_on;           /* its samples count */
    bool is_brief;        /* as in struct mode_list */
    bool is_continuous;   /* likewise */
    bool is_frugal;       /* likewise */
    int64_t next_work_ns; /* for the mode to set, if it has `work` */
    void *state;          /* `state_size` bytes, zeroed at first */
};

/* Every function but on_sample may be left out. */
struct mode {
    const char *name;
    struct kernel_version needs;
    struct mode_metric metrics[MAX_MODE_METRICS];
    bool uses_ticks;
    bool samples_at_hook; /* it samples at a kernel hook, whose own frames are left out */
    unsigned preloads;    /* the set of enum preload_library that its commands need */
    size_t state_size;

    /* Loads its BPF programs. Returns 0 or a negative errno. */
    int (*load)(struct mode_instance *mode);
    /* Once all modes are loaded, and before hotwalk gives up privileges. */
    int (*start)(struct mode_instance *mode, struct error *err);
    void (*free_state)(struct mode_instance *mode);
    /* Once the running targets, or a command's file, are known: fails if recording is no use. */
    int (*check)(struct mode_instance *mode, struct error *err);
    /* `is_on` has changed, either way. */
    void (*on_suspend)(struct mode_instance *mode);

    /* For the samples of every mode. */
    void (*label)(struct mode_instance *mode, const struct sample_record *record,
                  struct context *context);
    /* For its own samples: how many sites, from the leaf on, belong to the probes and are dropped.
     */
    size_t (*count_own_frames)(struct mode_instance *mode, const uint32_t *sites, size_t count);
    /* For its own samples: adds their values to the tally. */
    void (*on_sample)(struct mode_instance *mode, const struct sample_record *record,
                      struct tally_entry entry);
    /* For each tick, once that is counted. */
    void (*on_tick)(struct mode_instance *mode, const struct sample_record *record,
                    struct tally_entry entry);
    /* For a record that its BPF programs sent apart from any sample. */
    void (*on_piece)(struct mode_instance *mode, struct ring_record record);

    /* While recording, at `next_work_ns`. */
    void (*work)(struct mode_instance *mode);
    void (*on_resume)(struct mode_instance *mode, int64_t resumed_ns);
    /* While recording, before a pause or a take: has BPF send what it has not reported yet. */
    void (*flush)(struct mode_instance *mode);
    /* These two come after the rings were drained. `flushed_ns` is from before the flush. */
    void (*on_pause)(struct mode_instance *mode);
    void (*before_take)(struct mode_instance *mode, int64_t flushed_ns);
    /* The tally has become `profile`, to which the mode may add what it kept of earlier ones. */
    void (*on_named)(struct mode_instance *mode, const struct tally_names *names,
                     struct profile *profile);
    /* A session is over, and paused. A command that still runs is ended after this. */
    void (*on_end)(struct mode_instance *mode);
    /* After a take, but not after a checkpoint. */
    void (*forget_counts)(struct mode_instance *mode);
    /* If the recording goes on. */
    void (*after_take)(struct mode_instance *mode);
    void (*add_notices)(struct mode_instance *mode, struct profile *profile);
};

#define MODE(id, name) extern const struct mode name##_mode;
#include "abi/modes.def"
#undef MODE

/* The on_sample of a mode whose two metrics are the two numbers of bytes in its records. */
static inline void mode_add_bytes(struct mode_instance *mode, const struct sample_record *record,
                                  struct tally_entry entry)
{
    int64_t *values = tally_values(mode->host->tally, entry) + mode->first_value;
    values[0] += (int64_t)record->bytes[0];
    values[1] += (int64_t)record->bytes[1];
}
