/* Reads on a thread of its own, for a page that may take any time to come. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

enum {
    SLOW_READ_SIZE = 4096,
};

struct slow_read;

/* Starts a pread on a copy of `fd`. NULL if too many earlier ones are still stuck. */
struct slow_read *slow_read_start(int fd, uint64_t offset);
/* False if it is not done by then. Otherwise `got` is the result of pread. `page` may be NULL. */
bool slow_read_wait(struct slow_read *read, int64_t timeout_ns, void *page, ssize_t *got);
/* Accepts NULL, and one that is not done. */
void slow_read_free(struct slow_read *read);
