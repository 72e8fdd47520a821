/* Reads a living target's memory. What comes back is as hostile as a file, and may be newer than
 * any sample. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/scope.h"

/* One program in one process. */
struct memory_owner {
    uint32_t pid;
    uint64_t first_stack_top; /* tells it from itself after an exec */
    int64_t seen_ns;          /* when it had the PID, on the monotonic clock */
};

/* What a reader may still spend. Reads take from it, and its owner fills it again. */
struct memory_budget {
    uint64_t bytes;     /* a read costs whole pages */
    int64_t elapsed_ns; /* a read may wait for a page that is swapped out */
};

struct memory;

/*
 * NULL with errno set: ESRCH if the process is gone or runs another program, and EACCES without the
 * right to attach to it. Once open, it never reads a later program or another owner of the PID.
 */
struct memory *memory_open(const struct memory_owner *owner);
void memory_free(struct memory *memory); /* accepts NULL */
DEFINE_FREEP(memory)

/*
 * Reads all `size` bytes, or returns false with errno set: EFAULT where some are not mapped, ESRCH
 * once the program has ended, and EDQUOT if the budget does not allow it.
 */
bool memory_read(const struct memory *memory, uint64_t addr, void *bytes, size_t size,
                 struct memory_budget *budget);

/*
 * Reads the 4,096 bytes of one page, and fails likewise. For a page that is absent, as when it is
 * swapped out or in a file, it waits only so long, and then fails with EAGAIN.
 */
bool memory_read_page(struct memory *memory, uint64_t addr, void *page, int64_t timeout_ns);
