/* Writes folded text: one sorted line for each distinct path. */
#include "formats/format.h"

struct line {
    size_t start, size; /* in the text of all lines */
    int64_t value;
};

static int compare_lines(const void *left, const void *right, void *text)
{
    const struct line *a = left, *b = right;
    int order = memcmp((char *)text + a->start, (char *)text + b->start,
                       a->size < b->size ? a->size : b->size);
    return order ? order : COMPARE(a->size, b->size);
}

int folded_write(struct display *display, struct buffer *out, struct error *err)
{
    AUTO(interner_free) struct interner paths = { 0 };
    AUTO(buffer_free) struct buffer text = { 0 };
    AUTO(vec_release) VEC(struct line) lines = { 0 };
    for (uint32_t sample = 0; sample < profile_sample_count(display->profile); sample++) {
        int64_t value = display_value(display, sample);
        if (!value)
            continue;
        struct path path = display_path(display, sample);
        uint32_t id = interner_add(&paths, path.names, path.len * sizeof(*path.names));
        if (id >= lines.len) {
            size_t start = text.len;
            display_add_folded(display, &text, path);
            buffer_add_char(&text, ' ');
            vec_push(&lines, { start, text.len - start });
        }
        lines.items[id].value = value_add(lines.items[id].value, value);
    }
    if (!lines.len)
        return 0;
    qsort_r(lines.items, lines.len, sizeof(*lines.items), compare_lines, text.items);

    /* Names that differ only in a replaced character share a line. */
    int64_t value = 0;
    for (struct line *line = lines.items, *end = line + lines.len; line < end; line++) {
        value = value_add(value, line->value);
        if (line + 1 < end && compare_lines(line, line + 1, text.items) == 0)
            continue;
        buffer_add(out, text.items + line->start, line->size);
        measure_add_count(&display->measure, out, value);
        buffer_add_char(out, '\n');
        value = 0;
    }
    return 0;
}
