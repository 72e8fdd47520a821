/* Gives the part its share of each sample, and of the counts of samples. */
#include "formats/window_cut.h"

#include <math.h>
#include <sys/param.h>

#include "profile/count_fields.h"
#include "profile/event_copy.h"

/* Times count from the window's start. */
struct cutter {
    const struct profile *window;
    int64_t from_ns, to_ns;
    /* Of whole stacks and of truncated ones, how many samples there are. */
    double in_window[2], in_part[2];
};

/* A value that would last beyond the window is the sum of several waits, which ran side by side. */
static int64_t lasted_until(int64_t value, int64_t start_ns, int64_t window_ns, int64_t until_ns)
{
    int64_t length_ns = MIN(value, window_ns - start_ns);
    int64_t passed_ns = MIN(MAX(until_ns - start_ns, 0), length_ns);
    return (int64_t)((__int128)value * passed_ns / length_ns);
}

static void cut_values(const struct cutter *cutter, uint32_t id, int64_t time_ns, bool is_within,
                       int64_t *values)
{
    const struct profile *window = cutter->window;
    for (size_t i = 0; i < window->metrics.len; i++) {
        struct metric_traits traits = window->metrics.items[i].traits;
        int64_t value = profile_values(window, id)[i];
        if (traits.lasts && value > 0)
            values[i] = lasted_until(value, time_ns, window->duration_ns, cutter->to_ns) -
                        lasted_until(value, time_ns, window->duration_ns, cutter->from_ns);
        else
            values[i] = is_within || traits.over_time == OVER_TIME_LAST_STANDS ? value : 0;
    }
}

static void count_sample(struct cutter *cutter, uint32_t id, bool is_within)
{
    const struct profile *window = cutter->window;
    struct stack stack = profile_stack(window, profile_sample(window, id)->stack);
    bool is_truncated =
        stack.len && profile_frame(window, stack.frames[0])->kind == FRAME_TRUNCATED;
    double count = (double)MAX(profile_ticks(window, id), 1);
    cutter->in_window[is_truncated] += count;
    cutter->in_part[is_truncated] += is_within ? count : 0;
}

static uint64_t share_of(uint64_t count, double share, double (*rounding)(double))
{
    double exact = rounding((double)count * share);
    return exact < (double)count ? (uint64_t)exact : count;
}

/* What was lost has no time. It is shared out by length, and rounded up so that none is hidden. */
static uint64_t cut_count(enum count_rule rule, uint64_t count, double time)
{
    return rule == COUNT_DIVIDED ? share_of(count, time, ceil) : count;
}

static struct sample_counts cut_counts(const struct cutter *cutter)
{
    struct sample_counts counts = cutter->window->counts;
    double time = (double)(cutter->to_ns - cutter->from_ns) / (double)cutter->window->duration_ns;
    for (enum stack_end end = 0; end < STACK_END_COUNT; end++) {
        size_t kind = end != STACK_WHOLE;
        double share =
            cutter->in_window[kind] ? cutter->in_part[kind] / cutter->in_window[kind] : time;
        counts.kept_by_end[end] = share_of(counts.kept_by_end[end], share, round);
    }
    for (enum miss_cause cause = 0; cause < MISS_CAUSE_COUNT; cause++)
        counts.missed_by_cause[cause] =
            cut_count(COUNT_DIVIDED, counts.missed_by_cause[cause], time);
#define COUNT_FIELD(member, stored, rule) counts.member = cut_count(rule, counts.member, time);
#include "profile/count_fields.def"
#undef COUNT_FIELD
    return counts;
}

struct profile *window_cut(const struct profile *window, struct stretch part)
{
    struct cutter cutter = { window, part.from_ns - window->start_unix_ns,
                             part.to_ns - window->start_unix_ns };
    AUTO(copier_free) struct copier copier = copier_start(window);
    copier.to->start_unix_ns = part.from_ns;
    copier.to->duration_ns = part.to_ns - part.from_ns;
    for (uint32_t id = 0; id < profile_sample_count(window); id++) {
        /* A sample's period can begin just before its window does. It still counts only once. */
        int64_t time_ns = MIN(MAX(profile_sample(window, id)->time_ns, 0), window->duration_ns - 1);
        bool is_within = time_ns >= cutter.from_ns && time_ns < cutter.to_ns;
        int64_t values[PROFILE_MAX_METRICS];
        cut_values(&cutter, id, time_ns, is_within, values);
        count_sample(&cutter, id, is_within);
        if (values_are_zero(values, window->metrics.len))
            continue;
        struct sample sample = copier_sample(&copier, id);
        sample.time_ns = MIN(MAX(time_ns, cutter.from_ns), cutter.to_ns - 1) - cutter.from_ns;
        profile_add_sample(copier.to, sample, values);
    }
    copier.to->counts = cut_counts(&cutter);
    /* Like samples, the events that reach beyond the window belong to its nearest part. */
    copier_events(&copier,
                  &(struct event_copy){ .cuts_time = true,
                                        .from_ns = cutter.from_ns ?: INT64_MIN,
                                        .to_ns = cutter.to_ns < window->duration_ns ? cutter.to_ns
                                                                                    : INT64_MAX,
                                        .shift_ns = -cutter.from_ns });
    return copier.to;
}
