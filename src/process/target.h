/* What the user asked to profile, and which running processes that means. */
#pragma once

#include <stdbool.h>

#include "process/cgroup.h"

/* At most one kind is set. With none, the target is everything that is visible. */
struct target {
    bool all;
    vec_u32 pids;
    bool no_children;
    vec_u32 tids;
    const char *cgroup, *unit, *container;
    bool commands; /* only the commands that are started through record/session.h */
};

bool target_is_cgroup(const struct target *target);
/* How many kinds are set, `commands` aside. */
int target_kind_count(const struct target *target);
/* Such as "pid 12,34". */
void target_describe(const struct target *target, struct buffer *text);

/* Checks that the target exists. Fills `cgroup` if it is one. */
int target_resolve(const struct target *target, const struct cgroup_mounts *mounts,
                   struct cgroup *cgroup, struct error *err);

/*
 * Appends the processes that the target means now. For PIDs, `mark` is called for each before its
 * children are sought, so that no child can slip between this search and the following of forks.
 */
void target_list_processes(const struct target *target, const struct cgroup *cgroup,
                           void (*mark)(void *context, uint32_t id), void *context, vec_u32 *pids);
