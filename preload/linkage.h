/* How a preloaded library meets the program that it is loaded into. */
#pragma once

#include <stdbool.h>

/* All else is hidden. */
#define EXPORT __attribute__((visibility("default")))
/* A symbol that the program may lack. Its address is then NULL. */
#define OPTIONAL_IMPORT __attribute__((weak, visibility("default")))

/* False under another C library, such as musl. */
bool linkage_is_glibc(void);

/* As pthread_atfork, which glibc has only in its static part. Any function may be NULL. */
bool linkage_at_fork(void (*prepare)(void), void (*in_parent)(void), void (*in_child)(void));
