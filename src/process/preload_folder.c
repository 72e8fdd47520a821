/* Makes the folder where code can be mapped, and runs its janitor. */
#include "process/preload_folder.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/file.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>

#include "base/alloc.h"
#include "base/scope.h"
#include "base/text.h"
#include "process/procfs.h"

#define NAME_START "hotwalk-preload."

enum {
    /* A process may also stop using the folder without ending. */
    RECHECK_MS = 10 * 1000,
    /* A younger folder may be another hotwalk's, which has yet to lock it. */
    MIN_STALE_SECONDS = 60,
};

/* Every user can reach these, unlike a TMPDIR. */
static const char *const places[] = { "/run", "/tmp", "/var/tmp", "/dev/shm" };

static void remove_files(int fd, bool only_sockets)
{
    AUTO_CLOSEDIR DIR *dir = fdopendir(openat(fd, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC));
    for (const struct dirent *entry; dir && (entry = readdir(dir));)
        if (!only_sockets || entry->d_type == DT_SOCK)
            unlinkat(fd, entry->d_name, 0);
}

static void remove_folder(int fd, const char *path)
{
    remove_files(fd, false);
    rmdir(path);
}

/* Those whose janitor was killed too, as with a whole cgroup. */
static void remove_stale_folders(const char *place)
{
    AUTO_CLOSEDIR DIR *dir = opendir(place);
    for (const struct dirent *entry; dir && (entry = readdir(dir));) {
        if (!text_starts_with(entry->d_name, NAME_START))
            continue;
        AUTO_FREE char *path = alloc_printf("%s/%s", place, entry->d_name);
        AUTO_CLOSE int fd = open(path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
        struct stat status;
        if (fd >= 0 && fstat(fd, &status) == 0 && status.st_uid == geteuid() &&
            time(NULL) - status.st_mtime > MIN_STALE_SECONDS && flock(fd, LOCK_EX | LOCK_NB) == 0)
            remove_folder(fd, path);
    }
}

static bool mentions(uint32_t id, const char *file, const char *path)
{
    AUTO(buffer_free) struct buffer text = { 0 };
    return procfs_read(id, file, &text) && text.len &&
           memmem(text.items, text.len, path, strlen(path));
}

/* A process that has the folder in its environment or its mappings, or 0. */
static uint32_t find_user(const char *path)
{
    struct proc_stat own = { 0 }, stat;
    procfs_read_stat((uint32_t)getpid(), &own);
    AUTO(vec_release) vec_u32 pids = { 0 };
    procfs_list_processes(&pids);
    vec_for_each(pid, &pids) {
        if (!procfs_read_stat(*pid, &stat) || stat.start_ticks < own.start_ticks)
            continue;
        uint32_t tid = procfs_live_thread(*pid, &stat);
        /* A program that sets its title overwrites the environment that /proc shows. */
        if (tid && (mentions(tid, "environ", path) || mentions(tid, "maps", path)))
            return *pid;
    }
    return 0;
}

static void close_all_but(int first, int second)
{
    AUTO_CLOSEDIR DIR *dir = opendir("/proc/self/fd");
    for (const struct dirent *entry; dir && (entry = readdir(dir));) {
        int fd = (int)strtol(entry->d_name, NULL, 10);
        if (entry->d_name[0] != '.' && fd != first && fd != second && fd != dirfd(dir))
            close(fd);
    }
}

__attribute__((noreturn)) static void run_janitor(const struct preload_folder *folder, int socket)
{
    sigset_t all;
    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, NULL);
    setsid();
    prctl(PR_SET_NAME, "hw-janitor");
    close_all_but(folder->fd, socket);
    char byte = 0;
    if (chdir("/") == 0)
        recv(socket, &byte, 1, 0);
    /* This tells a library that hotwalk has gone. */
    remove_files(folder->fd, true);
    /* One pass can miss a process that forks and ends, or that is in the middle of an exec. */
    for (uint32_t pid; (pid = find_user(folder->path) ?: find_user(folder->path));) {
        send(socket, &byte, 1, MSG_NOSIGNAL | MSG_DONTWAIT);
        AUTO_CLOSE int pidfd = (int)syscall(SYS_pidfd_open, pid, 0);
        if (pidfd >= 0 || errno != ESRCH)
            poll(&(struct pollfd){ pidfd, POLLIN }, 1, RECHECK_MS);
    }
    remove_folder(folder->fd, folder->path);
    _exit(EXIT_SUCCESS);
}

static int start_janitor(struct preload_folder *folder, struct error *err)
{
    int ends[2] = { -1, -1 };
    pid_t pid = socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0 ? -1 : fork();
    AUTO_CLOSE int far_end = ends[1];
    folder->janitor_socket = ends[0];
    if (pid == 0)
        run_janitor(folder, far_end);
    if (pid < 0) {
        error_format_errno(err, "cannot start a process");
        return error_remedy(err, "raise the limits with 'ulimit -n' and 'ulimit -u'");
    }
    folder->janitor_pid = pid;
    return 0;
}

static bool make_in(struct preload_folder *folder, const char *place)
{
    struct statvfs mount;
    AUTO_FREE char *path = alloc_printf("%s/" NAME_START "XXXXXX", place);
    if (statvfs(place, &mount) < 0 || (mount.f_flag & ST_NOEXEC) || !mkdtemp(path))
        return false;
    folder->fd = open(path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    if (folder->fd < 0) {
        rmdir(path);
        return false;
    }
    /* The janitor inherits the lock. It also keeps systemd-tmpfiles away. */
    flock(folder->fd, LOCK_EX);
    fchmod(folder->fd, 0755);
    folder->path = take_pointer(path);
    remove_stale_folders(place);
    return true;
}

int preload_folder_make(struct preload_folder *folder, struct error *err)
{
    *folder = (struct preload_folder){ .fd = -1, .janitor_socket = -1 };
    for (size_t i = 0; i < ARRAY_LEN(places); i++)
        if (make_in(folder, places[i]))
            return start_janitor(folder, err);
    return error_set(err, "there is no place for the library that the command must load; make one "
                          "of /run, /tmp, /var/tmp and /dev/shm writable, and mount it without "
                          "noexec");
}

void preload_folder_release(struct preload_folder *folder)
{
    char byte;
    if (!folder->janitor_pid) {
        if (folder->path)
            remove_folder(folder->fd, folder->path);
    } else if (shutdown(folder->janitor_socket, SHUT_WR) == 0 &&
               TEMP_FAILURE_RETRY(recv(folder->janitor_socket, &byte, 1, 0)) == 0) {
        TEMP_FAILURE_RETRY(waitpid(folder->janitor_pid, NULL, 0));
    }
    scope_close(&folder->janitor_socket);
    scope_close(&folder->fd);
    free(take_pointer(folder->path));
}
