/*
 * Process groups that hotwalk stops and continues. Should hotwalk end while it holds one, in
 * whatever way, the kernel kills the group. So none can stay stopped.
 */
#pragma once

#include <sys/types.h>

#include "base/error.h"
#include "base/vec.h"

struct group {
    pid_t id;
    int ends[2]; /* of a pipe, whose closing kills the group */
};

/* A zeroed one is empty. */
typedef VEC(struct group) vec_group;

/* Holds the groups of these processes, apart from our own, and lets go of any others. */
int groups_hold(vec_group *groups, const vec_u32 *pids, struct error *err);
void groups_signal(const vec_group *groups, int number);
/* Continues them, and lets go of them. */
void groups_release(vec_group *groups);
