/* Collects what cost a profile its names, and words the worst of it as notices with a remedy. */
#pragma once

#include "binary/binary.h"
#include "profile/profile.h"

enum gap_kind {
    GAP_NO_REMEDY,
    GAP_STRIPPED,
    GAP_OTHER_BUILD,      /* the detail is the debug file that was refused */
    GAP_NO_SUPPLEMENT,    /* the detail is the path of a dwz or .dwo file */
    GAP_STALE_DWARF,      /* the detail is the refused file, and the symbols are there */
    GAP_DAMAGED,          /* the detail is the file with the debug info */
    GAP_OVERWRITTEN,      /* the detail is the debug file, if it was that */
    GAP_OUT_OF_TIME,      /* the detail says whose time */
    GAP_OUT_OF_MEMORY,    /* the detail is the limit */
    GAP_UNKNOWN_LAYOUT,   /* the detail is the whole notice, after the file's name */
    GAP_NO_PERF_MAP,      /* the detail is the map's path */
    GAP_PARTIAL_PERF_MAP, /* the same */
    GAP_REFUSED_PERF_MAP, /* the detail is its path and the reason */
    GAP_PARTIAL_JITDUMP,  /* the detail is its path */
    GAP_REFUSED_JITDUMP,  /* the detail is its path and the reason */
    GAP_AMBIGUOUS_JIT_CODE,
};

struct gap_cause {
    enum gap_kind kind;
    char *detail; /* from malloc, or NULL */
};

struct gap;

/* A zeroed one is empty. */
struct gap_list {
    struct interner subjects;
    VEC(struct gap) gaps; /* by the subject's id */
};

/* `hits` weighs the samples whose innermost frame the cause has cost something. */
void gap_list_add_file(struct gap_list *list, const struct binary *binary,
                       const struct gap_cause *cause, uint64_t hits);
void gap_list_add_jit(struct gap_list *list, const char *process_name,
                      const struct gap_cause *cause, uint64_t hits);

/* Adds samples in which a listed subject lacks something only further out, as a caller. */
void gap_list_add_caller_hits(struct gap_list *list, const char *subject, uint64_t hits);

struct gap_report {
    uint64_t sample_count;
    uint64_t all_hits; /* the weight of all samples */
    bool used_debuginfod;
    uint32_t budget_factor;
};

/* Leaves the list empty. */
void gap_list_report(struct gap_list *list, const struct gap_report *report,
                     struct profile *profile);
void gap_list_free(struct gap_list *list);
