/* Builds text or bytes in memory. A zeroed buffer is empty. */
#pragma once

#include "base/vec.h"

struct buffer {
    char *items;
    size_t len, cap;
};

static inline void buffer_add(struct buffer *buffer, const void *bytes, size_t size)
{
    vec_append(buffer, bytes, size);
}

static inline void buffer_add_text(struct buffer *buffer, const char *text)
{
    buffer_add(buffer, text, strlen(text));
}

static inline void buffer_add_char(struct buffer *buffer, char c)
{
    vec_push(buffer, c);
}

__attribute__((format(printf, 2, 3))) void buffer_printf(struct buffer *buffer, const char *format,
                                                         ...);
/* The contents with a NUL after them, valid until the next change. */
__attribute__((returns_nonnull)) char *buffer_text(struct buffer *buffer);
/* Appends a small file of the kernel's, such as one in /proc. Returns -1 with errno set. */
int buffer_add_file(struct buffer *buffer, int dir_fd, const char *path, size_t max_size);
/* Leaves the buffer empty and usable, so `AUTO(buffer_free) struct buffer b = { 0 };` works. */
void buffer_free(struct buffer *buffer);
