/* Keeps a folder of windows within its limits. */
#include "serve/folder.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/param.h>
#include <sys/stat.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/identity.h"

/* One name is enough under the lock, and whatever a crash leaves behind is replaced. */
static const char unfinished_name[] = ".hotwalk-unfinished";

struct stored {
    struct stretch window;
    uint64_t bytes;
};

struct folder {
    const char *path;
    struct folder_limits limits;
    const struct identity *user;
    int fd;
    /* Listing a week of windows for each new one would cost more than recording does. */
    VEC(struct stored) files;
    int64_t listed_at_ns;
    struct folder_usage usage;
};

static void note_file(struct folder *folder, struct stretch window)
{
    struct stat status;
    if (fstatat(folder->fd, window_name(window).text, &status, AT_SYMLINK_NOFOLLOW) < 0 ||
        !S_ISREG(status.st_mode))
        return;
    struct stored file = { window, (uint64_t)MAX(status.st_size, status.st_blocks * S_BLKSIZE) };
    vec_push(&folder->files, file);
    folder->usage.bytes += file.bytes;
}

static int list_files(struct folder *folder, struct error *err)
{
    AUTO(vec_release) vec_stretch windows = { 0 };
    if (windows_list(folder->path, &windows, err) < 0)
        return -1;
    folder->files.len = 0;
    folder->usage.bytes = 0;
    vec_for_each(window, &windows)
        note_file(folder, *window);
    folder->listed_at_ns = clock_monotonic_ns();
    return 0;
}

static int make_folders(const char *path)
{
    AUTO_FREE char *parent = alloc_string(path);
    for (char *slash = parent; (slash = strchr(slash + 1, '/')) && slash[1]; *slash = '/') {
        *slash = '\0';
        mkdir(parent, 0777);
    }
    return mkdir(path, 0750) == 0 || errno == EEXIST ? 0 : -1;
}

/* Also follows a folder that was removed, renamed or mounted over since the last window. */
static int attach(struct folder *folder, struct error *err)
{
    struct stat named, held;
    if (stat(folder->path, &named) == 0 && fstat(folder->fd, &held) == 0 &&
        named.st_dev == held.st_dev && named.st_ino == held.st_ino)
        return 0;

    if (make_folders(folder->path) < 0)
        return error_from_errno(err, "cannot make the folder %s", folder->path);
    AUTO_CLOSE int fd = open(folder->path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (fd < 0 || faccessat(fd, ".", W_OK | X_OK, AT_EACCESS) < 0)
        return error_from_errno(err, "cannot write in %s", folder->path);
    if (flock(fd, LOCK_EX | LOCK_NB) < 0 && errno == EWOULDBLOCK)
        return error_set(err, "another hotwalk serve is writing to %s", folder->path);
    scope_close(&folder->fd);
    folder->fd = take_fd(&fd);
    return list_files(folder, err);
}

struct folder *folder_open(const char *path, struct folder_limits limits, struct error *err)
{
    AUTO(folder_freep) struct folder *folder = alloc_one(struct folder);
    *folder = (struct folder){ path, limits, identity_of_invoker(), .fd = -1 };
    AUTO(identity_leave) struct identity_scope scope = { 0 };
    if (identity_enter(folder->user, &scope) < 0) {
        error_format_errno(err, "cannot act as the user who ran sudo");
        return NULL;
    }
    if (attach(folder, err) < 0) {
        error_format_remedy(err, "give --dir a folder that %s can write to, one for each server",
                            folder->user ? "the user who ran sudo" : "this user");
        return NULL;
    }
    return take_pointer(folder);
}

void folder_free(struct folder *folder)
{
    if (!folder)
        return;
    scope_close(&folder->fd);
    vec_free(&folder->files);
    free(folder);
}

/* Deletes the windows that ended before the moment, and more until `max_bytes` are left. */
static void prune(struct folder *folder, int64_t before_ns, uint64_t max_bytes, size_t spared)
{
    size_t count = 0;
    for (; count + spared < folder->files.len; count++) {
        const struct stored *file = &folder->files.items[count];
        if (file->window.to_ns >= before_ns && folder->usage.bytes <= max_bytes)
            break;
        folder->usage.deleted += unlinkat(folder->fd, window_name(file->window).text, 0) == 0;
        folder->usage.bytes -= file->bytes;
    }
    vec_drop_first(&folder->files, count);
}

static int write_unfinished(const struct folder *folder, const struct buffer *bytes)
{
    unlinkat(folder->fd, unfinished_name, 0);
    AUTO_CLOSE int fd =
        openat(folder->fd, unfinished_name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0640);
    if (fd < 0)
        return -1;
    for (size_t done = 0; done < bytes->len;) {
        ssize_t written = write(fd, bytes->items + done, bytes->len - done);
        if (written < 0)
            return -1;
        done += (size_t)written;
    }
    return fsync(fd);
}

int folder_add(struct folder *folder, struct stretch window, const struct buffer *bytes,
               struct error *err)
{
    const int64_t relist_ns = 3600 * NS_PER_SECOND;
    AUTO(identity_leave) struct identity_scope scope = { 0 };
    if (identity_enter(folder->user, &scope) < 0)
        return error_from_errno(err, "cannot act as the user who ran sudo");
    if (attach(folder, err) < 0 ||
        (clock_monotonic_ns() - folder->listed_at_ns > relist_ns && list_files(folder, err) < 0))
        return -1;

    /* First, since that may be what frees a full disk. */
    int64_t before_ns = window.to_ns - folder->limits.max_age_ns;
    uint64_t max_bytes = folder->limits.max_bytes;
    prune(folder, before_ns, max_bytes - MIN(max_bytes, bytes->len), 0);

    if (write_unfinished(folder, bytes) < 0 ||
        renameat(folder->fd, unfinished_name, folder->fd, window_name(window).text) < 0) {
        error_format_errno(err, "cannot write a window in %s", folder->path);
        unlinkat(folder->fd, unfinished_name, 0);
        return -1;
    }
    fsync(folder->fd);
    note_file(folder, window);
    /* Only now is it known how many blocks the new one takes. */
    prune(folder, before_ns, max_bytes, 1);
    return 0;
}

void folder_delete(struct folder *folder)
{
    AUTO(identity_leave) struct identity_scope scope = { 0 };
    struct error ignored;
    if (identity_enter(folder->user, &scope) < 0 || list_files(folder, &ignored) < 0)
        return;
    prune(folder, INT64_MAX, 0, 0);
    unlinkat(folder->fd, unfinished_name, 0);
    rmdir(folder->path);
}

struct folder_usage folder_usage(const struct folder *folder)
{
    return folder->usage;
}
