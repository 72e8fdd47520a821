/*
 * The input is a function's kind, first line and two sampled lines in a byte each, then its name
 * and a NUL, then a source file in which it is sought.
 */
#include <sys/mman.h>

#include "annotate/source_file.h"
#include "base/cursor.h"
#include "base/scope.h"
#include "base/text.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static bool load(struct source_file *file, struct cursor text)
{
    AUTO_CLOSE int fd = memfd_create("source", MFD_CLOEXEC);
    if (pwrite(fd, text.next, text.left, 0) < 0)
        abort();
    return source_file_load(file, fd) == 0;
}

/* Lines come once each and in order, and cannot control a terminal. */
static void check_lines(const struct source_file *file, const vec_u32 *lines)
{
    for (size_t i = 0; i < lines->len; i++) {
        AUTO(buffer_free) struct buffer text = { 0 };
        source_file_add_line(file, lines->items[i], &text);
        if ((i && lines->items[i] <= lines->items[i - 1]) ||
            !text_is_clean(buffer_text(&text), text.len))
            abort();
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct cursor in = cursor_over(data, size);
    uint8_t numbers[4];
    cursor_read(&in, numbers, sizeof(numbers));
    AUTO(profile_freep) struct profile *profile = profile_new();
    struct frame frame = { .kind = numbers[0],
                           .start_line = numbers[1],
                           .function = profile_add_string(profile, cursor_string(&in)) };
    struct line_cost costs[] = { { numbers[2] }, { numbers[2] + 1U + numbers[3] } };
    const struct listing listing = { .frame = &frame, .lines = { costs, ARRAY_LEN(costs) } };

    AUTO(source_file_free) struct source_file file = { 0 };
    if (in.failed || !load(&file, in) || !source_file_has_lines(&file, &listing) ||
        !source_file_may_define(&file, profile, &listing, size % 2))
        return 0;
    AUTO(vec_release) vec_u32 lines = { 0 };
    source_file_choose_lines(&file, profile, &listing, &lines);
    check_lines(&file, &lines);
    return 0;
}
