/* Collects what cost a profile its names, and words the worst of it as notices with a remedy. */
#pragma once

#include "binary/binary.h"
#include "profile/profile.h"
#include "symbols/hooks.h"

enum missing_kind {
    MISSING_NO_REMEDY,
    MISSING_STRIPPED,
    MISSING_OTHER_BUILD,    /* the detail is the debug file that was refused */
    MISSING_NO_SUPPLEMENT,  /* the detail is the path of a dwz or .dwo file */
    MISSING_STALE_DWARF,    /* the detail is the refused file, and the symbols are there */
    MISSING_DAMAGED,        /* the detail is the file with the debug info */
    MISSING_OVERWRITTEN,    /* the detail is the debug file, if it was that */
    MISSING_OUT_OF_TIME,    /* the detail says whose time */
    MISSING_OUT_OF_MEMORY,  /* the detail is the limit */
    MISSING_UNKNOWN_LAYOUT, /* the detail is the whole notice, after the file's name */
    MISSING_IN_JIT_CODE,    /* the same, after the process's name; a runtime words it */
};

struct missing_cause {
    enum missing_kind kind;
    char *detail;      /* from malloc, or NULL */
    const char *topic; /* a constant that tells a runtime's causes apart; otherwise NULL */
};

struct missing_entry;

/* A zeroed one is empty. */
struct missing_names {
    struct interner subjects;
    VEC(struct missing_entry) entries; /* by the subject's id */
};

/* `hits` weighs the samples whose innermost frame the cause has cost something. */
void missing_names_add_file(struct missing_names *list, const struct binary *binary,
                            const struct missing_cause *cause, uint64_t hits);
void missing_names_add_jit(struct missing_names *list, const char *process_name,
                           const struct missing_cause *cause, uint64_t hits);

/* Adds samples in which a listed subject lacks something only further out, as a caller. */
void missing_names_add_caller_hits(struct missing_names *list, const char *subject, uint64_t hits);

struct missing_report {
    uint64_t sample_count;
    uint64_t all_hits; /* the weight of all samples */
    bool used_debuginfod;
    uint32_t budget_factor;
    struct symbol_runtimes runtimes;
};

/* Leaves the list empty. */
void missing_names_report(struct missing_names *list, const struct missing_report *report,
                          struct profile *profile);
void missing_names_free(struct missing_names *list);
