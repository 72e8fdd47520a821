/* Looks through the cgroup file systems. A group's id is its folder's inode number. */
#include "process/cgroup.h"

#include <ctype.h>
#include <fcntl.h>
#include <sys/stat.h>

#include "base/alloc.h"
#include "base/scope.h"
#include "base/text.h"
#include "process/procfs.h"

enum {
    MAX_DEPTH = 48,
    CONTAINER_ID_LENGTH = 64,
};

bool cgroup_is_child(const struct dirent *entry)
{
    return entry->d_type == DT_DIR && strcmp(entry->d_name, ".") != 0 &&
           strcmp(entry->d_name, "..") != 0;
}

/* Returns whether to look below the group too. */
typedef bool group_visitor(void *context, const char *path);

static void visit_groups(const char *path, int depth, group_visitor *visit, void *context)
{
    if (!visit(context, path) || depth == MAX_DEPTH)
        return;
    AUTO_CLOSEDIR DIR *dir = opendir(path);
    for (const struct dirent *entry; dir && (entry = readdir(dir));) {
        if (!cgroup_is_child(entry))
            continue;
        AUTO_FREE char *below = alloc_printf("%s/%s", path, entry->d_name);
        visit_groups(below, depth + 1, visit, context);
    }
}

/* The mount that a folder lies in, or NULL. */
static const struct cgroup_mount *mount_of(const struct cgroup_mounts *mounts, const char *path,
                                           struct stat *status)
{
    struct stat top;
    if (stat(path, status) < 0 || !S_ISDIR(status->st_mode))
        return NULL;
    vec_for_each(mount, &mounts->list)
        if (stat(mount->path, &top) == 0 && top.st_dev == status->st_dev)
            return mount;
    return NULL;
}

static int use_folder(const struct cgroup_mounts *mounts, const char *path, struct cgroup *cgroup,
                      struct error *err)
{
    struct stat status;
    const struct cgroup_mount *mount = mount_of(mounts, path, &status);
    if (!mount)
        return error_set(err, "there is no cgroup %s; 'cat /proc/PID/cgroup' shows a process's",
                         path);
    if (!cgroup_mount_can_match(mount))
        return error_set(
            err,
            "%s is in a cgroup v1 hierarchy with no controller, which cannot be matched; give the "
            "group's v2 path, from the '0::' line of /proc/PID/cgroup",
            path);
    *cgroup = (struct cgroup){ alloc_string(path), status.st_ino, mount->hierarchy };
    return 0;
}

char *cgroup_folder_within(const struct cgroup_mount *mount, const char *path)
{
    size_t skipped = strcmp(mount->root, "/") == 0 ? 0 : strlen(mount->root);
    if (skipped &&
        (!text_starts_with(path, mount->root) || (path[skipped] && path[skipped] != '/')))
        return NULL;
    AUTO_FREE char *folder =
        alloc_printf("%s/%s", mount->path, path + skipped + (path[skipped] == '/'));
    struct stat status, top;
    bool inside = stat(folder, &status) == 0 && stat(mount->path, &top) == 0 &&
                  status.st_dev == top.st_dev && S_ISDIR(status.st_mode);
    return inside ? take_pointer(folder) : NULL;
}

static bool steps_up(const char *path)
{
    return strstr(path, "/../") || text_ends_with(path, "/..") || text_starts_with(path, "..");
}

/* Only a namespace makes /proc spell a path with "..", and then only at its start. */
static bool is_well_spelt(const struct cgroup_mounts *mounts, const char *path)
{
    size_t depth = 0;
    for (; text_starts_with(path, "/../") || strcmp(path, "/..") == 0; depth++)
        path += strlen("/..");
    if (steps_up(path) || !depth)
        return *path && !steps_up(path);
    vec_for_each(mount, &mounts->list) {
        size_t levels = 0;
        for (const char *at = mount->namespace_root ?: ""; *at; at++)
            levels += *at == '/';
        if (levels >= depth)
            return true;
    }
    return false;
}

/* In a container with a mount of its own, "/" means the container, as it does to other programs. */
static char *find_folder(const struct cgroup_mount *mount, const char *spelt)
{
    char *folder = steps_up(spelt) || !cgroup_mount_is_whole(mount)
                       ? NULL
                       : cgroup_folder_within(mount, spelt);
    if (folder)
        return folder;
    AUTO_FREE char *path = cgroup_host_path(mount, spelt);
    folder = steps_up(path) ? NULL : cgroup_folder_within(mount, path);
    return folder || steps_up(spelt) ? folder : cgroup_folder_within(mount, spelt);
}

int cgroup_find_path(const struct cgroup_mounts *mounts, const char *path, struct cgroup *cgroup,
                     struct error *err)
{
    if (!mounts->list.len)
        return error_set(err, "no cgroup file system is mounted; mount one with 'mount -t cgroup2 "
                              "none /sys/fs/cgroup'");
    struct stat status;
    if (path[0] == '/' && mount_of(mounts, path, &status))
        return use_folder(mounts, path, cgroup, err);

    /* A whole line of /proc/PID/cgroup names its hierarchy. */
    char *end;
    unsigned long hierarchy = strtoul(path, &end, 10);
    const char *colon = end != path && *end == ':' ? strchr(end + 1, ':') : NULL;
    const char *spelt = colon ? colon + 1 : path;
    if (text_starts_with(spelt, "/..") && !mounts->list.items[0].namespace_root)
        return error_set(err,
                         "'%s' lies outside hotwalk's cgroup namespace; mount the host's "
                         "/sys/fs/cgroup, and give the host's path",
                         path);
    if (!is_well_spelt(mounts, spelt))
        return error_set(
            err, "'%s' is not a cgroup's path; give it without '..', as /proc/PID/cgroup spells it",
            path);
    vec_for_each(mount, &mounts->list) {
        if (!cgroup_mount_can_match(mount) || (colon && mount->hierarchy != hierarchy))
            continue;
        AUTO_FREE char *folder = find_folder(mount, spelt);
        if (folder)
            return use_folder(mounts, folder, cgroup, err);
    }
    return error_set(err, "there is no cgroup %s; 'cat /proc/PID/cgroup' shows a process's", path);
}

struct search {
    const char *wanted;
    bool (*matches)(const char *name, const char *wanted);
    VEC(char *) found;
};

static bool collect_match(void *context, const char *path)
{
    struct search *search = context;
    if (!search->matches(text_basename(path), search->wanted))
        return true;
    vec_push(&search->found, alloc_string(path));
    return false;
}

static void search_free(struct search *search)
{
    vec_for_each(path, &search->found)
        free(*path);
    vec_free(&search->found);
}

static void search_mounts(const struct cgroup_mounts *mounts, struct search *search)
{
    vec_for_each(mount, &mounts->list)
        if (cgroup_mount_can_match(mount) && !search->found.len)
            visit_groups(mount->path, 0, collect_match, search);
}

static bool is_unit(const char *name, const char *unit)
{
    if (!text_starts_with(name, unit))
        return false;
    return strcmp(name + strlen(unit), ".service") == 0 ||
           (!name[strlen(unit)] && strchr(unit, '.'));
}

int cgroup_find_unit(const struct cgroup_mounts *mounts, const char *unit, struct cgroup *cgroup,
                     struct error *err)
{
    AUTO(search_free) struct search search = { .wanted = unit, .matches = is_unit };
    search_mounts(mounts, &search);
    if (!search.found.len)
        return error_set(
            err, "no unit '%s' is running; 'systemctl list-units' shows those that are", unit);
    /* As in systemctl, the name means the system's unit, not a user's or a container's. */
    vec_for_each(mount, &mounts->list) {
        AUTO_FREE char *system = alloc_printf("%s/system.slice/", mount->path);
        vec_for_each(path, &search.found)
            if (text_starts_with(*path, system) && !strstr(*path + strlen(system), ".scope/"))
                return use_folder(mounts, *path, cgroup, err);
    }
    if (search.found.len > 1)
        return error_set(err, "both %s and %s are called '%s'; choose one with --cgroup",
                         search.found.items[0], search.found.items[1], unit);
    return use_folder(mounts, search.found.items[0], cgroup, err);
}

/* The id stands alone under the cgroupfs driver, and after the runtime's name under systemd's. */
bool cgroup_is_container(const char *name, const char *id_prefix)
{
    static const char *const prefixes[] = { "",         "docker-", "cri-containerd-", "containerd-",
                                            "nerdctl-", "crio-",   "libpod-" };
    const char *colon = strrchr(name, ':');
    if (colon)
        name = colon + 1;
    for (size_t i = 0; i < ARRAY_LEN(prefixes); i++) {
        if (!text_starts_with(name, prefixes[i]))
            continue;
        const char *id = name + strlen(prefixes[i]);
        if (strspn(id, "0123456789abcdef") == CONTAINER_ID_LENGTH &&
            text_starts_with(id, id_prefix))
            return !id[CONTAINER_ID_LENGTH] || strcmp(id + CONTAINER_ID_LENGTH, ".scope") == 0;
    }
    return false;
}

int cgroup_find_container(const struct cgroup_mounts *mounts, const char *id_prefix,
                          struct cgroup *cgroup, struct error *err)
{
    /* Kubernetes shows ids as "containerd://ID". */
    const char *scheme_end = strstr(id_prefix, "://");
    AUTO(search_free)
    struct search search = { .wanted = scheme_end ? scheme_end + 3 : id_prefix,
                             .matches = cgroup_is_container };
    if (*search.wanted)
        search_mounts(mounts, &search);
    if (!search.found.len)
        return error_set(err,
                         "no running container has an id that starts with '%s'; give its id, not "
                         "its name, as 'docker ps', 'podman ps' or 'crictl ps' shows it",
                         id_prefix);
    if (search.found.len > 1)
        return error_set(err,
                         "%zu containers have an id that starts with '%s'; give more of the id",
                         search.found.len, id_prefix);
    return use_folder(mounts, search.found.items[0], cgroup, err);
}

void cgroup_free(struct cgroup *cgroup)
{
    free(take_pointer(cgroup->path));
}

bool cgroup_exists(const struct cgroup *cgroup)
{
    struct stat status;
    return stat(cgroup->path, &status) == 0 && status.st_ino == cgroup->id;
}

void cgroup_list_members(const char *folder, vec_u32 *pids)
{
    AUTO_FREE char *file = alloc_printf("%s/cgroup.procs", folder);
    AUTO(buffer_free) struct buffer list = { 0 };
    buffer_add_file(&list, AT_FDCWD, file, 64 << 20);
    /* A process outside our PID namespace is listed as 0. */
    for (char *next = buffer_text(&list); isdigit((unsigned char)*next); next += *next == '\n') {
        uint32_t pid = (uint32_t)strtoul(next, &next, 10);
        if (pid)
            vec_push(pids, pid);
    }
}

static bool collect_processes(void *pids, const char *path)
{
    cgroup_list_members(path, pids);
    return true;
}

void cgroup_list_processes(const struct cgroup *cgroup, vec_u32 *pids)
{
    visit_groups(cgroup->path, 0, collect_processes, pids);
}
