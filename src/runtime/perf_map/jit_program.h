/* A program that generates code, and the files in which it lists that code. */
#pragma once

#include "binary/root.h"
#include "runtime/perf_map/jitdump.h"
#include "runtime/perf_map/perf_map_file.h"

struct held_jitdump {
    struct jitdump *dump;
    bool is_inherited; /* a forebear of the process made it */
};

/* Memory for code that was mapped anew, so that what had been listed there is gone. */
struct renewal {
    uint64_t start_addr, end_addr;
    int64_t time_ns;
    bool is_inherited_only; /* the program's own code there may have stayed */
};

/* One process between two execs. Its owner fills in the first part. */
struct jit_program {
    struct root *root; /* may be NULL */
    uint32_t own_pid;  /* as the process sees it, which names its perf map; 0 if unknown */
    struct time_span born;
    bool is_older_than_recording; /* so `born` rests on a clock that may have been set since */
    bool follows_jit_program;     /* by an exec, which leaves the map in place */
    int64_t ended_ns;             /* INT64_MAX while it may be alive */
    bool has_executed;            /* that is how it ended */
    struct jit_program *parent;   /* whose code it was born with; may be NULL */
    uint32_t pid;                 /* with the next, to read its memory */
    uint64_t first_stack_top;
    int64_t looked_ns;

    uint32_t references;
    struct perf_map_files *files;
    VEC(struct perf_map_file *) maps; /* each time that it was written anew, the oldest first */
    int64_t map_absent_ns;
    const char *map_refusal; /* such as "belongs to another user"; or NULL */
    VEC(struct held_jitdump) dumps;
    char *dump_refusal; /* a path and the reason; or NULL */

    /* See renewals.h. */
    VEC(struct renewal) renewals; /* the oldest first */
    struct map compared_pages;    /* by address, the time of the mapping that each was in */
    int64_t compared_round_ns;
    uint32_t comparisons; /* in that round */
};

struct jit_program *jit_program_new(struct perf_map_files *files);
void jit_program_unref(struct jit_program *program); /* accepts NULL */

static inline struct jit_program *jit_program_ref(struct jit_program *program)
{
    program->references++;
    return program;
}

/* Makes it a forked child. */
void jit_program_set_parent(struct jit_program *program, struct jit_program *parent);
/* Takes over `fd`, which is a file that the process has mapped. */
void jit_program_add_dump(struct jit_program *program, int fd, const char *path,
                          struct jitdump_clock clock, bool is_inherited);
void jit_program_end(struct jit_program *program, int64_t time_ns, bool by_exec);

/* Notes how far the files have grown. Returns the perf map, open, or -1. */
int jit_program_look(struct jit_program *program, struct budget *budget);
/* The path is from malloc. */
char *jit_program_map_path(const struct jit_program *program);

/*
 * A time at which the program had the same code as at `time_ns`, which must lie before the last
 * look. It is one and the same for many samples, where the files allow that.
 */
int64_t jit_program_same_time(const struct jit_program *program, int64_t time_ns);
