/* Spells and parses the names of windows, and cuts a range out of them. */
#include "formats/windows.h"

#include <inttypes.h>
#include <sys/param.h>
#include <sys/stat.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/text.h"
#include "formats/read.h"
#include "formats/window_cut.h"
#include "profile/coverage.h"
#include "profile/event_copy.h"
#include "profile/moment.h"

static int read_moment(const char *text, int64_t origin_ns, int64_t near_ns, int64_t *unix_ns,
                       struct error *err)
{
    struct moment moment;
    if (moment_parse(text, clock_unix_ns(), near_ns, &moment, err) < 0)
        return -1;
    *unix_ns = moment.is_offset ? value_add(origin_ns, moment.ns) : moment.ns;
    return 0;
}

int stretch_parse(const char *from, const char *to, int64_t origin_ns, struct stretch *stretch,
                  struct error *err)
{
    *stretch = (struct stretch){ 0, INT64_MAX };
    if (from && read_moment(from, origin_ns, 0, &stretch->from_ns, err) < 0)
        return error_prefix(err, "the start of the range");
    if (to && read_moment(to, origin_ns, 0, &stretch->to_ns, err) < 0)
        return error_prefix(err, "the end of the range");
    /* At 14:05, a range from 14:00 to 14:10 does not end yesterday. */
    if (to && stretch->to_ns <= stretch->from_ns)
        read_moment(to, origin_ns, stretch->from_ns, &stretch->to_ns, err);
    if (stretch->to_ns <= stretch->from_ns)
        return error_set(err, "the range does not start before it ends; swap its two times");
    return 0;
}

struct stretch window_stretch(const struct profile *profile)
{
    int64_t end_ns = profile->start_unix_ns + profile->duration_ns;
    return (struct stretch){ profile->start_unix_ns / NS_PER_MS * NS_PER_MS,
                             (end_ns / NS_PER_MS + 1) * NS_PER_MS };
}

struct window_name window_name(struct stretch window)
{
    struct window_name name;
    struct tm calendar;
    time_t seconds = window.from_ns / NS_PER_SECOND;
    size_t length = strftime(name.text, sizeof(name.text), "hotwalk-%Y%m%dT%H%M%S",
                             gmtime_r(&seconds, &calendar));
    snprintf(name.text + length, sizeof(name.text) - length, ".%03" PRId64 "Z-%" PRId64 "ms.pb.gz",
             window.from_ns % NS_PER_SECOND / NS_PER_MS,
             (window.to_ns - window.from_ns) / NS_PER_MS);
    return name;
}

bool window_parse_name(const char *name, struct stretch *window)
{
    const int64_t max_seconds = INT64_MAX / NS_PER_SECOND / 2;
    struct tm calendar = { 0 };
    const char *fraction = strptime(name, "hotwalk-%Y%m%dT%H%M%S.", &calendar);
    if (!fraction)
        return false;
    char *rest;
    time_t seconds = timegm(&calendar);
    uint64_t start_ms = strtoull(fraction, &rest, 10);
    uint64_t length_ms = text_starts_with(rest, "Z-") ? strtoull(rest + 2, NULL, 10) : 0;
    if (seconds < 0 || seconds > max_seconds || start_ms >= 1000 || length_ms == 0 ||
        length_ms > UINT32_MAX)
        return false;
    window->from_ns = seconds * NS_PER_SECOND + (int64_t)start_ms * NS_PER_MS;
    window->to_ns = window->from_ns + (int64_t)length_ms * NS_PER_MS;
    return strcmp(window_name(*window).text, name) == 0;
}

static int compare_windows(const void *left, const void *right)
{
    const struct stretch *a = left, *b = right;
    return a->from_ns != b->from_ns ? COMPARE(a->from_ns, b->from_ns) : COMPARE(a->to_ns, b->to_ns);
}

int windows_list(const char *folder, vec_stretch *windows, struct error *err)
{
    AUTO_CLOSEDIR DIR *listing = opendir(folder);
    if (!listing)
        return error_from_errno(err, "cannot list %s", folder);
    for (const struct dirent *entry; (entry = readdir(listing));) {
        struct stretch window;
        if (window_parse_name(entry->d_name, &window))
            vec_push(windows, window);
    }
    vec_sort(windows, compare_windows);
    return 0;
}

static void count_fault(struct window_sum *sum, const struct error *fault)
{
    if (sum->unreadable++ == 0)
        sum->first_fault = *fault;
}

static void add_latest(struct window_sum *sum)
{
    AUTO(profile_freep) struct profile *latest = take_pointer(sum->latest);
    struct error err;
    if (latest && bounded_sum_add(&sum->bounded, latest, sum->max_bytes, &err) < 0) {
        error_format_prefix(&err, "%s", sum->latest_name.text);
        count_fault(sum, &err);
    }
}

/* Merging would drop them too, but by copying the whole sum for every window. */
static void drop_replaced_levels(struct profile **window, const struct profile *next)
{
    const struct profile *old = *window;
    uint32_t replaced = 0;
    for (size_t i = 0; i < old->metrics.len; i++)
        if (old->metrics.items[i].traits.over_time == OVER_TIME_LAST_STANDS &&
            profile_find_metric(next, profile_string(old, old->metrics.items[i].name)) >= 0)
            replaced |= UINT32_C(1) << i;
    /* Windows that overlap are of different recordings. */
    if (!replaced || next->start_unix_ns < value_add(old->start_unix_ns, old->duration_ns / 2))
        return;
    AUTO(copier_free) struct copier copier = copier_start(old);
    for (uint32_t id = 0; id < profile_sample_count(old); id++) {
        int64_t values[PROFILE_MAX_METRICS];
        for (size_t i = 0; i < old->metrics.len; i++)
            values[i] = replaced >> i & 1 ? 0 : profile_values(old, id)[i];
        if (!values_are_zero(values, old->metrics.len))
            profile_add_sample(copier.to, copier_sample(&copier, id), values);
    }
    copier_events(&copier, NULL);
    profile_free(*window);
    *window = copier.to;
}

/* Takes over the window. */
static void add_window(struct window_sum *sum, struct profile *window)
{
    AUTO(profile_freep) struct profile *owned = window;
    struct stretch whole = { window->start_unix_ns,
                             value_add(window->start_unix_ns, window->duration_ns) };
    struct stretch part = { MAX(whole.from_ns, sum->range.from_ns),
                            MIN(whole.to_ns, sum->range.to_ns) };
    if (whole.from_ns <= 0 || part.from_ns >= part.to_ns)
        return;
    bool is_partial = part.from_ns != whole.from_ns || part.to_ns != whole.to_ns;
    if (is_partial && !window->has_timeline)
        profile_add_notice(window,
                           "a window at the edge of the range has no times, so all of it is "
                           "counted; serve keeps them with a shorter --window");
    struct profile *piece =
        is_partial && window->has_timeline ? window_cut(window, part) : take_pointer(owned);
    if (sum->narrow && !(piece = sum->narrow(sum->context, piece)))
        return;
    if (sum->latest)
        drop_replaced_levels(&sum->latest, piece);
    add_latest(sum);
    sum->latest = piece;
    sum->latest_name = window_name(window_stretch(piece));
}

void window_sum_add_bytes(struct window_sum *sum, const void *bytes, size_t size, const char *name)
{
    struct error err;
    struct profile *window = profile_read_bytes(bytes, size, name, &err);
    if (window)
        add_window(sum, window);
    else
        count_fault(sum, &err);
}

struct profile *window_read(const char *folder, struct stretch window, struct error *err)
{
    AUTO_FREE char *path = alloc_printf("%s/%s", folder, window_name(window).text);
    /* The server may have deleted it since it was listed, and a FIFO would block for ever. */
    struct stat status;
    if (stat(path, &status) == 0 ? !S_ISREG(status.st_mode) : errno == ENOENT)
        return NULL;
    return profile_read_path(path, err);
}

void window_sum_add_file(struct window_sum *sum, const char *folder, struct stretch window)
{
    if (!stretch_overlaps(window, sum->range))
        return;
    struct error err = { 0 };
    struct profile *profile = window_read(folder, window, &err);
    if (profile)
        add_window(sum, profile);
    else if (*err.message)
        count_fault(sum, &err);
}

void window_sum_free(struct window_sum *sum)
{
    profile_free(take_pointer(sum->latest));
    bounded_sum_free(&sum->bounded);
}

struct profile *window_sum_finish(struct window_sum *sum, struct stretch available,
                                  struct error *err)
{
    add_latest(sum);
    if (!sum->bounded.profile && sum->unreadable) {
        *err = sum->first_fault;
    } else if (!sum->bounded.profile) {
        AUTO(buffer_free) struct buffer times = { 0 };
        moment_spell(available.from_ns, &times);
        buffer_add_text(&times, " to ");
        moment_spell(available.to_ns, &times);
        error_format(err, "nothing was recorded in that range; there are windows from %s",
                     buffer_text(&times));
    } else if (sum->unreadable) {
        AUTO_FREE char *notice = alloc_printf("%zu of the windows could not be read, such as %s",
                                              sum->unreadable, sum->first_fault.message);
        profile_add_notice(sum->bounded.profile, notice);
    }
    if (sum->bounded.profile)
        coverage_widen(sum->bounded.profile,
                       (struct stretch){ MAX(sum->range.from_ns, available.from_ns),
                                         MIN(sum->range.to_ns, available.to_ns) });
    return take_pointer(sum->bounded.profile);
}

static struct profile *read_folder(const char *folder, const char *from, const char *to,
                                   struct error *err)
{
    const size_t max_bytes = 256 << 20;
    AUTO(vec_release) vec_stretch windows = { 0 };
    if (windows_list(folder, &windows, err) < 0)
        return NULL;
    if (!windows.len) {
        error_format(err,
                     "%s is a folder without windows; name the files in it, or a folder that "
                     "'hotwalk serve --dir' has written to",
                     folder);
        return NULL;
    }
    struct stretch available = { windows.items[0].from_ns, windows.items[windows.len - 1].to_ns };
    struct window_sum sum = { .max_bytes = max_bytes };
    if (stretch_parse(from, to, available.from_ns, &sum.range, err) < 0)
        return NULL;
    vec_for_each(window, &windows)
        window_sum_add_file(&sum, folder, *window);
    struct profile *profile = window_sum_finish(&sum, available, err);
    /* A range that was asked for by its times may also reach beyond the folder's windows. */
    if (profile)
        coverage_widen(profile, (struct stretch){
                                    from ? MAX(0, sum.range.from_ns) : available.from_ns,
                                    to ? MIN(sum.range.to_ns, clock_unix_ns()) : available.to_ns });
    return profile;
}

/* The length of the folder's path within the operand, or 0 if it names none. */
static size_t measure_folder(const char *operand)
{
    struct stat status;
    if (stat(operand, &status) == 0)
        return S_ISDIR(status.st_mode) && strcmp(operand, "-") != 0 ? strlen(operand) : 0;
    const char *at = strrchr(operand, '@');
    if (!at)
        return 0;
    AUTO_FREE char *folder = alloc_printf("%.*s", (int)(at - operand), operand);
    return stat(folder, &status) == 0 && S_ISDIR(status.st_mode) ? strlen(folder) : 0;
}

bool windows_names_folder(const char *operand)
{
    return measure_folder(operand) > 0;
}

struct profile *windows_read(const char *operand, const char *from, const char *to,
                             struct error *err)
{
    size_t length = measure_folder(operand);
    if (!length || !operand[length])
        return read_folder(operand, from, to, err);

    AUTO_FREE char *folder = alloc_string(operand);
    char *start = folder + length + 1, *dots = strstr(start, "..");
    if (!dots) {
        error_format(err, "%s has no range after its '@'; write it like FOLDER@14:05..14:10",
                     operand);
        return NULL;
    }
    if (from || to) {
        error_format(err, "%s has a range of its own; leave out --from and --to", operand);
        return NULL;
    }
    folder[length] = *dots = '\0';
    return read_folder(folder, *start ? start : NULL, dots[2] ? dots + 2 : NULL, err);
}
