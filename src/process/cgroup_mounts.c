/* Reads where the cgroup hierarchies are mounted. */
#include "process/cgroup.h"

#include "base/alloc.h"
#include "base/scope.h"
#include "process/procfs.h"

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

/* Matches a mount's options against our own "NUMBER:CONTROLLERS:PATH" lines. */
static uint32_t v1_hierarchy(const char *options)
{
    AUTO(buffer_free) struct buffer own = { 0 };
    AUTO_FREE char *listed = alloc_printf(",%s,", options);
    procfs_read((uint32_t)getpid(), "cgroup", &own);
    char *rest = buffer_text(&own);
    for (char *line; (line = strsep(&rest, "\n"));) {
        char *controllers;
        uint32_t number = (uint32_t)strtoul(line, &controllers, 10);
        if (!number || *controllers++ != ':')
            continue;
        AUTO_FREE char *first =
            alloc_printf(",%.*s,", (int)strcspn(controllers, ",:"), controllers);
        if (!strchr(first, '=') && strstr(listed, first))
            return number;
    }
    return 0;
}

/* "ID PARENT DEVICE ROOT PATH OPTIONS [TAGS] - TYPE SOURCE OPTIONS" */
static void add_mount(struct cgroup_mounts *mounts, char *line)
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
    mount.path = unescape(fields[4]);
    mount.hierarchy = mount.is_v2 ? 0 : v1_hierarchy(options);
    vec_push(&mounts->list, mount);
    if (mount.is_v2 && !mounts->list.items[0].is_v2) {
        mounts->list.items[mounts->list.len - 1] = mounts->list.items[0];
        mounts->list.items[0] = mount;
    }
}

void cgroup_mounts_read(struct cgroup_mounts *mounts)
{
    AUTO(buffer_free) struct buffer table = { 0 };
    procfs_read((uint32_t)getpid(), "mountinfo", &table);
    char *rest = buffer_text(&table);
    for (char *line; (line = strsep(&rest, "\n"));)
        add_mount(mounts, line);
}

void cgroup_mounts_free(struct cgroup_mounts *mounts)
{
    vec_for_each(mount, &mounts->list) {
        free(mount->path);
        free(mount->root);
    }
    vec_free(&mounts->list);
}
