/* Wraps malloc so that callers need no check. */
#include "base/alloc.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void (*failure_handler)(void);

void alloc_set_failure_handler(void (*handler)(void))
{
    failure_handler = handler;
}

void alloc_fail(void)
{
    if (failure_handler)
        failure_handler();
    abort();
}

void *alloc_zeroed(size_t count, size_t size)
{
    void *memory = calloc(count ? count : 1, size ? size : 1);
    if (!memory)
        alloc_fail();
    return memory;
}

void *alloc_resize(void *old, size_t count, size_t size)
{
    void *memory = reallocarray(old, count ? count : 1, size ? size : 1);
    if (!memory)
        alloc_fail();
    return memory;
}

void *alloc_copy(const void *bytes, size_t size)
{
    void *copy = alloc_resize(NULL, 1, size);
    if (size)
        memcpy(copy, bytes, size);
    return copy;
}

char *alloc_string(const char *text)
{
    return alloc_copy(text, strlen(text) + 1);
}

char *alloc_printf(const char *format, ...)
{
    char *text;
    va_list args;
    va_start(args, format);
    int length = vasprintf(&text, format, args);
    va_end(args);
    if (length < 0)
        alloc_fail();
    return text;
}
