/* Finds cgroups by path, unit or container, and names them by id. */
#pragma once

#include <stdbool.h>

#include "base/buffer.h"
#include "base/error.h"

struct cgroup_mount {
    char *path;
    char *root;         /* the group at the mount point, as /proc/PID/cgroup spells it */
    uint32_t hierarchy; /* a v1 hierarchy's number; 0 for v2, and for a v1 one with no controller */
    bool is_v2;
};

/* The v2 mount comes first. */
struct cgroup_mounts {
    VEC(struct cgroup_mount) list;
};

struct cgroup {
    char *path; /* of its folder */
    uint64_t id;
    uint32_t hierarchy;
};

void cgroup_mounts_read(struct cgroup_mounts *mounts);
void cgroup_mounts_free(struct cgroup_mounts *mounts);

/* `path` is a folder, or as /proc/PID/cgroup spells it, with or without the "0::" before it. */
int cgroup_find_path(const struct cgroup_mounts *mounts, const char *path, struct cgroup *cgroup,
                     struct error *err);
int cgroup_find_unit(const struct cgroup_mounts *mounts, const char *unit, struct cgroup *cgroup,
                     struct error *err);
int cgroup_find_container(const struct cgroup_mounts *mounts, const char *id_prefix,
                          struct cgroup *cgroup, struct error *err);
void cgroup_free(struct cgroup *cgroup);

bool cgroup_exists(const struct cgroup *cgroup);
/* Appends the processes in the group and in all below it. */
void cgroup_list_processes(const struct cgroup *cgroup, vec_u32 *pids);
/* Appends a v2 group's path as /proc/PID/cgroup spells it. `tid` is a thread that was seen in it.
 */
void cgroup_add_name(const struct cgroup_mounts *mounts, uint64_t id, uint32_t tid,
                     struct buffer *name);
