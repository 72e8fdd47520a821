/* An open /proc/PID/mem belongs to one address space, so its owner is checked only once. */
#include "process/memory.h"

#include <fcntl.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/map.h"
#include "process/procfs.h"
#include "process/slow_read.h"

enum {
    PAGE_BYTES = SLOW_READ_SIZE,
};

#define PAGEMAP_IS_PRESENT (UINT64_C(1) << 63)

struct memory {
    int fd;
    int pagemap_fd;          /* -1 on a kernel without that file */
    struct slow_read *stuck; /* a read that was not waited out; or NULL */
    struct map present;      /* the pages that were found so since that time */
    int64_t present_since_ns;
};

/* A forked process has its parent's stack, so only its age tells it from a sibling with its PID. */
static bool is_owner(const struct memory_owner *owner)
{
    struct proc_stat stat;
    if (!procfs_live_thread(owner->pid, &stat) || stat.first_stack_top != owner->first_stack_top)
        return false;
    int64_t seen_since_boot_ns =
        owner->seen_ns - clock_monotonic_ns() + clock_read_ns(CLOCK_BOOTTIME);
    return (int64_t)stat.start_ticks * (NS_PER_SECOND / sysconf(_SC_CLK_TCK)) <= seen_since_boot_ns;
}

struct memory *memory_open(const struct memory_owner *owner)
{
    struct proc_stat stat;
    uint32_t tid = procfs_live_thread(owner->pid, &stat) ?: owner->pid;
    char path[64];
    snprintf(path, sizeof(path), "/proc/%u/task/%u/mem", owner->pid, tid);
    AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0 && errno != ENOENT)
        return NULL;
    snprintf(path, sizeof(path), "/proc/%u/task/%u/pagemap", owner->pid, tid);
    AUTO_CLOSE int pagemap_fd = open(path, O_RDONLY | O_CLOEXEC);
    /* After the opening, so that an exec in between cannot go unnoticed. */
    if (fd < 0 || !is_owner(owner)) {
        errno = ESRCH;
        return NULL;
    }
    struct memory *memory = alloc_one(struct memory);
    memory->fd = take_fd(&fd);
    memory->pagemap_fd = take_fd(&pagemap_fd);
    return memory;
}

void memory_free(struct memory *memory)
{
    if (!memory)
        return;
    close(memory->fd);
    scope_close(&memory->pagemap_fd);
    slow_read_free(memory->stuck);
    map_free(&memory->present);
    free(memory);
}

static bool fail_with(int reason)
{
    errno = reason;
    return false;
}

bool memory_read(const struct memory *memory, uint64_t addr, void *bytes, size_t size,
                 struct memory_budget *budget)
{
    if (addr > INT64_MAX || size > INT64_MAX - addr)
        return fail_with(EFAULT);
    uint64_t cost = (addr % PAGE_BYTES + size + PAGE_BYTES - 1) / PAGE_BYTES * PAGE_BYTES;
    if (cost > budget->bytes || budget->elapsed_ns <= 0)
        return fail_with(EDQUOT);
    int64_t before_ns = clock_monotonic_ns();
    ssize_t got = pread(memory->fd, bytes, size, (off_t)addr);
    budget->bytes -= cost;
    budget->elapsed_ns -= clock_monotonic_ns() - before_ns;
    return got == (ssize_t)size || fail_with(got == 0 ? ESRCH : EFAULT);
}

/*
 * Also true once the program has ended, when a read fails at once. Asking costs as much as reading,
 * so a yes holds for a second.
 */
static bool is_present(struct memory *memory, uint64_t addr)
{
    int64_t now_ns = clock_monotonic_ns();
    if (now_ns - memory->present_since_ns > NS_PER_SECOND) {
        map_free(&memory->present);
        memory->present_since_ns = now_ns;
    }
    if (map_find(&memory->present, addr))
        return true;
    uint64_t entry;
    off_t offset = (off_t)(addr / (uint64_t)getpagesize() * sizeof(entry));
    if (pread(memory->pagemap_fd, &entry, sizeof(entry), offset) == sizeof(entry) &&
        !(entry & PAGEMAP_IS_PRESENT))
        return false;
    map_insert(&memory->present, addr, NULL);
    return true;
}

static bool read_absent_page(struct memory *memory, uint64_t addr, void *page, int64_t timeout_ns,
                             ssize_t *got)
{
    if (memory->stuck && !slow_read_wait(memory->stuck, 0, NULL, got))
        return false;
    slow_read_free(memory->stuck);
    memory->stuck = slow_read_start(memory->fd, addr);
    if (!memory->stuck || !slow_read_wait(memory->stuck, timeout_ns, page, got))
        return false;
    slow_read_free(take_pointer(memory->stuck));
    return true;
}

bool memory_read_page(struct memory *memory, uint64_t addr, void *page, int64_t timeout_ns)
{
    ssize_t got;
    if (addr > INT64_MAX - PAGE_BYTES)
        return fail_with(EFAULT);
    if (is_present(memory, addr))
        got = pread(memory->fd, page, PAGE_BYTES, (off_t)addr);
    else if (!read_absent_page(memory, addr, page, timeout_ns, &got))
        return fail_with(EAGAIN);
    return got == PAGE_BYTES || fail_with(got == 0 ? ESRCH : EFAULT);
}
