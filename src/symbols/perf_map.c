/* Streams a perf map past the wanted addresses, so that its size costs no memory. */
#include "symbols/perf_map.h"

#include <ctype.h>
#include <sys/stat.h>

#include "base/alloc.h"

enum {
    MAX_MAP_BYTES = 1 << 30,
    MAX_NAME_BYTES = 1024,
    CHUNK_BYTES = 64 << 10,
};

/* File times are coarse, and a process's start is known only against a clock that can be set. */
#define CLOCK_SLACK_NS NS_PER_SECOND

/* Anyone can write to /tmp, and nobody cleans it when a process ends. */
static const char *reason_to_refuse(int fd, const struct jit_process *process)
{
    struct stat status;
    if (fd < 0 || fstat(fd, &status) < 0)
        return errno == EINVAL ? "is not a regular file" : "is not readable by its user";
    if (status.st_uid != root_user(process->root) && status.st_uid != 0)
        return "belongs to another user";
    if (status.st_size > MAX_MAP_BYTES)
        return "is larger than 1 GiB";
    if (status.st_mtime < (process->start_unix_ns - CLOCK_SLACK_NS) / NS_PER_SECOND)
        return "is older than the process";
    return NULL;
}

struct reading {
    struct vaddr_list addrs;
    struct budget *budget;
    char **names;
};

/* A number and the blanks after it. */
static bool scan_hex(char **text, uint64_t *value)
{
    if (!isxdigit((unsigned char)**text))
        return false;
    *value = strtoull(*text, text, 16);
    size_t blanks = strspn(*text, " \t");
    *text += blanks;
    return blanks > 0;
}

static void read_line(const struct reading *reading, char *line)
{
    uint64_t start, size;
    if (!scan_hex(&line, &start) || !scan_hex(&line, &size))
        return;
    struct vaddr_list addrs = reading->addrs;
    size_t i = vaddr_list_seek(addrs, start);
    if (i == addrs.len || addrs.items[i] - start >= size)
        return;
    size_t length = strnlen(line, MAX_NAME_BYTES);
    while (length && isspace((unsigned char)line[length - 1]))
        length--;
    line[length] = '\0';
    for (; length && i < addrs.len && addrs.items[i] - start < size &&
           budget_allows(reading->budget, 16);
         i++) {
        free(reading->names[i]);
        reading->names[i] = alloc_string(line);
    }
}

bool perf_map_read(int fd, struct vaddr_list addrs, struct budget *budget, char **names)
{
    const struct reading reading = { addrs, budget, names };
    AUTO_FREE char *chunk = alloc_resize(NULL, 1, CHUNK_BYTES + 1);
    /* Only the start of a line matters, so the rest of a long one is read over. */
    const size_t max_kept = 2 * MAX_NAME_BYTES;
    size_t kept = 0, total = 0;
    for (ssize_t got; total < MAX_MAP_BYTES && budget_allows(budget, CHUNK_BYTES) &&
                      (got = read(fd, chunk + kept, CHUNK_BYTES - kept)) > 0;) {
        total += (size_t)got;
        char *line = chunk, *end = chunk + kept + got;
        for (char *newline; (newline = memchr(line, '\n', (size_t)(end - line)));) {
            *newline = '\0';
            read_line(&reading, line);
            line = newline + 1;
        }
        kept = (size_t)(end - line) < max_kept ? (size_t)(end - line) : max_kept;
        memmove(chunk, line, kept);
    }
    chunk[kept] = '\0';
    read_line(&reading, chunk);

    /* The unread part could have given any address to newer code. */
    for (size_t i = 0; budget->is_spent && i < addrs.len; i++)
        free(take_pointer(names[i]));
    return !budget->is_spent;
}

void perf_map_name(const struct jit_process *process, struct vaddr_list addrs,
                   struct budget *budget, char **names, struct gap_cause *cause)
{
    AUTO_FREE char *path = alloc_printf("/tmp/perf-%d.map", process->own_pid);
    AUTO_CLOSE int fd = process->root ? root_open_no_link(process->root, path) : -1;
    if (!process->root || (fd < 0 && errno == ENOENT)) {
        *cause = (struct gap_cause){ GAP_NO_PERF_MAP, take_pointer(path) };
        return;
    }
    const char *reason = reason_to_refuse(fd, process);
    if (!reason && !perf_map_read(fd, addrs, budget, names))
        reason = "takes too long to read";
    if (reason)
        *cause = (struct gap_cause){ GAP_REFUSED_PERF_MAP, alloc_printf("%s %s", path, reason) };
    else
        *cause = (struct gap_cause){ GAP_PARTIAL_PERF_MAP, take_pointer(path) };
}
