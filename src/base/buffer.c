/* Appends to buffers. */
#include "base/buffer.h"

#include <fcntl.h>
#include <stdarg.h>

#include "base/scope.h"

void buffer_printf(struct buffer *buffer, const char *format, ...)
{
    size_t wanted = 64;
    for (;;) {
        vec_reserve(buffer, wanted);
        size_t room = buffer->cap - buffer->len;
        va_list args;
        va_start(args, format);
        int length = vsnprintf(buffer->items + buffer->len, room, format, args);
        va_end(args);
        if (length < 0)
            return;
        if ((size_t)length < room) {
            buffer->len += (size_t)length;
            return;
        }
        wanted = (size_t)length + 1;
    }
}

char *buffer_text(struct buffer *buffer)
{
    vec_reserve(buffer, 1);
    buffer->items[buffer->len] = '\0';
    return buffer->items;
}

int buffer_add_file(struct buffer *buffer, int dir_fd, const char *path, size_t max_size)
{
    AUTO_CLOSE int fd = openat(dir_fd, path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return -1;
    for (size_t total = 0; total <= max_size;) {
        vec_reserve(buffer, 4096);
        ssize_t got = read(fd, buffer->items + buffer->len, buffer->cap - buffer->len);
        if (got < 0 && errno == EINTR)
            continue;
        if (got <= 0)
            return (int)got;
        buffer->len += (size_t)got;
        total += (size_t)got;
    }
    errno = EFBIG;
    return -1;
}

void buffer_free(struct buffer *buffer)
{
    vec_free(buffer);
}
