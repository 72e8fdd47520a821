/* Counts references to compressed windows. */
#include "serve/recent_windows.h"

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

void recent_windows_add(struct recent_windows *recent, struct packed_window *window)
{
    vec_push(&recent->windows, packed_window_ref(window));
    recent->bytes += window->pprof.len;
}

struct recent_windows recent_windows_snapshot(const struct recent_windows *recent,
                                              const struct profile *open_window)
{
    struct recent_windows snapshot = { 0 };
    vec_for_each(window, &recent->windows)
        recent_windows_add(&snapshot, *window);
    if (open_window) {
        struct packed_window *open = packed_window_new(open_window);
        recent_windows_add(&snapshot, open);
        packed_window_unref(open);
    }
    return snapshot;
}

void recent_windows_trim(struct recent_windows *recent, int64_t max_age_ns, size_t max_bytes)
{
    while (recent->windows.len > 1) {
        struct packed_window *oldest = recent->windows.items[0];
        const struct packed_window *newest = recent->windows.items[recent->windows.len - 1];
        if (recent->bytes <= max_bytes &&
            newest->stretch.to_ns - oldest->stretch.to_ns <= max_age_ns)
            return;
        recent->bytes -= oldest->pprof.len;
        packed_window_unref(oldest);
        vec_drop_first(&recent->windows, 1);
    }
}

void recent_windows_free(struct recent_windows *recent)
{
    vec_for_each(window, &recent->windows)
        packed_window_unref(*window);
    vec_free(&recent->windows);
    recent->bytes = 0;
}
