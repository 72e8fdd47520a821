/* Opens files as a target would: inside its root folder, and with its user's rights. */
#include "binary/root.h"

#include <fcntl.h>
#include <limits.h>
#include <linux/capability.h>
#include <linux/magic.h>
#include <linux/openat2.h>
#include <sys/queue.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/vfs.h>

#include "base/alloc.h"
#include "base/buffer.h"
#include "base/identity.h"
#include "base/scope.h"
#include "base/text.h"

enum {
    MAX_STATUS_BYTES = 1 << 20, /* room for the kernel's limit of 65,536 groups */
    MAX_RESOLVE_TRIES = 8,
};

struct root {
    LIST_ENTRY(root) link;
    unsigned refs;
    int dir_fd;
    int namespace_fd; /* keeps the mounts below the root after its last process has gone */
    uint64_t mount_id, inode;
    struct identity user;
    bool reads_everything; /* no file mode stands in its way, beyond those that stand in ours */
};

static LIST_HEAD(, root) roots;

static const char *status_field(const char *status, const char *label)
{
    const char *line = strstr(status, label);
    return line ? line + strlen(label) : NULL;
}

/* The last of the real, effective, saved and file-system ids. */
static uint32_t file_system_id(const char *ids)
{
    char *rest = (char *)ids;
    unsigned long id = 0;
    for (int i = 0; i < 4; i++)
        id = strtoul(rest, &rest, 10);
    return (uint32_t)id;
}

static bool read_user(int proc_fd, struct root *root)
{
    AUTO(buffer_free) struct buffer status = { 0 };
    if (buffer_add_file(&status, proc_fd, "status", MAX_STATUS_BYTES) < 0)
        return false;
    const char *text = buffer_text(&status);
    const char *uids = status_field(text, "\nUid:"), *gids = status_field(text, "\nGid:");
    const char *groups = status_field(text, "\nGroups:"), *caps = status_field(text, "\nCapEff:");
    if (!uids || !gids || !groups || !caps)
        return false;

    root->user.uid = file_system_id(uids);
    root->user.gid = file_system_id(gids);
    for (char *end;; groups = end) {
        gid_t group = (gid_t)strtoul(groups, &end, 10);
        if (end == groups)
            break;
        vec_push(&root->user.groups, group);
    }
    uint64_t overriding = CAP_TO_MASK(CAP_DAC_OVERRIDE) | CAP_TO_MASK(CAP_DAC_READ_SEARCH);
    root->reads_everything = root->user.uid == 0 && (strtoull(caps, NULL, 16) & overriding);
    return true;
}

static bool is_same_root(const struct root *a, const struct root *b)
{
    size_t group_count = a->user.groups.len;
    return a->mount_id == b->mount_id && a->inode == b->inode &&
           a->reads_everything == b->reads_everything && a->user.uid == b->user.uid &&
           a->user.gid == b->user.gid && group_count == b->user.groups.len &&
           (!group_count ||
            memcmp(a->user.groups.items, b->user.groups.items, group_count * sizeof(gid_t)) == 0);
}

/* `wanted` has its user. The result is an equal root that is open already, or a copy. */
static struct root *share_root(struct root *wanted, int proc_fd, const char *path)
{
    AUTO_CLOSE int dir_fd = openat(proc_fd, path, O_PATH | O_DIRECTORY | O_CLOEXEC);
    struct statx status;
    if (dir_fd < 0 || statx(dir_fd, "", AT_EMPTY_PATH | AT_STATX_DONT_SYNC,
                            STATX_INO | STATX_MNT_ID, &status) < 0)
        return NULL;
    wanted->mount_id = status.stx_mnt_id;
    wanted->inode = status.stx_ino;
    for (struct root *known = LIST_FIRST(&roots); known; known = LIST_NEXT(known, link))
        if (is_same_root(known, wanted))
            return root_ref(known);

    struct root *root = alloc_copy(wanted, sizeof(*wanted));
    wanted->user = (struct identity){ 0 };
    root->refs = 1;
    root->dir_fd = take_fd(&dir_fd);
    root->namespace_fd = proc_fd == AT_FDCWD ? -1 : openat(proc_fd, "ns/mnt", O_RDONLY | O_CLOEXEC);
    LIST_INSERT_HEAD(&roots, root, link);
    return root;
}

struct root *root_of_process(pid_t pid)
{
    char path[32];
    snprintf(path, sizeof(path), "/proc/%d", pid);
    /* One descriptor for both reads, so that a reused PID cannot pair a root with another user. */
    AUTO_CLOSE int proc_fd = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
    struct root wanted = { 0 }, *root = NULL;
    if (proc_fd >= 0 && read_user(proc_fd, &wanted))
        root = share_root(&wanted, proc_fd, "root");
    identity_free(&wanted.user);
    return root;
}

struct root *root_of_self(void)
{
    struct root wanted = { .user = { geteuid(), getegid() }, .reads_everything = true };
    return share_root(&wanted, AT_FDCWD, "/");
}

struct root *root_ref(struct root *root)
{
    if (root)
        root->refs++;
    return root;
}

void root_unref(struct root *root)
{
    if (!root || --root->refs)
        return;
    LIST_REMOVE(root, link);
    scope_close(&root->dir_fd);
    scope_close(&root->namespace_fd);
    identity_free(&root->user);
    free(root);
}

uid_t root_user(const struct root *root)
{
    return root->user.uid;
}

/* Finds a file without opening it: to open a device or a FIFO can act on it, or block. */
static int locate(const struct root *root, const char *path, int flags)
{
    struct open_how how = {
        .flags = O_PATH | O_CLOEXEC | flags,
        .resolve = RESOLVE_IN_ROOT | RESOLVE_NO_MAGICLINKS,
    };
    int fd = -1;
    /* A rename anywhere on the machine makes the kernel doubt a "..". */
    for (int tries = 0; tries < MAX_RESOLVE_TRIES; tries++) {
        fd = (int)syscall(SYS_openat2, root->dir_fd, path, &how, sizeof(how));
        if (fd >= 0 || errno != EAGAIN)
            break;
    }
    return fd;
}

/* The kernel's own file systems have "regular" files whose reading blocks or consumes. */
static bool is_stored_file(int fd)
{
    static const unsigned long kernel_types[] = {
        PROC_SUPER_MAGIC,   SYSFS_MAGIC,  DEBUGFS_MAGIC,       TRACEFS_MAGIC, SECURITYFS_MAGIC,
        CGROUP_SUPER_MAGIC, BPF_FS_MAGIC, CGROUP2_SUPER_MAGIC, NSFS_MAGIC,    EFIVARFS_MAGIC,
    };
    struct stat status;
    struct statfs file_system;
    if (fstat(fd, &status) < 0 || !S_ISREG(status.st_mode) || fstatfs(fd, &file_system) < 0)
        return false;
    for (size_t i = 0; i < ARRAY_LEN(kernel_types); i++)
        if ((unsigned long)file_system.f_type == kernel_types[i])
            return false;
    return true;
}

/* `wanted` is S_IROTH or S_IXOTH. */
static bool mode_allows(const struct identity *user, int fd, mode_t wanted)
{
    struct stat status;
    if (fd < 0 || fstat(fd, &status) < 0)
        return false;
    if (status.st_uid == user->uid)
        return status.st_mode & (wanted << 6);
    bool in_group = status.st_gid == user->gid;
    vec_for_each(group, &user->groups)
        in_group |= status.st_gid == *group;
    return status.st_mode & (in_group ? wanted << 3 : wanted);
}

static bool read_fd_path(int fd, char path[PATH_MAX])
{
    AUTO_FREE char *link = alloc_printf("/proc/self/fd/%d", fd);
    ssize_t length = readlink(link, path, PATH_MAX);
    if (length <= 0 || length == PATH_MAX)
        return false;
    path[length] = '\0';
    return true;
}

/* Checks by hand the file, and each folder between the root and where the file really lies. */
static bool modes_allow_reading(const struct root *root, int fd)
{
    char root_path[PATH_MAX], file_path[PATH_MAX];
    if (!mode_allows(&root->user, fd, S_IROTH) || !read_fd_path(root->dir_fd, root_path) ||
        !read_fd_path(fd, file_path) || !text_starts_with(file_path, root_path))
        return false;
    char *inside = file_path + strlen(root_path);
    for (char *slash; (slash = strrchr(inside, '/')) && slash > inside;) {
        *slash = '\0';
        AUTO_CLOSE int dir_fd = locate(root, inside, O_DIRECTORY);
        if (!mode_allows(&root->user, dir_fd, S_IXOTH))
            return false;
    }
    return mode_allows(&root->user, root->dir_fd, S_IXOTH);
}

static int open_stored_file(const struct root *root, const char *path, int flags)
{
    AUTO(identity_leave) struct identity_scope scope = { 0 };
    /* Only a change from root to another user takes our own overriding rights away. */
    bool kernel_checks = root->reads_everything || (geteuid() == 0 && root->user.uid != 0 &&
                                                    identity_enter(&root->user, &scope) == 0);
    AUTO_CLOSE int located = locate(root, path, flags);
    if (located < 0)
        return -1;
    if (!is_stored_file(located)) {
        errno = EINVAL;
        return -1;
    }
    if (!kernel_checks && !modes_allow_reading(root, located)) {
        errno = EACCES;
        return -1;
    }
    char link[32];
    snprintf(link, sizeof(link), "/proc/self/fd/%d", located);
    /* O_NONBLOCK, or the holder of a lease could make us wait. */
    return open(link, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
}

int root_open(const struct root *root, const char *path)
{
    return open_stored_file(root, path, 0);
}

int root_open_no_link(const struct root *root, const char *path)
{
    return open_stored_file(root, path, O_NOFOLLOW);
}
