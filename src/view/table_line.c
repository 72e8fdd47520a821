/* Cuts a name between two characters, but never to a stump. */
#include "view/table_line.h"

#include <sys/param.h>

enum {
    MIN_NAME_COLUMNS = 24
};

void table_end_line(struct buffer *out, size_t start, size_t name_start, size_t columns)
{
    size_t end = MAX(start + columns, name_start + MIN_NAME_COLUMNS);
    if (columns && out->len > end) {
        for (out->len = end - strlen("..."); (out->items[out->len] & 0xc0) == 0x80;)
            out->len--;
        buffer_add_text(out, "...");
    }
    buffer_add_char(out, '\n');
}
