/* Finds cgroups by path, unit or container, and names them by id. */
#pragma once

#include <dirent.h>
#include <stdbool.h>

#include "base/buffer.h"
#include "base/error.h"

enum {
    CGROUP_ROOT_ID = 1,
};

struct cgroup_mount {
    char *path;
    const char *own_path; /* the end of `path` that its own mount namespace sees */
    char *root;           /* the group at the mount point, by the host's path if that is known */
    char *namespace_root; /* the host's path of our cgroup namespace: "" on the host, NULL if
                             unknown */
    uint32_t hierarchy; /* a v1 hierarchy's number; 0 for v2, and for a v1 one with no controller */
    bool is_v2;
    bool has_pids, has_cpu; /* as controllers of version 1 */
};

/* The v2 mounts come first. */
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
/* The v1 hierarchy in which containers get groups, or 0 if there is none. */
uint32_t cgroup_mounts_v1_hierarchy(const struct cgroup_mounts *mounts);

/* `path` is a folder, the host's path, or as /proc/PID/cgroup spells it. "0::" may precede a path.
 */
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

/* A thread's groups. */
struct cgroup_ids {
    uint64_t v2, v1; /* the second may be 0 */
    uint32_t v1_hierarchy;
};

/* As cgroup_add_name, for the groups that a living thread is in now. */
void cgroup_add_name_of_thread(const struct cgroup_mounts *mounts, uint32_t v1_hierarchy,
                               uint32_t tid, struct buffer *name);
/* Appends the path of the group that tells more. `tid` is a thread that was seen in both. */
void cgroup_add_name(const struct cgroup_mounts *mounts, struct cgroup_ids ids, uint32_t tid,
                     struct buffer *name);

/* The rest is shared by the cgroup_*.c files. The caller frees each text. */

static inline bool cgroup_mount_can_match(const struct cgroup_mount *mount)
{
    return mount->is_v2 || mount->hierarchy;
}

/* Whether it shows its hierarchy from the root. */
bool cgroup_mount_is_whole(const struct cgroup_mount *mount);
/* Sets each mount's namespace_root, and respells its root. */
void cgroup_mounts_use_host_paths(struct cgroup_mounts *mounts);
/* Respells a path from /proc as the mount's root is spelt. */
char *cgroup_host_path(const struct cgroup_mount *mount, const char *spelt);
/* The folder of a group that is spelt so, or NULL if this mount does not have it. */
char *cgroup_folder_within(const struct cgroup_mount *mount, const char *path);
/* The path in /proc/TID/cgroup, or NULL. */
char *cgroup_of_thread(uint32_t tid, uint32_t hierarchy);
/* Appends the processes in that folder's group alone. */
void cgroup_list_members(const char *folder, vec_u32 *pids);
bool cgroup_is_child(const struct dirent *entry);
bool cgroup_is_container(const char *name, const char *id_prefix);
