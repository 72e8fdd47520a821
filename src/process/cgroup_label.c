/* Names the cgroup of a sample, by the host's path. */
#include "process/cgroup.h"

#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>

#include "base/alloc.h"
#include "base/scope.h"
#include "base/text.h"

enum {
    FILEID_KERNFS = 0xfe,
};

/* These two return a path for the caller to free, or NULL. */

static char *path_by_handle(const struct cgroup_mount *mount, uint64_t id)
{
    union {
        struct file_handle handle;
        char room[sizeof(struct file_handle) + sizeof(id)];
    } as = { .handle = { .handle_bytes = sizeof(id), .handle_type = FILEID_KERNFS } };
    memcpy(as.room + sizeof(as.handle), &id, sizeof(id));
    AUTO_CLOSE int top = open(mount->path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    AUTO_CLOSE int group = top < 0 ? -1 : open_by_handle_at(top, &as.handle, O_PATH | O_CLOEXEC);
    char link[32], path[PATH_MAX] = "";
    snprintf(link, sizeof(link), "/proc/self/fd/%d", group);
    if (group < 0 || readlink(link, path, sizeof(path) - 1) < 0 ||
        !text_starts_with(path, mount->own_path))
        return NULL;
    const char *below = path + strlen(mount->own_path);
    return alloc_printf("%s%s", *below && strcmp(mount->root, "/") == 0 ? "" : mount->root, below);
}

static char *path_by_thread(const struct cgroup_mount *mount, uint32_t hierarchy, uint64_t id,
                            uint32_t tid)
{
    AUTO_FREE char *spelt = cgroup_of_thread(tid, hierarchy);
    if (!spelt || !mount)
        return take_pointer(spelt);
    AUTO_FREE char *path = cgroup_host_path(mount, spelt);
    /* The thread may have moved since, which only a folder can show. */
    AUTO_FREE char *folder = cgroup_folder_within(mount, path);
    if (folder && !cgroup_exists(&(struct cgroup){ .path = folder, .id = id }))
        return NULL;
    return take_pointer(path);
}

static const struct cgroup_mount *widest_mount(const struct cgroup_mounts *mounts,
                                               uint32_t hierarchy)
{
    const struct cgroup_mount *widest = NULL;
    vec_for_each(mount, &mounts->list)
        if (cgroup_mount_can_match(mount) && mount->hierarchy == hierarchy &&
            (!widest || strlen(mount->root) < strlen(widest->root)))
            widest = mount;
    return widest;
}

static char *path_of(const struct cgroup_mounts *mounts, uint32_t hierarchy, uint64_t id,
                     uint32_t tid)
{
    const struct cgroup_mount *widest = widest_mount(mounts, hierarchy);
    char *path = widest ? path_by_handle(widest, id) : NULL;
    return path ?: path_by_thread(widest, hierarchy, id, tid);
}

static bool is_within_container(const char *path)
{
    AUTO_FREE char *copy = alloc_string(path);
    for (char *rest = copy, *name; (name = strsep(&rest, "/"));)
        if (cgroup_is_container(name, ""))
            return true;
    return false;
}

void cgroup_add_name(const struct cgroup_mounts *mounts, struct cgroup_ids ids, uint32_t tid,
                     struct buffer *name)
{
    AUTO_FREE char *v2 = path_of(mounts, 0, ids.v2, tid);
    AUTO_FREE char *v1 =
        ids.v1 > CGROUP_ROOT_ID ? path_of(mounts, ids.v1_hierarchy, ids.v1, tid) : NULL;
    /* On a host with both versions, older runtimes make groups in version 1 alone. */
    bool prefers_v1 = ids.v2 == CGROUP_ROOT_ID
                          ? ids.v1 > CGROUP_ROOT_ID
                          : v1 && is_within_container(v1) && !(v2 && is_within_container(v2));
    const char *path = prefers_v1 ? v1 : v2;
    uint64_t id = prefers_v1 ? ids.v1 : ids.v2;
    if (id == CGROUP_ROOT_ID)
        buffer_add_text(name, "/");
    else if (path)
        buffer_add_text(name, path);
    else
        buffer_printf(name, "[cgroup %" PRIu64 "]", id);
}

static char *current_path(const struct cgroup_mounts *mounts, uint32_t hierarchy, uint32_t tid)
{
    const struct cgroup_mount *mount = widest_mount(mounts, hierarchy);
    AUTO_FREE char *spelt = cgroup_of_thread(tid, hierarchy);
    return spelt && mount ? cgroup_host_path(mount, spelt) : take_pointer(spelt);
}

void cgroup_add_name_of_thread(const struct cgroup_mounts *mounts, uint32_t v1_hierarchy,
                               uint32_t tid, struct buffer *name)
{
    AUTO_FREE char *v2 = current_path(mounts, 0, tid);
    AUTO_FREE char *v1 = v1_hierarchy ? current_path(mounts, v1_hierarchy, tid) : NULL;
    bool prefers_v1 = v1 && (!v2 || strcmp(v2, "/") == 0 ||
                             (is_within_container(v1) && !is_within_container(v2)));
    buffer_add_text(name, prefers_v1 ? v1 : v2 ?: "[unknown]");
}
