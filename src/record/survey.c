/* Looks at the command's threads and open files in /proc, every few milliseconds. */
#include "record/survey.h"

#include <fcntl.h>
#include <limits.h>
#include <sys/stat.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "process/procfs.h"

#define LOOK_INTERVAL_NS (5 * NS_PER_MS)
/* A parent and its child overlap for a moment at each start and end, which is no parallel work. */
#define PARALLEL_SHARE 0.1

static DIR *open_folder(uint32_t pid, const char *name)
{
    AUTO_FREE char *path = alloc_printf("/proc/%u/%s", pid, name);
    return opendir(path);
}

static size_t count_runnable_threads(uint32_t pid)
{
    AUTO_CLOSEDIR DIR *threads = open_folder(pid, "task");
    size_t count = 0;
    struct proc_stat stat;
    for (struct dirent *entry; threads && (entry = readdir(threads));)
        count += entry->d_name[0] != '.' &&
                 procfs_read_stat((uint32_t)strtoul(entry->d_name, NULL, 10), &stat) &&
                 stat.state == 'R';
    return count;
}

static bool is_open_as(const struct stat *file, int fd)
{
    struct stat ours;
    return fstat(fd, &ours) == 0 && ours.st_dev == file->st_dev && ours.st_ino == file->st_ino;
}

static void note_written_files(struct survey *survey, uint32_t pid)
{
    AUTO_CLOSEDIR DIR *files = open_folder(pid, "fd");
    for (struct dirent *entry; files && (entry = readdir(files));) {
        /* The link's own mode says how the file was opened. */
        struct stat link, file;
        if (fstatat(dirfd(files), entry->d_name, &link, AT_SYMLINK_NOFOLLOW) < 0 ||
            !(link.st_mode & S_IWUSR) || fstatat(dirfd(files), entry->d_name, &file, 0) < 0 ||
            !S_ISREG(file.st_mode) || !file.st_nlink)
            continue;
        /* What it inherits from us, such as a log, is meant to be shared. */
        if (is_open_as(&file, STDERR_FILENO) ||
            is_open_as(&file, (int)strtol(entry->d_name, NULL, 10)))
            continue;
        char path[PATH_MAX];
        ssize_t size = readlinkat(dirfd(files), entry->d_name, path, sizeof(path));
        if (size > 0)
            interner_add(&survey->written_paths, path, (size_t)size);
    }
}

/* Where only one of two looks found the command idle, half of the time between them counts. */
static void add_idle_time(struct survey *survey, bool is_idle, int64_t now_ns)
{
    int64_t last_look_ns = survey->next_look_ns ? survey->next_look_ns - LOOK_INTERVAL_NS : now_ns;
    int64_t half_ns = (now_ns - last_look_ns) / 2;
    survey->idle_ns += half_ns * (survey->was_idle + is_idle);
    survey->idle_doubt_ns += survey->was_idle != is_idle ? half_ns : 0;
    survey->was_idle = is_idle;
}

static int64_t look(void *context, struct running_command *launch)
{
    struct survey *survey = context;
    if (launch->has_ended)
        return COMPANION_DONE;
    if (clock_monotonic_ns() < survey->next_look_ns)
        return survey->next_look_ns;
    AUTO(vec_release) vec_u32 pids = { 0 };
    running_command_list_processes(launch, &pids);
    size_t runnable = 0;
    vec_for_each(pid, &pids) {
        runnable += count_runnable_threads(*pid);
        note_written_files(survey, *pid);
    }
    survey->busy_looks += runnable > 0;
    survey->parallel_looks += runnable > 1;
    int64_t now_ns = clock_monotonic_ns();
    add_idle_time(survey, runnable == 0, now_ns);
    survey->next_look_ns = now_ns + LOOK_INTERVAL_NS;
    return survey->next_look_ns;
}

int survey_record(struct survey *survey, struct recorder *recorder, const struct command *command,
                  struct session_result *result, struct error *err)
{
    struct session_options options = { .companion = look, .context = survey };
    return session_record(recorder, command, &options, result, err);
}

void survey_free(struct survey *survey)
{
    interner_free(&survey->written_paths);
}

bool survey_is_parallel(const struct survey *survey)
{
    return (double)survey->parallel_looks > PARALLEL_SHARE * (double)survey->busy_looks;
}

const char *survey_shared_file(const struct survey *a, const struct survey *b)
{
    for (uint32_t i = 0; i < interner_count(&a->written_paths); i++)
        for (uint32_t j = 0; j < interner_count(&b->written_paths); j++)
            if (strcmp(interner_bytes(&a->written_paths, i),
                       interner_bytes(&b->written_paths, j)) == 0)
                return interner_bytes(&a->written_paths, i);
    return NULL;
}
