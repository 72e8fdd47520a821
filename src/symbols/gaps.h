/* Collects what cost a profile its names, and words the worst of it as notices with a remedy. */
#pragma once

#include "binary/binary.h"
#include "profile/profile.h"

enum gap_kind {
    GAP_NO_REMEDY,
    GAP_STRIPPED,
    GAP_OTHER_BUILD,   /* the detail is the debug file that was refused */
    GAP_NO_SUPPLEMENT, /* the detail is the path of a dwz or .dwo file */
    GAP_OVERWRITTEN,
    GAP_OVER_LIMITS,
    GAP_NO_PERF_MAP,      /* the detail is the map's path */
    GAP_PARTIAL_PERF_MAP, /* the same */
    GAP_REFUSED_PERF_MAP, /* the detail is its path and the reason */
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

/* Whether the cause matters even for addresses whose function has a name. */
bool gap_costs_inlines(enum gap_kind kind);

/* `hits` counts the frames, over all samples, that the cause has cost something. */
void gap_list_add_file(struct gap_list *list, const struct binary *binary,
                       const struct gap_cause *cause, uint64_t hits);
void gap_list_add_jit(struct gap_list *list, const char *process_name,
                      const struct gap_cause *cause, uint64_t hits);

/* Leaves the list empty. */
void gap_list_report(struct gap_list *list, uint64_t sample_count, bool used_debuginfod,
                     struct profile *profile);
void gap_list_free(struct gap_list *list);
