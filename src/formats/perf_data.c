/* Streams the output of `perf script` into its reader, since it can be far larger than the file. */
#include "formats/perf_data.h"

#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include "base/alloc.h"
#include "formats/perf_lines.h"
#include "formats/perf_script.h"

enum {
    CHUNK_BYTES = 1 << 16,
    MAX_LINE_BYTES = 16 << 20,
    MAX_COMPLAINT_BYTES = 4096,
};

/* perf gets the file that is already open, so its name cannot pass for an option or be swapped. */
#define INPUT "--input=/proc/self/fd/0"

static char *const list_build_ids[] = { "perf", "buildid-list", INPUT, NULL };
static char *const list_samples[] = {
    "perf",
    "script",
    INPUT,
    "--fields=+pid",
    "--ns",
    "--max-stack=4096",
    "--show-mmap-events",
    "--show-lost-events",
    NULL,
};

typedef int lines_reader(struct perf_script *script, struct cursor lines);

static int read_build_ids(struct perf_script *script, struct cursor lines)
{
    perf_script_add_build_ids(script, lines);
    return 0;
}

static int start(char *const *argv, const int fds[3], pid_t *pid, struct error *err)
{
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    for (int i = 0; i < 3; i++)
        posix_spawn_file_actions_adddup2(&actions, fds[i], i);
    int failure = posix_spawnp(pid, argv[0], &actions, NULL, argv, environ);
    posix_spawn_file_actions_destroy(&actions);
    if (!failure)
        return 0;
    errno = failure;
    error_format_errno(err, "perf.data is read through perf, which cannot be run");
    return error_remedy(err,
                        "install linux-perf or linux-tools, or give the text of 'perf script'");
}

static int pass_lines(int fd, lines_reader *reader, struct perf_script *script, struct error *err)
{
    AUTO(buffer_free) struct buffer pending = { 0 };
    while (pending.len < MAX_LINE_BYTES) {
        vec_reserve(&pending, CHUNK_BYTES);
        ssize_t got = read(fd, pending.items + pending.len, CHUNK_BYTES);
        if (got < 0 && errno != EINTR)
            return error_from_errno(err, "cannot read perf's output");
        if (got == 0)
            return reader(script, cursor_over(pending.items, pending.len));
        pending.len += got > 0 ? (size_t)got : 0;
        const char *newline = memrchr(pending.items, '\n', pending.len);
        size_t size = newline ? (size_t)(newline + 1 - pending.items) : 0;
        if (reader(script, cursor_over(pending.items, size)) < 0)
            return error_prefix(err, "the output of 'perf script'");
        vec_drop_first(&pending, size);
    }
    return error_set(err, "perf wrote a line of over %s; check the file with 'perf script'",
                     units_bytes(MAX_LINE_BYTES).text);
}

static int refuse_failure(int complaints_fd, struct error *err)
{
    char text[MAX_COMPLAINT_BYTES];
    ssize_t size = pread(complaints_fd, text, sizeof(text), 0);
    struct cursor lines = cursor_over(text, size > 0 ? (size_t)size : 0), line;
    do
        line = perf_take_line(&lines);
    while (lines.left && (!line.left || line.next[line.left - 1] == ':'));
    return error_set(err,
                     "perf cannot read it (%.*s); get 'perf script -i FILE' to work, and pipe that "
                     "into 'hotwalk report -'",
                     (int)(line.left < 300 ? line.left : 300), line.next);
}

static int run(char *const *argv, int input_fd, lines_reader *reader, struct perf_script *script,
               struct error *err)
{
    int ends[2];
    AUTO_CLOSE int complaints_fd = memfd_create("perf-errors", MFD_CLOEXEC);
    if (complaints_fd < 0 || pipe2(ends, O_CLOEXEC) < 0)
        return error_from_errno(err, "cannot start perf");
    AUTO_CLOSE int output_fd = ends[0];
    pid_t pid;
    int result = start(argv, (int[]){ input_fd, ends[1], complaints_fd }, &pid, err);
    close(ends[1]);
    if (result < 0)
        return -1;
    result = pass_lines(output_fd, reader, script, err);
    if (result < 0)
        kill(pid, SIGKILL);
    int status = 0;
    while (waitpid(pid, &status, 0) < 0 && errno == EINTR)
        continue;
    return result == 0 && status != 0 ? refuse_failure(complaints_fd, err) : result;
}

bool perf_data_recognise(int fd)
{
    char magic[sizeof(PERF_DATA_MAGIC) - 1];
    return pread(fd, magic, sizeof(magic), 0) == sizeof(magic) &&
           memcmp(magic, PERF_DATA_MAGIC, sizeof(magic)) == 0;
}

int perf_data_read(struct profile_builder *builder, int fd)
{
    AUTO(perf_script_freep) struct perf_script *script = perf_script_new(builder);
    /* A recording may lack build ids. Whatever else is wrong, the second run meets too. */
    struct error ignored;
    run(list_build_ids, fd, read_build_ids, script, &ignored);
    if (run(list_samples, fd, perf_script_add, script, builder->err) < 0)
        return -1;
    return perf_script_finish(script);
}

int perf_data_read_bytes(struct profile_builder *builder, struct cursor bytes)
{
    AUTO_CLOSE int fd = memfd_create("perf.data", MFD_CLOEXEC);
    while (bytes.left) {
        ssize_t written = fd < 0 ? -1 : write(fd, bytes.next, bytes.left);
        if (written < 0)
            return error_from_errno(builder->err, "cannot hand it to perf");
        cursor_skip(&bytes, (size_t)written);
    }
    return perf_data_read(builder, fd);
}
