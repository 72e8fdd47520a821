/* Writes into an unnamed file beside the destination, and gives it its name once it is whole. */
#include "base/outfile.h"

#include <fcntl.h>
#include <limits.h>
#include <linux/magic.h>
#include <poll.h>
#include <signal.h>
#include <sys/fsuid.h>
#include <sys/stat.h>
#include <sys/vfs.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/hash.h"
#include "base/identity.h"
#include "base/number.h"
#include "base/text.h"

enum {
    MAX_LINKS = 40,
    NEW_FILE_MODE = 0666,
    STALL_MS = 1000,
};

struct outfile {
    char *path;
    const struct identity *identity; /* whose rights apply; NULL for the process's own */
    int stream_fd;                   /* for what is written in place, or -1 */
    bool is_stdout;

    int dir_fd;
    char name[NAME_MAX + 1];
    const char *earlier_name;
    int draft_fd;
    char draft_name[32]; /* empty while the draft has no name */
};

static int fail_with(int errno_value)
{
    errno = errno_value;
    return -1;
}

static void replace_fd(int *fd, int new_fd)
{
    scope_close(fd);
    *fd = new_fd;
}

static uid_t acting_uid(void)
{
    return (uid_t)setfsuid((uid_t)-1);
}

static bool is_same_file(int fd, const struct stat *other)
{
    struct stat status;
    return fstat(fd, &status) == 0 && status.st_dev == other->st_dev &&
           status.st_ino == other->st_ino;
}

static bool is_null_device(const struct stat *status)
{
    struct stat null;
    return S_ISCHR(status->st_mode) && stat("/dev/null", &null) == 0 &&
           null.st_rdev == status->st_rdev;
}

/* The descriptor that a path names, or -1. Opening it anew would lose its position, or fail. */
static int named_descriptor(const char *path)
{
    if (strcmp(path, "-") == 0 || strcmp(path, "/dev/stdout") == 0)
        return STDOUT_FILENO;
    if (strcmp(path, "/dev/stderr") == 0)
        return STDERR_FILENO;
    struct error ignored;
    uint64_t fd;
    if ((text_starts_with(path, "/dev/fd/") || text_starts_with(path, "/proc/self/fd/")) &&
        number_parse_whole(text_basename(path), 0, INT_MAX, &fd, &ignored) == 0)
        return (int)fd;
    return -1;
}

static int use_descriptor(struct outfile *file, int fd)
{
    /* One that closes on exec was not inherited: it is one of hotwalk's own. */
    if (fcntl(fd, F_GETFD) != 0 || (fcntl(fd, F_GETFL) & O_ACCMODE) == O_RDONLY)
        return fail_with(EBADF);
    file->is_stdout = fd == STDOUT_FILENO;
    file->stream_fd = fcntl(fd, F_DUPFD_CLOEXEC, 0);
    return file->stream_fd < 0 ? -1 : 0;
}

/* `entry` is NULL for a name that does not exist. */
static bool only_root_controls(const struct stat *dir, const struct stat *entry)
{
    bool is_shared = dir->st_mode & (S_IWGRP | S_IWOTH);
    return dir->st_uid == 0 &&
           (!is_shared || ((dir->st_mode & S_ISVTX) && entry && entry->st_uid == 0));
}

/* The rule of the kernel's fs.protected_symlinks and fs.protected_fifos. */
static bool is_planted(const struct stat *dir, const struct stat *entry)
{
    return (dir->st_mode & S_ISVTX) && (dir->st_mode & S_IWOTH) && entry->st_uid != dir->st_uid &&
           entry->st_uid != acting_uid();
}

static bool is_planted_here(const struct outfile *file, const struct stat *entry)
{
    struct stat dir;
    return fstat(file->dir_fd, &dir) == 0 && is_planted(&dir, entry);
}

/* A link such as /proc/PID/root leads to a place that its text does not name. */
static bool is_in_proc(int fd)
{
    struct statfs status;
    return fstatfs(fd, &status) == 0 && status.f_type == PROC_SUPER_MAGIC;
}

/* Puts the target of the link before the rest of the path. */
static int follow_link(int link_fd, char *path, const char *rest)
{
    char target[PATH_MAX];
    ssize_t length = readlinkat(link_fd, "", target, sizeof(target));
    if (length < 0)
        return -1;
    size_t rest_size = strlen(rest) + 1;
    if ((size_t)length + rest_size > PATH_MAX)
        return fail_with(ENAMETOOLONG);
    memmove(path + length, rest, rest_size);
    memcpy(path, target, (size_t)length);
    return 0;
}

/* Moves the path's next part into the file's name, and returns what follows it. */
static const char *take_component(struct outfile *file, const char *path)
{
    path += strspn(path, "/");
    size_t length = strcspn(path, "/");
    if (!length || length > NAME_MAX) {
        errno = length ? ENAMETOOLONG : EISDIR;
        return NULL;
    }
    memcpy(file->name, path, length);
    file->name[length] = '\0';
    return path + length;
}

/*
 * Finds the folder and the name that the path leads to, one part at a time, so that each is checked
 * and then held. With `borrows_root`, it passes only where no other user could have led it astray.
 */
static int resolve(struct outfile *file, bool borrows_root)
{
    char path[PATH_MAX];
    if (snprintf(path, sizeof(path), "%s", file->path) >= PATH_MAX)
        return fail_with(ENAMETOOLONG);
    replace_fd(&file->dir_fd, open(*path == '/' ? "/" : ".", O_PATH | O_CLOEXEC));
    const char *rest = path;
    for (int links = 0; links < MAX_LINKS;) {
        struct stat dir, entry;
        if (file->dir_fd < 0 || fstat(file->dir_fd, &dir) < 0)
            return -1;
        rest = take_component(file, rest);
        if (!rest)
            return -1;
        AUTO_CLOSE int fd = openat(file->dir_fd, file->name, O_PATH | O_NOFOLLOW | O_CLOEXEC);
        if (fd < 0 ? errno != ENOENT || *rest : fstat(fd, &entry) < 0)
            return -1;
        if (borrows_root && !only_root_controls(&dir, fd < 0 ? NULL : &entry))
            return fail_with(EACCES);
        if (fd < 0 || (!S_ISLNK(entry.st_mode) && !*rest))
            return 0;
        if (!S_ISLNK(entry.st_mode)) {
            replace_fd(&file->dir_fd, take_fd(&fd));
            continue;
        }
        if (*rest && is_in_proc(fd)) {
            replace_fd(&file->dir_fd, openat(file->dir_fd, file->name, O_PATH | O_CLOEXEC));
            continue;
        }
        if (is_planted(&dir, &entry))
            return fail_with(EACCES);
        if (follow_link(fd, path, rest) < 0)
            return -1;
        if (*path == '/')
            replace_fd(&file->dir_fd, open("/", O_PATH | O_CLOEXEC));
        rest = path;
        links++;
    }
    return fail_with(ELOOP);
}

static void choose_draft_name(struct outfile *file)
{
    snprintf(file->draft_name, sizeof(file->draft_name), ".hotwalk-%016llx",
             (unsigned long long)hash_u64((uint64_t)clock_monotonic_ns()));
}

static int create_named_draft(struct outfile *file)
{
    choose_draft_name(file);
    file->draft_fd = openat(file->dir_fd, file->draft_name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC,
                            NEW_FILE_MODE);
    if (file->draft_fd < 0)
        file->draft_name[0] = '\0';
    return file->draft_fd < 0 ? -1 : 0;
}

static void discard_draft(struct outfile *file)
{
    int saved = errno;
    replace_fd(&file->draft_fd, -1);
    if (file->draft_name[0])
        unlinkat(file->dir_fd, file->draft_name, 0);
    file->draft_name[0] = '\0';
    errno = saved;
}

/* An unnamed file can be given a name only through /proc. */
static int open_draft(struct outfile *file)
{
    if (access("/proc/self/fd", F_OK) == 0)
        file->draft_fd = openat(file->dir_fd, ".", O_WRONLY | O_TMPFILE | O_CLOEXEC, NEW_FILE_MODE);
    if (file->draft_fd >= 0)
        return 0;
    /* This only proves the folder. A draft with a name would be litter if hotwalk were killed. */
    int result = create_named_draft(file);
    discard_draft(file);
    return result;
}

static int check_replaceable(const struct outfile *file, const struct stat *old)
{
    struct stat dir;
    uid_t uid = acting_uid();
    if (fstat(file->dir_fd, &dir) < 0)
        return -1;
    bool is_guarded = (dir.st_mode & S_ISVTX) && old->st_uid != uid && dir.st_uid != uid;
    return uid != 0 && (is_guarded || !(old->st_mode & S_IWUSR)) ? fail_with(EACCES) : 0;
}

/* By its whole path, since only the kernel can follow a link to a pipe, such as /proc/1/fd/1. */
static int open_pipe(struct outfile *file, const struct stat *pipe)
{
    if (is_planted_here(file, pipe))
        return fail_with(EACCES);
    AUTO_CLOSE int fd = open(file->path, O_WRONLY | O_APPEND | O_NOCTTY | O_CLOEXEC);
    if (fd < 0 || !is_same_file(fd, pipe))
        return fd < 0 ? -1 : fail_with(EACCES);
    file->stream_fd = take_fd(&fd);
    return 0;
}

static int open_destination(struct outfile *file, bool borrows_root)
{
    AUTO(identity_leave) struct identity_scope scope = { 0 };
    struct stat old;
    if (identity_enter(file->identity, &scope) < 0)
        return -1;
    bool exists = stat(file->path, &old) == 0;
    if (exists && is_same_file(STDOUT_FILENO, &old) && !is_null_device(&old))
        return use_descriptor(file, STDOUT_FILENO);
    bool is_pipe = exists && S_ISFIFO(old.st_mode) && !borrows_root;
    if (resolve(file, borrows_root) < 0 && (!is_pipe || errno == EACCES))
        return -1;
    if (is_pipe)
        return open_pipe(file, &old);
    if (fstatat(file->dir_fd, file->name, &old, AT_SYMLINK_NOFOLLOW) < 0)
        return open_draft(file);
    if (S_ISREG(old.st_mode))
        return check_replaceable(file, &old) < 0 ? -1 : open_draft(file);
    /* A disk is never the place for a profile. */
    if (S_ISBLK(old.st_mode) || is_planted_here(file, &old))
        return fail_with(EACCES);
    file->stream_fd =
        openat(file->dir_fd, file->name, O_WRONLY | O_NOCTTY | O_NOFOLLOW | O_CLOEXEC);
    return file->stream_fd < 0 ? -1 : 0;
}

static const char *remedy_for(int errno_value)
{
    switch (errno_value) {
    case ENOENT:
        return "create the folder first";
    case EISDIR:
        return "give the name of a file";
    case ENOSPC:
    case EDQUOT:
        return "free some space, or choose another disk";
    case EINTR:
        return "its reader had stopped reading";
    case EFBIG:
        return "raise the limit on file size (ulimit -f)";
    case EACCES:
        return identity_of_invoker() ? "choose a place where the user who ran sudo may write"
                                     : "choose a place where you may write";
    default:
        return "choose another place";
    }
}

static int explain(const struct outfile *file, struct error *err)
{
    error_format_errno(err, "cannot write %.600s",
                       file->is_stdout ? "to standard output" : file->path);
    return error_remedy(err, "%s", remedy_for(err->errno_value));
}

struct outfile *outfile_open(const char *path, struct error *err)
{
    AUTO(outfile_freep) struct outfile *file = alloc_one(struct outfile);
    file->path = alloc_string(path);
    file->stream_fd = file->dir_fd = file->draft_fd = -1;
    file->identity = identity_of_invoker();

    int fd = named_descriptor(path);
    int result = fd >= 0 ? use_descriptor(file, fd) : open_destination(file, false);
    if (result < 0 && errno == EACCES && file->identity) {
        file->identity = NULL;
        result = open_destination(file, true);
    }
    if (result < 0) {
        explain(file, err);
        return NULL;
    }
    return take_pointer(file);
}

bool outfile_is_stdout(const struct outfile *file)
{
    return file->is_stdout;
}

bool outfile_is_stream(const struct outfile *file)
{
    return file->stream_fd >= 0;
}

bool outfile_is_terminal(const struct outfile *file)
{
    return file->stream_fd >= 0 && isatty(file->stream_fd);
}

bool outfile_collides(const struct outfile *a, const struct outfile *b)
{
    struct stat status;
    if (a->stream_fd >= 0 || b->stream_fd >= 0)
        return fstat(a->stream_fd, &status) == 0 && is_same_file(b->stream_fd, &status) &&
               !is_null_device(&status) &&
               !(outfile_is_terminal(a) && a->is_stdout != b->is_stdout);
    return strcmp(a->name, b->name) == 0 && fstat(a->dir_fd, &status) == 0 &&
           is_same_file(b->dir_fd, &status);
}

void outfile_keep_earlier(struct outfile *file, const char *name)
{
    file->earlier_name = name;
}

/* A recording holds back Ctrl-C, which has to work all the same when a reader has stalled. */
static int wait_for_reader(int fd)
{
    sigset_t pending;
    while (poll(&(struct pollfd){ .fd = fd, .events = POLLOUT }, 1, STALL_MS) == 0)
        if (sigpending(&pending) == 0 &&
            (sigismember(&pending, SIGINT) || sigismember(&pending, SIGTERM)))
            return fail_with(EINTR);
    return 0;
}

static int write_until_done(int fd, const char *bytes, size_t size)
{
    bool has_reader = lseek(fd, 0, SEEK_CUR) < 0;
    while (size) {
        if (has_reader && wait_for_reader(fd) < 0)
            return -1;
        ssize_t written = write(fd, bytes, has_reader && size > PIPE_BUF ? PIPE_BUF : size);
        if (written >= 0) {
            bytes += written;
            size -= (size_t)written;
        } else if (errno != EINTR && errno != EAGAIN) {
            return -1;
        }
    }
    return 0;
}

/* A closed pipe and the limit on file size give errors here, in place of their fatal signals. */
static int write_all(int fd, const void *bytes, size_t size)
{
    sigset_t fatal, before;
    sigemptyset(&fatal);
    sigaddset(&fatal, SIGPIPE);
    sigaddset(&fatal, SIGXFSZ);
    pthread_sigmask(SIG_BLOCK, &fatal, &before);
    int result = write_until_done(fd, bytes, size), saved = errno;
    while (sigtimedwait(&fatal, NULL, &(struct timespec){ 0 }) > 0)
        continue;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    errno = saved;
    return result;
}

/* Some file systems have no owners or modes, and the profile matters more than either. */
static void set_owner_and_mode(const struct outfile *file, const struct stat *old)
{
    const struct identity *invoker = identity_of_invoker();
    if (old)
        fchmod(file->draft_fd, old->st_mode & ACCESSPERMS);
    if (old && !file->identity)
        (void)!fchown(file->draft_fd, old->st_uid, old->st_gid);
    else if (invoker && !file->identity)
        (void)!fchown(file->draft_fd, invoker->uid, invoker->gid);
}

static int link_draft(const struct outfile *file, const char *name)
{
    char source[32];
    snprintf(source, sizeof(source), "/proc/self/fd/%d", file->draft_fd);
    return linkat(AT_FDCWD, source, file->dir_fd, name, AT_SYMLINK_FOLLOW);
}

static int publish_draft(struct outfile *file)
{
    if (!file->draft_name[0]) {
        if (link_draft(file, file->name) == 0)
            return 0;
        choose_draft_name(file);
        if (link_draft(file, file->draft_name) < 0)
            return -1;
    }
    if (renameat(file->dir_fd, file->draft_name, file->dir_fd, file->name) < 0)
        return -1;
    file->draft_name[0] = '\0';
    return 0;
}

static int replace_file(struct outfile *file, const void *bytes, size_t size)
{
    struct stat old;
    bool exists =
        fstatat(file->dir_fd, file->name, &old, AT_SYMLINK_NOFOLLOW) == 0 && S_ISREG(old.st_mode);
    if (file->draft_fd < 0 && create_named_draft(file) < 0)
        return -1;
    set_owner_and_mode(file, exists && !is_planted_here(file, &old) ? &old : NULL);
    if (write_all(file->draft_fd, bytes, size) < 0)
        return -1;
    /* Waiting for the disk is worth it only where a late error could cost the old file. */
    if (exists && fdatasync(file->draft_fd) < 0 && errno != EINVAL)
        return -1;
    if (exists && file->earlier_name &&
        renameat(file->dir_fd, file->name, file->dir_fd, file->earlier_name) < 0)
        return -1;
    if (publish_draft(file) == 0)
        return 0;
    if (errno != EBUSY)
        return -1;
    /* The file is a mount point, as one given to a container is, and cannot be replaced. */
    AUTO_CLOSE int fd =
        openat(file->dir_fd, file->name, O_WRONLY | O_TRUNC | O_NOFOLLOW | O_CLOEXEC);
    return fd < 0 ? -1 : write_all(fd, bytes, size);
}

int outfile_commit(struct outfile *file, const void *bytes, size_t size, struct error *err)
{
    if (file->stream_fd >= 0) {
        if (file->is_stdout)
            fflush(stdout);
        return write_all(file->stream_fd, bytes, size) < 0 ? explain(file, err) : 0;
    }
    AUTO(identity_leave) struct identity_scope scope = { 0 };
    int result = identity_enter(file->identity, &scope) < 0 ? -1 : replace_file(file, bytes, size);
    discard_draft(file);
    return result < 0 ? explain(file, err) : 0;
}

void outfile_free(struct outfile *file)
{
    if (!file)
        return;
    scope_close(&file->stream_fd);
    scope_close(&file->draft_fd);
    scope_close(&file->dir_fd);
    free(file->path);
    free(file);
}
