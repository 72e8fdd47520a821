/* Loads, completes and stores the index of each hour. A window belongs to the hour of its start. */
#include "serve/catalogue.h"

#include <fcntl.h>
#include <inttypes.h>
#include <sys/stat.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "formats/read.h"

#define HOUR_NS (3600 * NS_PER_SECOND)

enum {
    MAX_INDEX_FILE_BYTES = 16 << 20,
};

static const char name_format[] = "%Y%m%dT%HZ.gz", unfinished_name[] = "unfinished";

static int64_t hour_of(struct stretch window)
{
    return window.from_ns / HOUR_NS;
}

static struct window_name name_of(int64_t hour)
{
    struct window_name name;
    struct tm calendar;
    time_t seconds = hour * (HOUR_NS / NS_PER_SECOND);
    strftime(name.text, sizeof(name.text), name_format, gmtime_r(&seconds, &calendar));
    return name;
}

static int open_index_folder(const struct catalogue *catalogue, bool makes)
{
    if (!catalogue->folder)
        return -1;
    AUTO_FREE char *path = alloc_printf("%s/.index", catalogue->folder);
    if (makes)
        mkdir(path, 0750);
    return open(path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
}

static void load(const struct catalogue *catalogue, int64_t hour, struct hour_index *index)
{
    AUTO_CLOSE int folder = open_index_folder(catalogue, false);
    AUTO(buffer_free) struct buffer bytes = { 0 };
    struct window_name name = name_of(hour);
    struct stat status;
    if (folder >= 0 && fstatat(folder, name.text, &status, AT_SYMLINK_NOFOLLOW) == 0 &&
        S_ISREG(status.st_mode) &&
        buffer_add_file(&bytes, folder, name.text, MAX_INDEX_FILE_BYTES) == 0)
        hour_index_decode(index, bytes.items, bytes.len);
}

/* It is not synced: gzip's checksum shows what a crash has broken. A failure only costs time. */
static void store(const struct catalogue *catalogue, int64_t hour, struct hour_index *index)
{
    AUTO_CLOSE int folder = open_index_folder(catalogue, true);
    if (folder < 0)
        return;
    AUTO(buffer_free) struct buffer bytes = { 0 };
    hour_index_encode(index, &bytes);
    unlinkat(folder, unfinished_name, 0);
    AUTO_CLOSE int fd =
        openat(folder, unfinished_name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0640);
    if (fd >= 0 && write(fd, bytes.items, bytes.len) == (ssize_t)bytes.len &&
        renameat(folder, unfinished_name, folder, name_of(hour).text) == 0)
        index->is_changed = false;
    else
        unlinkat(folder, unfinished_name, 0);
}

static void delete_outdated(const struct catalogue *catalogue)
{
    int fd = open_index_folder(catalogue, false);
    AUTO_CLOSEDIR DIR *listing = fd < 0 ? NULL : fdopendir(fd);
    if (!listing) {
        scope_close(&fd);
        return;
    }
    int64_t first_hour = catalogue->windows.len ? hour_of(catalogue->windows.items[0]) : INT64_MAX;
    for (const struct dirent *entry; (entry = readdir(listing));) {
        struct tm calendar = { 0 };
        if (!strptime(entry->d_name, name_format, &calendar))
            continue;
        int64_t hour = timegm(&calendar) / (HOUR_NS / NS_PER_SECOND);
        if (hour < first_hour && strcmp(entry->d_name, name_of(hour).text) == 0)
            unlinkat(fd, entry->d_name, 0);
    }
}

static void free_index(struct hour_index *index)
{
    hour_index_free(index);
    free(index);
}

void catalogue_free(struct catalogue *catalogue)
{
    map_for_each(entry, &catalogue->resident)
        free_index(entry->pointer);
    map_free(&catalogue->resident);
    map_free(&catalogue->complete);
    vec_free(&catalogue->windows);
}

static int64_t present_hour(const struct catalogue *catalogue)
{
    const vec_stretch *windows = &catalogue->windows;
    return windows->len ? hour_of(windows->items[windows->len - 1]) : 0;
}

static bool stays_resident(const struct catalogue *catalogue, int64_t hour)
{
    return hour >= present_hour(catalogue) - 1;
}

static void evict(struct catalogue *catalogue)
{
    AUTO(vec_release) vec_u64 hours = { 0 };
    map_for_each(entry, &catalogue->resident)
        if (!stays_resident(catalogue, (int64_t)entry->key))
            vec_push(&hours, entry->key);
    vec_for_each(hour, &hours) {
        free_index(map_pointer(&catalogue->resident, *hour));
        map_remove(&catalogue->resident, *hour);
    }
}

static void list_folder(struct catalogue *catalogue)
{
    struct error ignored;
    catalogue->windows.len = 0;
    if (!catalogue->folder || windows_list(catalogue->folder, &catalogue->windows, &ignored) < 0)
        return;
    catalogue->listed_at_ns = clock_monotonic_ns();
    delete_outdated(catalogue);
}

void catalogue_update(struct catalogue *catalogue, const struct recent_windows *recent,
                      int64_t max_list_age_ns)
{
    vec_stretch *windows = &catalogue->windows;
    int64_t recent_from_ns =
        recent->windows.len ? recent->windows.items[0]->stretch.from_ns : INT64_MAX;
    bool has_missed_some =
        recent->windows.len &&
        (!windows->len || windows->items[windows->len - 1].from_ns < recent_from_ns);
    if (!catalogue->listed_at_ns || has_missed_some ||
        clock_monotonic_ns() - catalogue->listed_at_ns > max_list_age_ns)
        list_folder(catalogue);
    while (windows->len && windows->items[windows->len - 1].from_ns >= recent_from_ns)
        windows->len--;
    /* After the clock was set back, only those that keep the order. */
    vec_for_each(window, &recent->windows)
        if (!windows->len || (*window)->stretch.from_ns >= windows->items[windows->len - 1].from_ns)
            vec_push(windows, (*window)->stretch);
    evict(catalogue);
}

static struct profile *read_window(const struct catalogue *catalogue,
                                   const struct recent_windows *recent, struct stretch window)
{
    struct error shown_as_gap;
    for (size_t i = recent->windows.len; i-- > 0;) {
        const struct packed_window *packed = recent->windows.items[i];
        if (packed->stretch.from_ns == window.from_ns && packed->stretch.to_ns == window.to_ns)
            return profile_read_bytes(packed->pprof.items, packed->pprof.len, "a window",
                                      &shown_as_gap);
    }
    return catalogue->folder ? window_read(catalogue->folder, window, &shown_as_gap) : NULL;
}

struct visit {
    struct catalogue *catalogue;
    const struct recent_windows *recent;
    int64_t budget_ns;
    struct chart *chart; /* or NULL */
    size_t first_place;
};

static const struct index_entry *index_window(struct visit *visit, struct hour_index *index,
                                              struct stretch window)
{
    int64_t start_ns = clock_monotonic_ns();
    AUTO(profile_freep)
    struct profile *profile = read_window(visit->catalogue, visit->recent, window);
    const struct index_entry *entry = profile ? hour_index_add(index, window, profile) : NULL;
    visit->budget_ns -= clock_monotonic_ns() - start_ns;
    return entry;
}

/* The windows are of one hour. False if some had to be put off. */
static bool visit_hour(struct visit *visit, size_t first, size_t end)
{
    struct catalogue *catalogue = visit->catalogue;
    int64_t hour = hour_of(catalogue->windows.items[first]);
    struct hour_index *index = map_pointer(&catalogue->resident, (uint64_t)hour);
    if (!index)
        load(catalogue, hour, index = alloc_one(struct hour_index));
    if (visit->chart)
        chart_begin_index(visit->chart, index);
    bool is_done = true;
    for (size_t i = end; i-- > first;) {
        const struct index_entry *entry = hour_index_find(index, catalogue->windows.items[i]);
        bool is_put_off = !entry && visit->budget_ns <= 0;
        if (!entry && !is_put_off)
            entry = index_window(visit, index, catalogue->windows.items[i]);
        is_done &= !is_put_off;
        if (visit->chart && entry)
            chart_add(visit->chart, i - visit->first_place, entry);
        else if (visit->chart && is_put_off)
            chart_put_off(visit->chart, i - visit->first_place);
    }
    if (index->is_changed && hour < present_hour(catalogue))
        store(catalogue, hour, index);
    /* Where it cannot be stored, going on would read the same windows for ever. */
    bool is_kept = !index->is_changed || stays_resident(catalogue, hour);
    if (stays_resident(catalogue, hour))
        map_insert(&catalogue->resident, (uint64_t)hour, NULL)->pointer = index;
    else
        free_index(index);
    return is_done || !is_kept;
}

/* The first window, from `first` on, that is of the same hour as the one before `end`. */
static size_t start_of_hour(const struct catalogue *catalogue, size_t first, size_t end)
{
    const struct stretch *windows = catalogue->windows.items;
    size_t start = end - 1;
    while (start > first && hour_of(windows[start - 1]) == hour_of(windows[end - 1]))
        start--;
    return start;
}

void catalogue_fill_chart(struct catalogue *catalogue, const struct recent_windows *recent,
                          size_t first, size_t end, int64_t budget_ns, struct chart *chart)
{
    struct visit visit = { catalogue, recent, budget_ns, chart, first };
    for (size_t start; end > first; end = start)
        visit_hour(&visit, start = start_of_hour(catalogue, first, end), end);
}

bool catalogue_catch_up(struct catalogue *catalogue, const struct recent_windows *recent,
                        int64_t budget_ns)
{
    int64_t deadline_ns = clock_monotonic_ns() + budget_ns;
    struct visit visit = { catalogue, recent, budget_ns };
    for (size_t start, end = catalogue->windows.len; end > 0; end = start) {
        start = start_of_hour(catalogue, 0, end);
        int64_t hour = hour_of(catalogue->windows.items[start]);
        if (map_find(&catalogue->complete, (uint64_t)hour))
            continue;
        if (!visit_hour(&visit, start, end))
            return true;
        if (hour == present_hour(catalogue))
            continue;
        map_insert(&catalogue->complete, (uint64_t)hour, NULL);
        if (start > 0 && clock_monotonic_ns() > deadline_ns)
            return true;
    }
    return false;
}
