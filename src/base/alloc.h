/* Allocates memory that is always there: running out ends the program through one handler. */
#pragma once

#include <stddef.h>

/* The handler must not return. Without one, running out of memory aborts. */
void alloc_set_failure_handler(void (*handler)(void));
__attribute__((noreturn)) void alloc_fail(void);

__attribute__((returns_nonnull, malloc)) void *alloc_zeroed(size_t count, size_t size);
__attribute__((returns_nonnull)) void *alloc_resize(void *old, size_t count, size_t size);
__attribute__((returns_nonnull)) void *alloc_copy(const void *bytes, size_t size);
__attribute__((returns_nonnull)) char *alloc_string(const char *text);
__attribute__((returns_nonnull, format(printf, 1, 2))) char *alloc_printf(const char *format, ...);

#define alloc_one(type) ((type *)alloc_zeroed(1, sizeof(type)))
