/* Agrees on the metrics, the rate and the clock of a sum, and pours each profile into it. */
#include "profile/merge.h"

#include <math.h>
#include <sys/param.h>

#include "base/alloc.h"
#include "profile/coverage.h"
#include "profile/event_copy.h"
#include "profile/facts.h"
#include "profile/measure.h"
#include "profile/notices.h"

/* How one profile's samples become the sum's. */
struct conversion {
    uint32_t source[PROFILE_MAX_METRICS]; /* for each metric of the sum */
    long double factor[PROFILE_MAX_METRICS];
    int64_t shift_ns;
    size_t earlier_runs;
    bool is_outdated; /* the other profile's levels replace this one's */
};

struct plan {
    struct conversion sum, more;
    struct metric metrics[PROFILE_MAX_METRICS]; /* with the strings of the old sum */
    size_t metric_count;
    int64_t start_unix_ns, duration_ns, period_ns;
    bool has_timeline, converts_rate;
};

static const char *metric_name(const struct profile *profile, size_t metric)
{
    return profile_string(profile, profile->metrics.items[metric].name);
}

static int find_same_metric(const struct profile *sum, size_t metric, const struct profile *more)
{
    int found = profile_find_metric(more, metric_name(sum, metric));
    return found >= 0 && strcmp(profile_string(sum, sum->metrics.items[metric].unit),
                                profile_string(more, more->metrics.items[found].unit)) == 0
               ? found
               : -1;
}

static int plan_metrics(struct plan *plan, const struct profile *sum, const struct profile *more,
                        struct error *err)
{
    bool shares_more_than_samples = false;
    for (size_t i = 0; i < sum->metrics.len; i++) {
        int other = find_same_metric(sum, i, more);
        if (other < 0)
            continue;
        size_t at = plan->metric_count++;
        uint32_t ours = sum->metrics.items[i].decimals,
                 theirs = more->metrics.items[other].decimals;
        plan->metrics[at] = sum->metrics.items[i];
        plan->metrics[at].decimals = ours > theirs ? ours : theirs;
        plan->sum.source[at] = (uint32_t)i;
        plan->sum.factor[at] = powl(10, plan->metrics[at].decimals - ours);
        plan->more.source[at] = (uint32_t)other;
        plan->more.factor[at] = powl(10, plan->metrics[at].decimals - theirs);
        shares_more_than_samples |= strcmp(metric_name(sum, i), "samples") != 0;
    }
    /* Samples of CPU time and samples of something else have only their name in common. */
    if (shares_more_than_samples ||
        (plan->metric_count && (sum->metrics.len == 1 || more->metrics.len == 1)))
        return 0;
    AUTO(buffer_free) struct buffer ours = { 0 };
    AUTO(buffer_free) struct buffer theirs = { 0 };
    measure_list(sum, &ours);
    measure_list(more, &theirs);
    return error_set(err,
                     "it measures different things (%.300s) from the profiles before it (%.300s); "
                     "report each alone",
                     buffer_text(&theirs), buffer_text(&ours));
}

static void plan_rate(struct plan *plan, const struct profile *sum, const struct profile *more)
{
    plan->period_ns = sum->period_ns ? sum->period_ns : more->period_ns;
    double ours = measure_period_ns(sum), theirs = measure_period_ns(more);
    /* A period that was estimated from the samples varies between recordings at one rate. */
    double tolerance = sum->period_ns && more->period_ns ? 1.002 : 1.5;
    double shorter = fmin(ours, theirs);
    if (shorter < 1 || fmax(ours, theirs) <= shorter * tolerance)
        return;
    plan->period_ns = value_round(shorter);
    for (size_t i = 0; i < plan->metric_count; i++) {
        if (strcmp(profile_string(sum, plan->metrics[i].name), "samples") == 0) {
            plan->sum.factor[i] *= ours / shorter;
            plan->more.factor[i] *= theirs / shorter;
            plan->converts_rate = true;
        }
    }
}

static void plan_time(struct plan *plan, const struct profile *sum, const struct profile *more)
{
    int64_t both_ns = value_add(sum->duration_ns, more->duration_ns);
    plan->has_timeline = sum->has_timeline && more->has_timeline;
    if (!sum->start_unix_ns || !more->start_unix_ns) {
        plan->start_unix_ns = sum->start_unix_ns;
        plan->duration_ns = both_ns;
        plan->more.shift_ns = sum->duration_ns;
        return;
    }
    plan->start_unix_ns =
        sum->start_unix_ns < more->start_unix_ns ? sum->start_unix_ns : more->start_unix_ns;
    plan->sum.shift_ns = sum->start_unix_ns - plan->start_unix_ns;
    plan->more.shift_ns = more->start_unix_ns - plan->start_unix_ns;
    int64_t our_end_ns = value_add(plan->sum.shift_ns, sum->duration_ns);
    int64_t their_end_ns = value_add(plan->more.shift_ns, more->duration_ns);
    plan->duration_ns = our_end_ns > their_end_ns ? our_end_ns : their_end_ns;
}

/*
 * Of a level, the later profile's stands. Two that end together are of different targets, and add
 * up. So do runs, whose sum is divided by their number.
 */
static void plan_levels(struct plan *plan, const struct profile *sum, const struct profile *more)
{
    int64_t lead_ns = value_add(value_add(plan->more.shift_ns, more->duration_ns),
                                -value_add(plan->sum.shift_ns, sum->duration_ns));
    bool end_together = llabs(lead_ns) < MIN(sum->duration_ns, more->duration_ns) / 2;
    if (end_together || (sum->runs.len && more->runs.len))
        return;
    struct conversion *earlier = lead_ns >= 0 ? &plan->sum : &plan->more;
    for (size_t i = 0; i < plan->metric_count; i++) {
        if (plan->metrics[i].traits.over_time == OVER_TIME_LAST_STANDS) {
            earlier->factor[i] = 0;
            earlier->is_outdated = true;
        }
    }
}

static uint32_t renumber_run(struct copier *copier, uint32_t labels,
                             const struct conversion *conversion)
{
    uint32_t copy = copier_label_set(copier, labels);
    size_t run = conversion->earlier_runs ? profile_run_of(copier->from, labels) : 0;
    return run ? profile_add_run_label(copier->to, copy, conversion->earlier_runs + run) : copy;
}

static uint32_t relabel_event(struct copier *copier, const struct event_ref *event,
                              const void *conversion)
{
    return renumber_run(copier, event->labels, conversion);
}

static void pour(struct copier *copier, const struct conversion *conversion)
{
    struct profile *to = copier->to;
    /* What rounding takes from one sample goes to the next, so that totals stay true. */
    long double carried[PROFILE_MAX_METRICS] = { 0 };
    for (uint32_t id = 0; id < profile_sample_count(copier->from); id++) {
        int64_t values[PROFILE_MAX_METRICS];
        for (size_t i = 0; i < to->metrics.len; i++) {
            values[i] = profile_values(copier->from, id)[conversion->source[i]];
            if (conversion->factor[i] == 1 || !values[i])
                continue;
            long double exact = values[i] * conversion->factor[i] + carried[i];
            values[i] = value_round(exact);
            carried[i] = fmodl(exact - values[i], 1);
        }
        if (conversion->is_outdated && values_are_zero(values, to->metrics.len))
            continue;
        struct sample sample = copier_sample(copier, id);
        sample.labels = renumber_run(copier, profile_sample(copier->from, id)->labels, conversion);
        sample.time_ns = to->has_timeline && sample.time_ns >= 0
                             ? value_add(sample.time_ns, conversion->shift_ns)
                             : SAMPLE_NO_TIME;
        profile_add_sample(to, sample, values);
    }
    copier_events(copier, &(struct event_copy){ .shift_ns = conversion->shift_ns,
                                                .relabel = relabel_event,
                                                .context = conversion });
}

static bool has_values(const struct profile *profile, uint32_t metric)
{
    for (uint32_t id = 0; id < profile_sample_count(profile); id++)
        if (profile_values(profile, id)[metric])
            return true;
    return false;
}

static bool changes_sum(const struct plan *plan, const struct profile *sum)
{
    for (size_t i = 0; i < plan->metric_count; i++)
        if (plan->sum.factor[i] != 1 &&
            (plan->sum.factor[i] || has_values(sum, plan->sum.source[i])))
            return true;
    return plan->metric_count != sum->metrics.len || plan->has_timeline != sum->has_timeline ||
           ((plan->has_timeline || !events_are_empty(&sum->events)) && plan->sum.shift_ns);
}

static void convert_sum(struct profile *sum, const struct plan *plan)
{
    AUTO(profile_freep) struct profile *converted = profile_new();
    AUTO(copier_free) struct copier copier = { sum, converted };
    copier_description(&copier);
    converted->has_timeline = plan->has_timeline;
    for (uint32_t i = 0; i < plan->metric_count; i++) {
        copier_metric(&copier, plan->metrics[i]);
        if (plan->sum.source[i] == sum->default_metric)
            converted->default_metric = i;
    }
    pour(&copier, &plan->sum);
    struct profile old = *sum;
    *sum = *converted;
    *converted = old;
}

static void note_dropped_metrics(struct profile *sum, const struct profile *of,
                                 const struct profile *other)
{
    for (size_t i = 0; i < of->metrics.len; i++) {
        if (find_same_metric(of, i, other) >= 0)
            continue;
        AUTO_FREE char *text = alloc_printf(
            "the metric '%s' is left out, since not every input has it; report those that do alone",
            metric_name(of, i));
        profile_add_notice(sum, text);
    }
}

static void merge_description(struct profile *sum, const struct profile *more,
                              const struct plan *plan)
{
    coverage_merge(sum, more);
    sum->start_unix_ns = plan->start_unix_ns;
    sum->duration_ns = plan->duration_ns;
    sum->period_ns = plan->period_ns;
    sample_counts_add(&sum->counts, &more->counts);
    vec_append(&sum->runs, more->runs.items, more->runs.len);
    notices_merge(sum, more);
    if (plan->converts_rate)
        profile_add_notice(sum, "the inputs were sampled at different rates, so their samples are "
                                "counted as if all had the highest; --metric cpu gives time");
}

int profile_merge(struct profile *sum, const struct profile *more, struct error *err)
{
    if (!sum->metrics.len) {
        AUTO(copier_free) struct copier copier = { more, sum };
        copier_description(&copier);
        copier_metrics(&copier);
        for (uint32_t id = 0; id < profile_sample_count(more); id++)
            profile_add_sample(sum, copier_sample(&copier, id), profile_values(more, id));
        copier_events(&copier, NULL);
        return 0;
    }
    struct plan plan = { .more.earlier_runs = sum->runs.len };
    if (plan_metrics(&plan, sum, more, err) < 0)
        return -1;
    plan_rate(&plan, sum, more);
    plan_time(&plan, sum, more);
    plan_levels(&plan, sum, more);

    note_dropped_metrics(sum, sum, more);
    note_dropped_metrics(sum, more, sum);
    facts_merge(sum, more);
    if (changes_sum(&plan, sum))
        convert_sum(sum, &plan);
    AUTO(copier_free) struct copier copier = { more, sum };
    pour(&copier, &plan.more);
    merge_description(sum, more, &plan);
    return 0;
}
