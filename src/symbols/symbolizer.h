/* Turns addresses into a profile's frames, a file at a time. */
#pragma once

#include "binary/binary.h"
#include "binary/budget.h"
#include "profile/profile.h"
#include "symbols/functions.h"
#include "symbols/missing_names.h"

enum {
    SYMBOL_MAX_BUDGET_FACTOR = 1024,
};

struct symbol_options {
    bool inlines; /* find inlined frames; with `lines` off too, no DWARF is read */
    bool lines;
    vec_text debug_dirs;
    bool debuginfod;
    int64_t debuginfod_timeout_ns; /* 0 for the default */
    uint32_t budget_factor;        /* multiplies the limits of time and memory; 0 for 1 */
    /* Told of slow work, such as a download. May be NULL. */
    void (*progress)(const char *text);
};

/* An address to name: the instruction itself for a leaf, one inside the call for a caller. */
struct symbol_query {
    uint64_t addr;
    uint64_t hits;   /* the weight of the samples that ended here, to rank the notices */
    uint32_t stack;  /* the answer: a stack of the profile, with the function, then those inlined
                        into it */
    bool is_lacking; /* in a file: it has no name, or has lost inlined frames or lines */
};

struct buffer;
struct code_range;
struct symbolizer;

/* Keeps `options`, and the array of hooks. */
struct symbolizer *symbolizer_new(const struct symbol_options *options,
                                  struct symbol_runtimes runtimes, struct error *err);
void symbolizer_free(struct symbolizer *symbolizer);

/* Queries are distinct and sorted by address. Each gets at least one frame. Addresses are vaddrs.
 */
void symbolizer_name_native(struct symbolizer *symbolizer, struct binary *binary,
                            struct symbol_query *queries, size_t count, struct profile *profile);

/* Appends the name of the variable at a run-time address, if it lies in one of those files. */
void symbolizer_name_variable(const struct symbolizer *symbolizer, const struct code_range *files,
                              size_t file_count, uint64_t addr, struct buffer *name);

/* For listing a file's functions. It fills in `budget` with a file's allowance, and keeps it. */
struct function_request symbolizer_function_request(const struct symbolizer *symbolizer,
                                                    struct binary *binary, struct budget *budget);

/* What the naming of one process's generated code may do. */
struct jit_allowance {
    struct budget budget;
    bool with_lines;
};

struct jit_allowance symbolizer_begin_jit(const struct symbolizer *symbolizer);
/* Takes note of the time spent, and of why `unnamed_hits` have no name. */
void symbolizer_end_jit(struct symbolizer *symbolizer, const struct jit_allowance *allowance,
                        const char *process_name, const struct missing_cause *cause,
                        uint64_t unnamed_hits);

/* Weighs samples in which a file, by its path, or a process, by its name, lacks only a caller. */
void symbolizer_add_caller_hits(struct symbolizer *symbolizer, const char *subject, uint64_t hits);

/*
 * Ends a profile's naming: adds notices on the files that cost it most names, and what to install.
 * `all_hits` is the weight of all its samples.
 */
void symbolizer_finish(struct symbolizer *symbolizer, uint64_t sample_count, uint64_t all_hits,
                       struct profile *profile);
