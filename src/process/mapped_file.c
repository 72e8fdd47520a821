/* Tries the ways to a mapped file, and checks the identity of what each of them gives. */
#include "process/mapped_file.h"

#include <elf.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/mman.h>

#include "base/clock.h"
#include "base/scope.h"

#define LOW_ADDR ((void *)0x100000)

static int open_through_mapping(const struct mapping_report *mapping, uint32_t tid)
{
    char path[96];
    snprintf(path, sizeof(path), "/proc/%u/map_files/%" PRIx64 "-%" PRIx64, tid,
             mapping->start_addr, mapping->end_addr);
    /* A device can be mapped too, and merely opening one may have an effect. */
    AUTO_CLOSE int handle = open(path, O_PATH | O_CLOEXEC);
    if (handle < 0) {
        /* The mapping may have been split since, and map_files takes a capability. */
        snprintf(path, sizeof(path), "/proc/%u/exe", tid);
        handle = open(path, O_PATH | O_CLOEXEC);
    }
    struct stat status;
    if (handle < 0 || fstat(handle, &status) < 0 || !S_ISREG(status.st_mode))
        return -1;
    snprintf(path, sizeof(path), "/proc/self/fd/%d", handle);
    return open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
}

struct identity_probe {
    uint64_t addr;
    const struct mapping_report *wanted;
    bool matches;
};

static void compare_identity(void *context, const struct mapping_report *mapping)
{
    struct identity_probe *probe = context;
    if (mapping->start_addr <= probe->addr && probe->addr < mapping->end_addr)
        probe->matches =
            mapping->device == probe->wanted->device && mapping->inode == probe->wanted->inode;
}

/*
 * On btrfs and overlayfs, stat tells another identity than a mapping does. So map the file, and ask
 * /proc. Every open file is mapped too, so the page goes below them, where it is listed first.
 */
static bool maps_as(int fd, const struct mapping_report *mapping)
{
    void *page = mmap(LOW_ADDR, 1, PROT_READ | PROT_EXEC, MAP_PRIVATE, fd, 0);
    if (page == MAP_FAILED)
        return false;
    struct identity_probe probe = { .addr = (uint64_t)page, .wanted = mapping };
    struct mapping_report lowest;
    if (procfs_read_own_lowest_mapping(&lowest) && lowest.start_addr == probe.addr)
        compare_identity(&probe, &lowest);
    else
        procfs_visit_code_mappings((uint32_t)getpid(), compare_identity, &probe);
    munmap(page, 1);
    return probe.matches;
}

static bool is_mapped_file(int fd, const struct mapping_report *mapping, struct stat *status)
{
    if (fd < 0 || fstat(fd, status) < 0)
        return false;
    if (status->st_dev == mapping->device)
        return status->st_ino == mapping->inode;
    return maps_as(fd, mapping);
}

static int64_t nanoseconds(struct timespec time)
{
    return time.tv_sec > INT32_MAX * INT64_C(2) ? INT64_MAX
           : time.tv_sec < 0                    ? 0
                                                : time.tv_sec * NS_PER_SECOND + time.tv_nsec;
}

bool mapped_file_changed_after(const struct stat *status, int64_t moment_ns)
{
    if (!moment_ns)
        return false;
    int64_t now_unix_ns = clock_unix_ns();
    int64_t moment_unix_ns = moment_ns + (now_unix_ns - clock_monotonic_ns());
    /* Anyone can set the first time, and a mere unlink moves the second. */
    int64_t modified_ns = nanoseconds(status->st_mtim);
    return modified_ns > moment_unix_ns && modified_ns <= now_unix_ns &&
           nanoseconds(status->st_ctim) > moment_unix_ns;
}

int mapped_file_open(const struct mapping_report *mapping, const struct mapped_file_places *places,
                     struct stat *status, struct error *err)
{
    AUTO_CLOSE int direct = open_through_mapping(mapping, places->tid);
    if (is_mapped_file(direct, mapping, status))
        return take_fd(&direct);

    int reason = ENOENT;
    const struct root *roots[] = { places->root, places->own_root };
    for (size_t i = 0; i < ARRAY_LEN(roots); i++) {
        AUTO_CLOSE int fd = roots[i] ? root_open(roots[i], mapping->path) : -1;
        if (roots[i] && fd < 0 && errno != ENOENT)
            reason = errno;
        if (is_mapped_file(fd, mapping, status) &&
            !mapped_file_changed_after(status, places->mapped_ns))
            return take_fd(&fd);
    }
    if (reason == EMFILE || reason == ENFILE)
        return error_set(err, "too many files are open; raise the limit with 'ulimit -n'");
    if (reason == EACCES || reason == EPERM)
        return error_set(err, "permission was denied; run hotwalk as root");
    return error_set(err, "it was deleted or replaced, and its process had ended, before it could "
                          "be opened; keep the file until the recording ends");
}

bool mapped_file_is_elf(int fd)
{
    char magic[SELFMAG];
    return pread(fd, magic, sizeof(magic), 0) == sizeof(magic) &&
           memcmp(magic, ELFMAG, SELFMAG) == 0;
}
