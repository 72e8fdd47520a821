/* Reads where the cgroup hierarchies are mounted. */
#include "process/cgroup.h"

#include "base/alloc.h"
#include "base/scope.h"
#include "process/procfs.h"

#define INIT_ROOT "/proc/1/root"

/* mountinfo spells a space, a tab, a newline and a backslash in octal. */
static char *unescape(const char *field)
{
    char *text = alloc_string(field), *out = text;
    for (const char *in = field; *in; in++) {
        if (in[0] == '\\' && strspn(in + 1, "01234567") >= 3) {
            *out++ = (char)((in[1] - '0') << 6 | (in[2] - '0') << 3 | (in[3] - '0'));
            in += 3;
        } else {
            *out++ = *in;
        }
    }
    *out = '\0';
    return text;
}

static bool has_option(const char *options, const char *name)
{
    AUTO_FREE char *listed = alloc_printf(",%s,", options), *wanted = alloc_printf(",%s,", name);
    return strstr(listed, wanted);
}

/* Matches a mount's options against our own "NUMBER:CONTROLLERS:PATH" lines. */
static uint32_t v1_hierarchy(const char *options)
{
    AUTO(buffer_free) struct buffer own = { 0 };
    procfs_read((uint32_t)getpid(), "cgroup", &own);
    char *rest = buffer_text(&own);
    for (char *line; (line = strsep(&rest, "\n"));) {
        char *controllers;
        uint32_t number = (uint32_t)strtoul(line, &controllers, 10);
        if (!number || *controllers++ != ':')
            continue;
        AUTO_FREE char *first = alloc_printf("%.*s", (int)strcspn(controllers, ",:"), controllers);
        if (!strchr(first, '=') && has_option(options, first))
            return number;
    }
    return 0;
}

/* "ID PARENT DEVICE ROOT PATH OPTIONS [TAGS] - TYPE SOURCE OPTIONS" */
static void add_mount(struct cgroup_mounts *mounts, const char *root_dir, char *line)
{
    char *type = strstr(line, " - cgroup");
    char *fields[5];
    if (!type)
        return;
    const char *options = strrchr(type, ' ') + 1;
    struct cgroup_mount mount = { .is_v2 = type[strlen(" - cgroup")] == '2' };
    for (size_t i = 0; i < ARRAY_LEN(fields); i++)
        if (!(fields[i] = strsep(&line, " ")))
            return;
    mount.root = unescape(fields[3]);
    AUTO_FREE char *own_path = unescape(fields[4]);
    mount.path = alloc_printf("%s%s", root_dir, own_path);
    mount.own_path = mount.path + strlen(root_dir);
    mount.hierarchy = mount.is_v2 ? 0 : v1_hierarchy(options);
    mount.has_pids = !mount.is_v2 && has_option(options, "pids");
    mount.has_cpu = !mount.is_v2 && has_option(options, "cpu");
    /* Each version keeps its order. */
    vec_push(&mounts->list, mount);
    for (struct cgroup_mount *at = &mounts->list.items[mounts->list.len - 1];
         mount.is_v2 && at > mounts->list.items && !at[-1].is_v2; at--) {
        at[0] = at[-1];
        at[-1] = mount;
    }
}

static void add_mounts_of(struct cgroup_mounts *mounts, uint32_t pid, const char *root_dir)
{
    AUTO(buffer_free) struct buffer table = { 0 };
    procfs_read(pid, "mountinfo", &table);
    char *rest = buffer_text(&table);
    for (char *line; (line = strsep(&rest, "\n"));)
        add_mount(mounts, root_dir, line);
}

void cgroup_mounts_read(struct cgroup_mounts *mounts)
{
    add_mounts_of(mounts, (uint32_t)getpid(), "");
    bool sees_only_part = mounts->list.len > 0;
    vec_for_each(mount, &mounts->list)
        sees_only_part &= !cgroup_mount_can_match(mount) || !cgroup_mount_is_whole(mount);
    /* A container that shares the host's PIDs reaches the host's mounts through init. */
    if (sees_only_part && access(INIT_ROOT, X_OK) == 0)
        add_mounts_of(mounts, 1, INIT_ROOT);
    cgroup_mounts_use_host_paths(mounts);
}

uint32_t cgroup_mounts_v1_hierarchy(const struct cgroup_mounts *mounts)
{
    /* systemd too gives every unit a group there. */
    vec_for_each(mount, &mounts->list)
        if (mount->has_pids)
            return mount->hierarchy;
    vec_for_each(mount, &mounts->list)
        if (mount->has_cpu)
            return mount->hierarchy;
    return 0;
}

void cgroup_mounts_free(struct cgroup_mounts *mounts)
{
    vec_for_each(mount, &mounts->list) {
        free(mount->path);
        free(mount->root);
        free(mount->namespace_root);
    }
    vec_free(&mounts->list);
}
