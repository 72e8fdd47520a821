/*
 * Lets a recorded program wait until hotwalk has handled all that it did so far. What hotwalk reads
 * of a living process is then not a matter of how soon it gets a CPU.
 *
 * hotwalk handles samples and mappings in the order of their times, and opens each file that is
 * mapped as code. So the program maps a new file, and waits for that to be opened.
 */
#pragma once

#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/inotify.h>
#include <sys/mman.h>
#include <unistd.h>

struct bookmark {
    char path[32];
    struct pollfd opened;
    int fd;
};

static inline int bookmark_map(const struct bookmark *mark)
{
    return mmap(NULL, 4096, PROT_READ | PROT_EXEC, MAP_PRIVATE, mark->fd, 0) != MAP_FAILED;
}

static inline struct bookmark bookmark_set(void)
{
    struct bookmark mark = { "/tmp/hotwalk-mark.XXXXXX", { inotify_init1(IN_CLOEXEC), POLLIN } };
    mark.fd = mkstemp(mark.path);
    if (ftruncate(mark.fd, 4096) < 0 || inotify_add_watch(mark.opened.fd, mark.path, IN_OPEN) < 0 ||
        !bookmark_map(&mark)) {
        perror("cannot set a bookmark");
        _exit(1);
    }
    return mark;
}

static inline void bookmark_await(struct bookmark mark)
{
    int seconds_left = 30;
    /* The mapping's record may be lost among those of other programs. */
    while (poll(&mark.opened, 1, 1000) <= 0 && --seconds_left)
        bookmark_map(&mark);
    close(mark.opened.fd);
    close(mark.fd);
    unlink(mark.path);
    if (seconds_left)
        return;
    fputs("hotwalk did not come to the bookmark\n", stderr);
    _exit(1);
}
