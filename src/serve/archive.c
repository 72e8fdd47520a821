/* Counts references to compressed windows. */
#include "serve/archive.h"

#include "base/alloc.h"
#include "formats/format.h"

struct packed_window *packed_window_new(const struct profile *profile)
{
    AUTO(buffer_free) struct buffer roomy = { 0 };
    pprof_encode(profile, &roomy);
    struct packed_window *window = alloc_one(struct packed_window);
    window->stretch = window_stretch(profile);
    window->pprof = (struct buffer){ alloc_copy(roomy.items, roomy.len), roomy.len, roomy.len };
    window->references = 1;
    return window;
}

struct packed_window *packed_window_ref(struct packed_window *window)
{
    window->references++;
    return window;
}

void packed_window_unref(struct packed_window *window)
{
    if (--window->references > 0)
        return;
    buffer_free(&window->pprof);
    free(window);
}

void archive_add(struct archive *archive, struct packed_window *window)
{
    vec_push(&archive->windows, packed_window_ref(window));
    archive->bytes += window->pprof.len;
}

void archive_trim(struct archive *archive, int64_t max_age_ns, size_t max_bytes)
{
    while (archive->windows.len > 1) {
        struct packed_window *oldest = archive->windows.items[0];
        const struct packed_window *newest = archive->windows.items[archive->windows.len - 1];
        if (archive->bytes <= max_bytes &&
            newest->stretch.to_ns - oldest->stretch.to_ns <= max_age_ns)
            return;
        archive->bytes -= oldest->pprof.len;
        packed_window_unref(oldest);
        vec_drop_first(&archive->windows, 1);
    }
}

void archive_free(struct archive *archive)
{
    vec_for_each(window, &archive->windows)
        packed_window_unref(*window);
    vec_free(&archive->windows);
    archive->bytes = 0;
}
