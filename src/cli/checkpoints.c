/*
 * Each checkpoint is a window, as in a folder of `hotwalk serve`. A copy of this process names and
 * writes it, so that the rings are drained meanwhile.
 */
#include "cli/checkpoints.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "base/alloc.h"
#include "base/identity.h"
#include "base/text.h"
#include "base/units.h"
#include "cli/message.h"
#include "formats/format.h"
#include "serve/folder.h"

#define FOLDER_SUFFIX ".partial-"

struct checkpoints {
    struct recorder *recorder;
    int64_t interval_ns, next_ns;
    const char *output_path;
    char *folder_path;
    struct folder *folder; /* NULL until the first is due */
    pid_t writer;          /* 0 if none is at work */
    bool has_failed;
};

struct checkpoints *checkpoints_new(struct recorder *recorder, int64_t interval_ns,
                                    const char *output_path)
{
    struct checkpoints *checkpoints = alloc_one(struct checkpoints);
    *checkpoints =
        (struct checkpoints){ recorder, interval_ns, value_add(clock_monotonic_ns(), interval_ns),
                              output_path };
    return checkpoints;
}

void checkpoints_free(struct checkpoints *checkpoints)
{
    if (!checkpoints)
        return;
    if (checkpoints->writer)
        TEMP_FAILURE_RETRY(waitpid(checkpoints->writer, NULL, 0));
    folder_free(checkpoints->folder);
    free(checkpoints->folder_path);
    free(checkpoints);
}

/* Returns NULL with errno set. */
static char *make_folder_beside(const char *path)
{
    AUTO(identity_leave) struct identity_scope scope = { 0 };
    AUTO_FREE char *folder = alloc_printf("%s" FOLDER_SUFFIX "XXXXXX", path);
    if (identity_enter(identity_of_invoker(), &scope) < 0 || !mkdtemp(folder))
        return NULL;
    return take_pointer(folder);
}

static int open_folder(struct checkpoints *checkpoints, struct error *err)
{
    /* /tmp is often in memory, which may be what runs out. */
    const char *temporary = getenv("TMPDIR");
    AUTO_FREE char *elsewhere =
        alloc_printf("%s/hotwalk", temporary && *temporary ? temporary : "/var/tmp");
    char *path = checkpoints->output_path ? make_folder_beside(checkpoints->output_path) : NULL;
    checkpoints->folder_path = path ?: make_folder_beside(elsewhere);
    if (!checkpoints->folder_path)
        return error_from_errno(err, "cannot make a folder beside %s", elsewhere);
    checkpoints->folder =
        folder_open(checkpoints->folder_path, (struct folder_limits){ INT64_MAX, UINT64_MAX }, err);
    return checkpoints->folder ? 0 : -1;
}

/* Runs in the writer. Its exit status is the errno of a failure. */
static int write_window(struct checkpoints *checkpoints, struct profile *window)
{
    profile_add_notice(window, "these are the checkpoints of a recording that had not ended, so "
                               "what came after the last one is missing");
    AUTO(buffer_free) struct buffer bytes = { 0 };
    pprof_encode(window, &bytes);
    struct error err;
    return folder_add(checkpoints->folder, window_stretch(window), &bytes, &err) < 0
               ? err.errno_value ?: EIO
               : 0;
}

/* If the two processes together are too much, the kernel is to end this one. */
static void offer_to_oom_killer(void)
{
    AUTO_CLOSE int fd = open("/proc/self/oom_score_adj", O_WRONLY | O_CLOEXEC);
    dprintf(fd, "1000");
}

static void report_failure(struct checkpoints *checkpoints, const char *cause)
{
    if (!checkpoints->has_failed)
        message_print("a checkpoint is missing from %s: %s; the recording goes on, and is whole if "
                      "it ends well",
                      checkpoints->folder_path, cause);
    checkpoints->has_failed = true;
}

static bool is_writing(struct checkpoints *checkpoints)
{
    int status = 0;
    if (checkpoints->writer && waitpid(checkpoints->writer, &status, WNOHANG) == 0)
        return true;
    checkpoints->writer = 0;
    if (status)
        report_failure(checkpoints, WIFEXITED(status) ? strerror(WEXITSTATUS(status))
                                                      : strsignal(WTERMSIG(status)));
    return false;
}

static void exit_without_memory(void)
{
    _exit(ENOMEM);
}

static void start_writer(struct checkpoints *checkpoints)
{
    pid_t pid = recorder_fork_checkpoint(checkpoints->recorder);
    if (pid == 0) {
        offer_to_oom_killer();
        alloc_set_failure_handler(exit_without_memory);
        signal(SIGXFSZ, SIG_IGN);
        _exit(write_window(checkpoints, recorder_name_checkpoint(checkpoints->recorder)));
    }
    if (pid < 0)
        report_failure(checkpoints, strerror(errno));
    else
        checkpoints->writer = pid;
}

void checkpoints_work(struct checkpoints *checkpoints)
{
    int64_t now_ns = clock_monotonic_ns();
    if (is_writing(checkpoints) || now_ns < checkpoints->next_ns ||
        !recorder_has_new_samples(checkpoints->recorder))
        return;
    checkpoints->next_ns = now_ns + checkpoints->interval_ns;
    if (!checkpoints->folder) {
        struct error err;
        if (open_folder(checkpoints, &err) < 0) {
            message_print("%s; the recording goes on without checkpoints, so set TMPDIR to keep "
                          "it safe from a crash",
                          err.message);
            checkpoints->next_ns = INT64_MAX;
            return;
        }
        message_print("saving a checkpoint every %s; if hotwalk is killed, run 'hotwalk report %s'",
                      units_duration((double)checkpoints->interval_ns).text,
                      checkpoints->folder_path);
    }
    start_writer(checkpoints);
}

void checkpoints_discard(struct checkpoints *checkpoints)
{
    if (checkpoints->writer) {
        kill(checkpoints->writer, SIGKILL);
        TEMP_FAILURE_RETRY(waitpid(checkpoints->writer, NULL, 0));
        checkpoints->writer = 0;
    }
    if (checkpoints->folder)
        folder_delete(checkpoints->folder);
}

char *checkpoints_find(const char *output_path)
{
    const char *name = text_basename(output_path);
    AUTO_FREE char *parent = alloc_printf("%.*s", (int)(name - output_path), output_path);
    AUTO_FREE char *prefix = alloc_printf("%s" FOLDER_SUFFIX, name);
    AUTO_CLOSEDIR DIR *listing = opendir(*parent ? parent : ".");
    struct stat status;
    time_t newest = stat(output_path, &status) == 0 ? status.st_mtime : 0;
    char *found = NULL;
    for (const struct dirent *entry; listing && (entry = readdir(listing));) {
        if (!text_starts_with(entry->d_name, prefix) ||
            fstatat(dirfd(listing), entry->d_name, &status, 0) < 0 || status.st_mtime <= newest)
            continue;
        newest = status.st_mtime;
        free(found);
        found = alloc_printf("%s%s", parent, entry->d_name);
    }
    return found;
}
