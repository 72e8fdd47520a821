/* Streams a perf map past its reader, so that its size costs no memory. */
#include "runtime/perf_map/perf_map.h"

#include <ctype.h>
#include <string.h>
#include <sys/param.h>

#include "base/alloc.h"
#include "base/scope.h"

enum {
    MAX_NAME_BYTES = 1024,
    CHUNK_BYTES = 64 << 10,
};

/* A number and the blanks after it. */
static bool scan_hex(char **text, uint64_t *value)
{
    if (!isxdigit((unsigned char)**text))
        return false;
    *value = strtoull(*text, text, 16);
    size_t blanks = strspn(*text, " \t");
    *text += blanks;
    return blanks > 0;
}

static void read_line(char *text, uint64_t end_offset, perf_map_visitor *visit, void *context)
{
    struct perf_map_line line = { .end_offset = end_offset };
    if (!scan_hex(&text, &line.addr) || !scan_hex(&text, &line.size))
        return;
    size_t length = strnlen(text, MAX_NAME_BYTES);
    while (length && isspace((unsigned char)text[length - 1]))
        length--;
    text[length] = '\0';
    line.name = text;
    if (length)
        visit(context, &line);
}

static bool read_chunk(const struct perf_map_text *text, uint64_t offset, char *chunk, size_t size)
{
    if (!text->bytes)
        return pread(text->fd, chunk, size, (off_t)offset) == (ssize_t)size;
    memcpy(chunk, text->bytes + offset, size);
    return true;
}

bool perf_map_read(const struct perf_map_text *text, struct budget *budget, perf_map_visitor *visit,
                   void *context)
{
    AUTO_FREE char *chunk = alloc_resize(NULL, 1, CHUNK_BYTES + 1);
    /* Only the start of a line matters, so the rest of a long one is read over. */
    const size_t max_kept = 2 * MAX_NAME_BYTES;
    size_t kept = 0;
    for (uint64_t offset = 0; offset < text->size;) {
        size_t size = MIN(CHUNK_BYTES - kept, text->size - offset);
        if (!budget_allows(budget, CHUNK_BYTES) || !read_chunk(text, offset, chunk + kept, size))
            return false;
        offset += size;
        char *line = chunk, *end = chunk + kept + size;
        for (char *newline; (newline = memchr(line, '\n', (size_t)(end - line)));) {
            *newline = '\0';
            read_line(line, offset - (uint64_t)(end - newline - 1), visit, context);
            line = newline + 1;
        }
        kept = MIN((size_t)(end - line), max_kept);
        memmove(chunk, line, kept);
    }
    chunk[kept] = '\0';
    /* The last line needs no newline. But at a block's end, the rest of its name is yet to come. */
    if (text->size % PERF_MAP_BLOCK_BYTES)
        read_line(chunk, text->size, visit, context);
    return !budget->is_spent;
}
