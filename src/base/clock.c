/* Finds how far a time namespace moves the monotonic clock. */
#include "base/clock.h"

#include <fcntl.h>
#include <pthread.h>
#include <sys/stat.h>

#include "base/alloc.h"
#include "base/buffer.h"
#include "base/scope.h"

static ino_t namespace_of(const char *process, const char *name)
{
    AUTO_FREE char *path = alloc_printf("/proc/%s/ns/%s", process, name);
    struct stat status;
    return stat(path, &status) == 0 ? status.st_ino : 0;
}

static int64_t read_offset_ns(const char *process)
{
    /* The file is about the process's next children. One that has made a namespace for them alone
     * is most likely in none itself. */
    if (namespace_of(process, "time") != namespace_of(process, "time_for_children"))
        return 0;
    AUTO_FREE char *path = alloc_printf("/proc/%s/timens_offsets", process);
    AUTO(buffer_free) struct buffer text = { 0 };
    if (buffer_add_file(&text, AT_FDCWD, path, 4096) < 0)
        return 0;
    /* "monotonic SECONDS NANOSECONDS" comes first. */
    char *rest = strchrnul(buffer_text(&text), ' ');
    int64_t seconds = strtoll(rest, &rest, 10);
    return seconds * NS_PER_SECOND + strtoll(rest, NULL, 10);
}

int64_t clock_monotonic_offset_ns(uint32_t pid)
{
    AUTO_FREE char *process = alloc_printf("%u", pid);
    return read_offset_ns(process);
}

static int64_t own_offset_ns;

static void read_own_offset(void)
{
    int saved = errno;
    own_offset_ns = read_offset_ns("self");
    errno = saved;
}

int64_t clock_monotonic_ns(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, read_own_offset);
    return clock_read_ns(CLOCK_MONOTONIC) - own_offset_ns;
}
