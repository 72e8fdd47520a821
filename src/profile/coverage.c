/* Keeps a profile's gaps as the complement of the stretches that were recorded. */
#include "profile/coverage.h"

#include <sys/param.h>
#include <time.h>

#include "base/clock.h"

/* Each window reads the wall clock anew, so neighbours do not meet exactly. */
#define LEAST_GAP_NS (50 * NS_PER_MS)

enum {
    MAX_LISTED_GAPS = 5
};

static struct stretch stretch_of(const struct profile *profile)
{
    return (struct stretch){ profile->start_unix_ns,
                             value_add(profile->start_unix_ns, profile->duration_ns) };
}

static struct stretch overlap_of(struct stretch a, struct stretch b)
{
    return (struct stretch){ MAX(a.from_ns, b.from_ns), MIN(a.to_ns, b.to_ns) };
}

static int64_t length_of(struct stretch stretch)
{
    return stretch.to_ns > stretch.from_ns ? stretch.to_ns - stretch.from_ns : 0;
}

int64_t coverage_recorded_ns(const struct profile *profile)
{
    int64_t recorded_ns = profile->duration_ns;
    vec_for_each(gap, &profile->gaps)
        recorded_ns -= length_of(overlap_of(*gap, stretch_of(profile)));
    return recorded_ns;
}

static void list_recorded(const struct profile *profile, vec_stretch *recorded)
{
    struct stretch rest = stretch_of(profile);
    vec_for_each(gap, &profile->gaps) {
        if (!stretch_overlaps(*gap, rest))
            continue;
        if (gap->from_ns > rest.from_ns)
            vec_push(recorded, (struct stretch){ rest.from_ns, gap->from_ns });
        rest.from_ns = gap->to_ns;
    }
    if (length_of(rest))
        vec_push(recorded, rest);
}

static int earliest_first(const void *left, const void *right)
{
    const struct stretch *a = left, *b = right;
    return COMPARE(a->from_ns, b->from_ns);
}

static void set_gaps(struct profile *profile, vec_stretch *recorded, struct stretch whole)
{
    vec_sort(recorded, earliest_first);
    vec_push(recorded, (struct stretch){ whole.to_ns, whole.to_ns });
    profile->gaps.len = 0;
    int64_t reached_ns = whole.from_ns;
    vec_for_each(next, recorded) {
        struct stretch gap = { reached_ns, next->from_ns };
        if (length_of(gap) >= LEAST_GAP_NS)
            vec_push(&profile->gaps, gap);
        reached_ns = MAX(reached_ns, next->to_ns);
    }
}

static struct stretch hull_of(struct stretch a, struct stretch b)
{
    return (struct stretch){ MIN(a.from_ns, b.from_ns), MAX(a.to_ns, b.to_ns) };
}

void coverage_merge(struct profile *sum, const struct profile *more)
{
    /* Nothing is missing between two runs of a command. */
    if (!sum->start_unix_ns || !more->start_unix_ns || !sum->duration_ns || !more->duration_ns ||
        (sum->runs.len && more->runs.len))
        return;
    AUTO(vec_release) vec_stretch recorded = { 0 };
    list_recorded(sum, &recorded);
    list_recorded(more, &recorded);
    set_gaps(sum, &recorded, hull_of(stretch_of(sum), stretch_of(more)));
}

void coverage_widen(struct profile *profile, struct stretch wanted)
{
    AUTO(vec_release) vec_stretch recorded = { 0 };
    list_recorded(profile, &recorded);
    set_gaps(profile, &recorded, hull_of(stretch_of(profile), wanted));
}

void coverage_trim(struct profile *profile)
{
    size_t kept = 0;
    vec_for_each(gap, &profile->gaps)
        if (stretch_overlaps(*gap, stretch_of(profile)))
            profile->gaps.items[kept++] = overlap_of(*gap, stretch_of(profile));
    profile->gaps.len = kept;
}

void coverage_add_stored(struct profile *profile, struct stretch gap)
{
    const vec_stretch *gaps = &profile->gaps;
    if (length_of(gap) && gap.from_ns >= (gaps->len ? gaps->items[gaps->len - 1].to_ns : 0))
        vec_push(&profile->gaps, gap);
}

/* In local time, and as --from and --to take it. */
static void add_moment(struct buffer *out, int64_t unix_ns)
{
    struct tm calendar = { 0 };
    char clock[40], zone[8] = "";
    time_t seconds = unix_ns / NS_PER_SECOND;
    localtime_r(&seconds, &calendar);
    strftime(clock, sizeof(clock), "%FT%T", &calendar);
    strftime(zone, sizeof(zone), "%z", &calendar);
    buffer_add_text(out, clock);
    int milliseconds = (int)(unix_ns % NS_PER_SECOND / NS_PER_MS);
    if (milliseconds)
        buffer_printf(out, ".%03d", milliseconds);
    if (calendar.tm_gmtoff)
        buffer_printf(out, "%.3s:%s", zone, zone + 3);
    else
        buffer_add_char(out, 'Z');
}

bool coverage_describe(const struct profile *profile, struct buffer *out)
{
    const vec_stretch *gaps = &profile->gaps;
    if (!gaps->len)
        return false;
    buffer_add_text(out, "nothing is recorded");
    double unlisted_ns = 0;
    for (size_t i = 0; i < gaps->len; i++) {
        double length_ns = (double)length_of(gaps->items[i]);
        if (i >= MAX_LISTED_GAPS) {
            unlisted_ns += length_ns;
            continue;
        }
        buffer_add_text(out, i ? ", from " : " from ");
        add_moment(out, gaps->items[i].from_ns);
        buffer_add_text(out, " to ");
        add_moment(out, gaps->items[i].to_ns);
        buffer_printf(out, " (%s)", units_duration(length_ns).text);
    }
    if (gaps->len > MAX_LISTED_GAPS)
        buffer_printf(out, ", and for %s in %zu more", units_duration(unlisted_ns).text,
                      gaps->len - MAX_LISTED_GAPS);
    buffer_printf(out, "; that time is left out, and %s remain",
                  units_duration((double)coverage_recorded_ns(profile)).text);
    return true;
}
