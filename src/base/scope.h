/* Releases a variable's resource when it leaves its scope. */
#pragma once

#include <dirent.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static inline void scope_free(void *pointer)
{
    free(*(void **)pointer);
}

static inline void scope_close(const int *fd)
{
    int saved = errno;
    if (*fd >= 0)
        close(*fd);
    errno = saved;
}

static inline void scope_closedir(DIR **dir)
{
    if (*dir)
        closedir(*dir);
}

#define AUTO(release) __attribute__((cleanup(release), unused))
#define AUTO_FREE AUTO(scope_free)
#define AUTO_CLOSE AUTO(scope_close)
#define AUTO_CLOSEDIR AUTO(scope_closedir)

/* Defines NAME_freep, for `AUTO(NAME_freep) struct NAME *p`, from NAME_free. */
#define DEFINE_FREEP(name)                                 \
    static inline void name##_freep(struct name **pointer) \
    {                                                      \
        name##_free(*pointer);                             \
    }

/* These hand a resource on to a new owner, so that the scope no longer releases it. */
#define take_pointer(variable)           \
    ({                                   \
        __auto_type taken_ = (variable); \
        (variable) = NULL;               \
        taken_;                          \
    })

static inline int take_fd(int *fd)
{
    int taken = *fd;
    *fd = -1;
    return taken;
}
