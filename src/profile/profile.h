/*
 * The profile: samples that point at interned stacks, frames, labels and strings.
 * Every id is an index into its profile's table, and id 0 of strings, modules, stacks and
 * label sets is the empty one. Every string is clean in the sense of base/text.h.
 */
#pragma once

#include <stdbool.h>

#include "base/interner.h"
#include "base/scope.h"
#include "profile/events.h"
#include "profile/label_key.h"
#include "profile/language.h"
#include "profile/metric_traits.h"
#include "profile/sample_counts.h"

/* Stored profiles hold these numbers. */
enum frame_flag {
    FRAME_INLINED = 1, /* its code lies within the frame before it, at the same address */
    FRAME_INTERPRETER =
        2,             /* a native frame that a runtime's frames stand for; hidden beside them */
    FRAME_UNNAMED = 4, /* `function` is a module and offset, not a symbol */
    FRAME_SPELLED = 8, /* `function` is the whole spelling: no suffix or file is added */
    FRAME_HEAD = 16,   /* began a line of folded text, so it may name the process */
    FRAME_LINED = 32,  /* its line is part of its name, with or without --lines */
};

struct frame {
    uint64_t file_offset; /* of the instruction in its module, inside the call for a caller; or 0 */
    uint32_t function;    /* bare: "vfs_read", "Decoder.decode", "[libz.so.1+0x3a10]" */
    uint32_t file;        /* short: relative to a runtime's import root, else the base name */
    uint32_t path;        /* the source file in full */
    uint32_t module;
    uint32_t line;       /* 0 if unknown */
    uint32_t start_line; /* of the function; 0 if unknown */
    uint32_t kind;       /* an enum frame_kind, or a later release's; see language_of */
    uint32_t flags;
};

struct module {
    uint32_t path;
    uint32_t build_id; /* in hexadecimal */
};

/* Frame ids, the root first. The process and the thread are labels, not frames. */
struct stack {
    const uint32_t *frames;
    size_t len;
};

struct label {
    uint32_t key;
    uint32_t value : 31; /* a string; for a number, its decimal spelling */
    uint32_t is_number : 1;
    int64_t number;
};

struct label_set {
    const struct label *labels;
    size_t len;
};

/* Something that holds for the whole recording, such as its host. */
struct fact {
    uint32_t key;
    uint32_t value; /* `parts`, as a list to show */
    vec_u32 parts;  /* strings: the values that the profiles of a sum had */
    bool has_more;  /* than `parts` has room for */
};

/* What the reader should know, with its remedy. */
struct notice {
    uint32_t text;
    /* A string that those share which state an amount and differ only in it. 0 for any other. */
    uint32_t topic;
    bool is_partial; /* `text` says that the amount holds for a part of the time */
};

/* A fact: the runs were made at once with those of another command, and how. */
#define FACT_TOGETHER "together"
/* A fact: the exit status of a recorded command that failed, or that a signal cut short. */
#define FACT_FAILED_STATUS "failed_status"
/* A fact: the -d that ended the recorded command, whose runs are thus no fixed amount of work. */
#define FACT_TIME_LIMIT "time_limit"
/* A fact: the patterns of --count. */
#define FACT_COUNTED "counted"
/* A fact, where only the last two frames of the stacks of METRIC_CALLS are exact. */
#define FACT_CALL_STACKS "call_stacks"

/* A stack's leaf was called that many times. */
#define METRIC_CALLS "calls"

#define SAMPLE_NO_TIME INT64_C(-1)

struct sample {
    uint32_t stack;
    uint32_t labels;
    int64_t time_ns; /* when the stretch that it stands for began, after the profile's start */
};

struct metric {
    uint32_t name, unit; /* readers turn all times into nanoseconds, and all sizes into bytes */
    uint32_t decimals;   /* above 0 for counts with fractions: the value 15 with 1 stands for 1.5 */
    struct metric_traits traits;
};

enum {
    PROFILE_MAX_METRICS = 32,
    PROFILE_MAX_DECIMALS = 9,
};

/* One execution of a recorded command, as the kernel accounted for it and its children. */
struct run {
    int64_t cpu_ns, wall_ns, peak_bytes;
};

/* In nanoseconds since 1970. `to_ns` is the first moment after it. */
struct stretch {
    int64_t from_ns, to_ns;
};

typedef VEC(struct stretch) vec_stretch;

static inline bool stretch_overlaps(struct stretch a, struct stretch b)
{
    return a.from_ns < b.to_ns && b.from_ns < a.to_ns;
}

struct profile {
    struct interner strings, modules, frames, stacks, label_sets, samples;
    VEC(struct metric) metrics; /* all added before the first sample */
    VEC(int64_t) values;        /* one row of metrics for each sample */
    uint32_t default_metric;    /* the one to show when none is chosen */

    int64_t start_unix_ns, duration_ns; /* 0 if unknown */
    vec_stretch gaps;                   /* when nothing was recorded, in order; see coverage.h */
    int64_t period_ns;                  /* between CPU samples; 0 if unknown */
    bool has_timeline;                  /* samples have times */
    VEC(struct fact) facts;             /* target, host, kernel, version, --label */
    VEC(struct run) runs;
    VEC(struct notice) notices;
    struct sample_counts counts;
    struct events events;
};

struct profile *profile_new(void);
void profile_free(struct profile *profile);
DEFINE_FREEP(profile)

/* Adding returns the id of an equal entry where there is one. Text is cleaned on its way in. */
uint32_t profile_add_bytes(struct profile *profile, const char *text, size_t size);
uint32_t profile_add_string(struct profile *profile, const char *text);
uint32_t profile_add_module(struct profile *profile, const char *path, const char *build_id);
uint32_t profile_add_frame(struct profile *profile, const struct frame *frame);
uint32_t profile_add_truncated_frame(struct profile *profile);
uint32_t profile_add_stack(struct profile *profile, const uint32_t *frames, size_t len);
/* A label to put into a set. */
struct label profile_text_label(struct profile *profile, const char *key, const char *text);
struct label profile_number_label(struct profile *profile, const char *key, int64_t number);
/* Sorts `labels` in place, and makes numbers of the texts of numeric keys. */
uint32_t profile_add_label_set(struct profile *profile, struct label *labels, size_t len);
/* What is known of a label: by its key's row, unless it was given with --label or by a program. */
struct label_key profile_label_traits(const struct profile *profile, const struct label *label);
/* The label set with its run's number replaced or added. */
uint32_t profile_add_run_label(struct profile *profile, uint32_t label_set, size_t run);
/* The metric gets the traits that its name and unit have in metric_traits.c. */
uint32_t profile_add_metric(struct profile *profile, const char *name, const char *unit);
/* Adds one value for each metric to the sample. Sums stop at the limits of their type. */
void profile_add_sample(struct profile *profile, struct sample sample, const int64_t *values);
void profile_add_notice(struct profile *profile, const char *text);
void profile_set_fact(struct profile *profile, const char *key, const char *value);

/* Whether the stack has a runtime's frames, which hide those with FRAME_INTERPRETER. */
bool profile_stack_has_runtime(const struct profile *profile, struct stack stack);

/* The index of the metric with that name, or -1. */
int profile_find_metric(const struct profile *profile, const char *name);
/* These give NULL where there is no such key. */
const struct label *profile_find_label(const struct profile *profile, uint32_t label_set,
                                       const char *key);
const char *profile_fact(const struct profile *profile, const char *key);
const char *profile_label(const struct profile *profile, uint32_t label_set, const char *key);
/* The number of the run that the labels belong to, or 0. A first run need not be labelled. */
size_t profile_run_of(const struct profile *profile, uint32_t label_set);

/* How many ticks of the timer the sample stands for. 0 where the profile counts none. */
int64_t profile_ticks(const struct profile *profile, uint32_t sample);

/* A sum that stops at the limits of its type, as all sums of values do. */
static inline int64_t value_add(int64_t a, int64_t b)
{
    int64_t sum;
    return !__builtin_add_overflow(a, b, &sum) ? sum : b > 0 ? INT64_MAX : INT64_MIN;
}

static inline bool values_are_zero(const int64_t *values, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (values[i])
            return false;
    return true;
}

static inline const char *profile_string(const struct profile *profile, uint32_t id)
{
    return interner_bytes(&profile->strings, id);
}

static inline const struct module *profile_module(const struct profile *profile, uint32_t id)
{
    return interner_bytes(&profile->modules, id);
}

static inline const struct frame *profile_frame(const struct profile *profile, uint32_t id)
{
    return interner_bytes(&profile->frames, id);
}

/* The frame's source file, as fully as it is known, or "". */
static inline const char *profile_source(const struct profile *profile, const struct frame *frame)
{
    return profile_string(profile, frame->path ? frame->path : frame->file);
}

static inline struct stack profile_stack(const struct profile *profile, uint32_t id)
{
    return (struct stack){ interner_bytes(&profile->stacks, id),
                           interner_size(&profile->stacks, id) / sizeof(uint32_t) };
}

static inline struct label_set profile_label_set(const struct profile *profile, uint32_t id)
{
    return (struct label_set){ interner_bytes(&profile->label_sets, id),
                               interner_size(&profile->label_sets, id) / sizeof(struct label) };
}

static inline uint32_t profile_sample_count(const struct profile *profile)
{
    return interner_count(&profile->samples);
}

static inline const struct sample *profile_sample(const struct profile *profile, uint32_t id)
{
    return interner_bytes(&profile->samples, id);
}

static inline const int64_t *profile_values(const struct profile *profile, uint32_t sample)
{
    return &profile->values.items[(size_t)sample * profile->metrics.len];
}
