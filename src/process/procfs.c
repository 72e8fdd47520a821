/* Parses the files of /proc. */
#include "process/procfs.h"

#include <fcntl.h>
#include <sys/sysmacros.h>

#include "base/scope.h"

enum {
    MAX_FILE_SIZE = 64 << 20,
};

/* Fields of the stat file, numbered as in proc(5). */
enum {
    STAT_PARENT = 4,
    STAT_CHILDREN_FAULTS = 11,
    STAT_FIRST_TIME = 14,
    STAT_LAST_TIME = 17,
    STAT_THREADS = 20,
    STAT_START = 22,
    STAT_STACK = 28,
};

bool procfs_read(uint32_t id, const char *file, struct buffer *contents)
{
    char path[64];
    snprintf(path, sizeof(path), "/proc/%u/%s", id, file);
    return buffer_add_file(contents, AT_FDCWD, path, MAX_FILE_SIZE) == 0;
}

bool procfs_read_stat(uint32_t id, struct proc_stat *stat)
{
    AUTO(buffer_free) struct buffer contents = { 0 };
    if (!procfs_read(id, "stat", &contents))
        return false;
    /* The name may hold anything, parentheses too. */
    char *open = strchr(buffer_text(&contents), '(');
    char *close = strrchr(contents.items, ')');
    if (!open || !close || close < open || strlen(close) < 4)
        return false;

    uint64_t fields[STAT_STACK + 1] = { 0 };
    char *next = close + 3;
    for (int i = STAT_PARENT; i <= STAT_STACK; i++)
        fields[i] = strtoull(next, &next, 10);
    *stat = (struct proc_stat){
        .state = close[2],
        .parent_pid = (uint32_t)fields[STAT_PARENT],
        .thread_count = (uint32_t)fields[STAT_THREADS],
        .start_ticks = fields[STAT_START],
        .first_stack_top = fields[STAT_STACK],
        .has_reaped = fields[STAT_CHILDREN_FAULTS] != 0,
    };
    for (int i = STAT_FIRST_TIME; i <= STAT_LAST_TIME; i++)
        stat->cpu_ticks += fields[i];
    snprintf(stat->name, sizeof(stat->name), "%.*s", (int)(close - open - 1), open + 1);
    return true;
}

/* "START-END PERMS OFFSET MAJOR:MINOR INODE   PATH" */
static bool parse_mapping(char *line, struct mapping_report *mapping)
{
    char *permissions = strchr(line, ' ');
    if (!permissions || strlen(permissions) < 6)
        return false;
    char *next;
    *mapping = (struct mapping_report){ .start_addr = strtoull(line, &next, 16) };
    mapping->is_code = permissions[3] == 'x';
    mapping->is_writable = permissions[2] == 'w';
    mapping->is_shared = permissions[4] == 's';
    mapping->end_addr = strtoull(next + 1, NULL, 16);
    mapping->file_offset = strtoull(permissions + 5, &next, 16);
    unsigned major = (unsigned)strtoul(next, &next, 16);
    if (*next != ':')
        return false;
    unsigned minor = (unsigned)strtoul(next + 1, &next, 16);
    mapping->device = makedev(major, minor);
    mapping->inode = strtoull(next, &next, 10);
    mapping->path = next + strspn(next, " ");
    return true;
}

void proc_maps_free(struct proc_maps *maps)
{
    vec_free(&maps->list);
    buffer_free(&maps->text);
}

bool procfs_read_maps(uint32_t id, struct proc_maps *maps)
{
    if (!procfs_read(id, "maps", &maps->text) || !maps->text.len)
        return false;
    char *rest = buffer_text(&maps->text);
    struct mapping_report mapping;
    for (char *line; (line = strsep(&rest, "\n"));)
        if (parse_mapping(line, &mapping))
            vec_push(&maps->list, mapping);
    return true;
}

bool procfs_visit_code_mappings(uint32_t id, mapping_visitor *visit, void *context)
{
    AUTO(proc_maps_free) struct proc_maps maps = { 0 };
    if (!procfs_read_maps(id, &maps))
        return false;
    vec_for_each(mapping, &maps.list)
        if (mapping->is_code)
            visit(context, mapping);
    return true;
}

bool procfs_read_own_lowest_mapping(struct mapping_report *mapping)
{
    AUTO_CLOSE int fd = open("/proc/self/maps", O_RDONLY | O_CLOEXEC);
    char line[128] = ""; /* holds all that comes before the path */
    bool is_read = fd >= 0 && read(fd, line, sizeof(line) - 1) > 0 && parse_mapping(line, mapping);
    mapping->path = "";
    return is_read;
}

uint32_t procfs_status_number(uint32_t id, const char *key)
{
    AUTO(buffer_free) struct buffer contents = { 0 };
    char label[32];
    snprintf(label, sizeof(label), "\n%s:\t", key);
    char *line =
        procfs_read(id, "status", &contents) ? strstr(buffer_text(&contents), label) : NULL;
    if (!line)
        return 0;
    *strchrnul(line + 1, '\n') = '\0';
    return (uint32_t)strtoul(strrchr(line, '\t'), NULL, 10);
}

static bool has_ended(const struct proc_stat *stat)
{
    return stat->state == 'Z' || stat->state == 'X';
}

bool procfs_process_is_alive(uint32_t pid)
{
    struct proc_stat stat;
    return procfs_read_stat(pid, &stat) && (!has_ended(&stat) || stat.thread_count > 1);
}

bool procfs_thread_is_alive(uint32_t tid)
{
    struct proc_stat stat;
    return procfs_read_stat(tid, &stat) && !has_ended(&stat);
}

static void list_numbers(const char *path, vec_u32 *numbers)
{
    AUTO_CLOSEDIR DIR *dir = opendir(path);
    for (const struct dirent *entry; dir && (entry = readdir(dir));) {
        uint32_t number = (uint32_t)strtoul(entry->d_name, NULL, 10);
        if (number)
            vec_push(numbers, number);
    }
}

uint32_t procfs_live_thread(uint32_t pid, struct proc_stat *stat)
{
    if (!procfs_read_stat(pid, stat))
        return 0;
    if (stat->first_stack_top)
        return pid;
    if (stat->thread_count < 2)
        return 0;
    char path[64];
    snprintf(path, sizeof(path), "/proc/%u/task", pid);
    AUTO(vec_release) vec_u32 tids = { 0 };
    list_numbers(path, &tids);
    struct proc_stat thread;
    vec_for_each(tid, &tids) {
        if (procfs_read_stat(*tid, &thread) && thread.first_stack_top) {
            stat->first_stack_top = thread.first_stack_top;
            return *tid;
        }
    }
    return 0;
}

void procfs_list_processes(vec_u32 *pids)
{
    list_numbers("/proc", pids);
}

bool procfs_is_ours(void)
{
    char self[32] = "";
    return readlink("/proc/self", self, sizeof(self) - 1) > 0 && strtol(self, NULL, 10) == getpid();
}

int64_t procfs_number(const char *path, int64_t fallback)
{
    AUTO(buffer_free) struct buffer contents = { 0 };
    if (buffer_add_file(&contents, AT_FDCWD, path, 4096) < 0)
        return fallback;
    char *end;
    int64_t value = strtoll(buffer_text(&contents), &end, 10);
    return end == contents.items ? fallback : value;
}
