/*
 * Finds the host's path of our cgroup namespace. The kernel spells every path from that group, in
 * mountinfo too, so a mount of a whole hierarchy shows only how deep it lies, as "/../..".
 */
#include "process/cgroup.h"

#include <sys/stat.h>

#include "base/alloc.h"
#include "base/scope.h"
#include "base/text.h"
#include "process/procfs.h"

bool cgroup_mount_is_whole(const struct cgroup_mount *mount)
{
    struct stat status;
    return stat(mount->path, &status) == 0 && status.st_ino == CGROUP_ROOT_ID;
}

/* Moves `path` past its leading "/..", and returns how many there were. */
static int skip_steps_up(const char **path)
{
    int count = 0;
    for (; text_starts_with(*path, "/../") || strcmp(*path, "/..") == 0; count++)
        *path += strlen("/..");
    return count;
}

char *cgroup_host_path(const struct cgroup_mount *mount, const char *spelt)
{
    if (!mount->namespace_root)
        return alloc_string(spelt);
    const char *root = mount->namespace_root;
    size_t kept = strlen(root);
    for (int steps = skip_steps_up(&spelt); steps > 0 && kept; steps--)
        kept = (size_t)((const char *)memrchr(root, '/', kept) - root);
    spelt += *spelt == '/';
    return alloc_printf("%.*s%s%s", (int)kept, root, *spelt || !kept ? "/" : "", spelt);
}

char *cgroup_of_thread(uint32_t tid, uint32_t hierarchy)
{
    AUTO(buffer_free) struct buffer lines = { 0 };
    procfs_read(tid, "cgroup", &lines);
    char *rest = buffer_text(&lines);
    for (char *line, *end; (line = strsep(&rest, "\n"));)
        if (strtoul(line, &end, 10) == hierarchy && *end == ':' && (end = strchr(end + 1, ':')))
            return alloc_string(end + 1);
    return NULL;
}

/* Of the folders `depth` levels down, the one below which we run at `own_path`; or NULL. */
static char *find_own_root(const char *folder, int depth, const char *own_path)
{
    if (!depth) {
        AUTO_FREE char *own_folder = alloc_printf("%s%s", folder, own_path);
        AUTO(vec_release) vec_u32 pids = { 0 };
        cgroup_list_members(own_folder, &pids);
        vec_for_each(pid, &pids)
            if (*pid == (uint32_t)getpid())
                return alloc_string(folder);
        return NULL;
    }
    char *found = NULL;
    AUTO_CLOSEDIR DIR *dir = opendir(folder);
    for (const struct dirent *entry; !found && dir && (entry = readdir(dir));) {
        if (!cgroup_is_child(entry))
            continue;
        AUTO_FREE char *below = alloc_printf("%s/%s", folder, entry->d_name);
        found = find_own_root(below, depth - 1, own_path);
    }
    return found;
}

static char *find_namespace_root(const struct cgroup_mount *whole)
{
    const char *root = whole->root;
    int depth = skip_steps_up(&root);
    if (!depth)
        return alloc_string("");
    AUTO_FREE char *own_path = cgroup_of_thread((uint32_t)getpid(), whole->hierarchy);
    const char *below = own_path;
    if (!own_path || skip_steps_up(&below))
        return NULL;
    AUTO_FREE char *folder = find_own_root(whole->path, depth, own_path);
    return folder ? alloc_string(folder + strlen(whole->path)) : NULL;
}

static void set_root(struct cgroup_mount *mount, char *root)
{
    free(mount->root);
    mount->root = root;
}

void cgroup_mounts_use_host_paths(struct cgroup_mounts *mounts)
{
    vec_for_each(whole, &mounts->list) {
        if (whole->namespace_root || !cgroup_mount_can_match(whole) ||
            !cgroup_mount_is_whole(whole))
            continue;
        AUTO_FREE char *root = find_namespace_root(whole);
        vec_for_each(mount, &mounts->list) {
            if (!root || !cgroup_mount_can_match(mount) || mount->hierarchy != whole->hierarchy)
                continue;
            mount->namespace_root = alloc_string(root);
            set_root(mount, cgroup_host_path(mount, mount->root));
        }
        set_root(whole, alloc_string("/"));
    }
}
