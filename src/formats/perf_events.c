/* As in `perf report`, each event has a count of samples and a sum of periods, and none are mixed.
 */
#include "formats/perf_events.h"

#include <sys/param.h>

#include "base/alloc.h"

enum {
    MAX_EVENTS = PROFILE_MAX_METRICS / 2
};

struct event {
    const char *name;
    int bare_size; /* without modifiers such as ":ppp" */
    bool has_periods, is_clock, has_one_period;
    int64_t period;
    uint32_t count_metric, period_metric;
};

int perf_events_add(struct perf_events *events, struct profile_builder *builder,
                    struct cursor event, struct perf_sample sample)
{
    sample.event = interner_add(&events->names, event.next, event.left);
    if (sample.event >= MAX_EVENTS)
        return error_set(builder->err,
                         "there are more events than the limit of %d; split them with 'perf script "
                         "--per-event-dump'",
                         MAX_EVENTS);
    if (events->samples.len == READ_MAX_SAMPLES)
        return error_set(builder->err,
                         "there are more samples than the limit of %s; take a part with 'perf "
                         "script --time'",
                         units_count(READ_MAX_SAMPLES).text);
    vec_push(&events->samples, sample);
    return 0;
}

static struct event event_named(const char *name)
{
    const char *colon = strrchr(name, ':');
    bool has_modifiers = colon && !colon[1 + strspn(colon + 1, "ukhIGHpPSDWeb")];
    return (struct event){
        .name = name,
        .bare_size = (int)(has_modifiers ? (size_t)(colon - name) : strlen(name)),
        .is_clock = strstr(name, "cpu-clock") || strstr(name, "task-clock"),
        .has_periods = *name,
        .has_one_period = true,
        .period = -1,
    };
}

/* The one that `samples` counts: a clock, else cycles, else the first. */
static size_t choose_main(const struct event *all, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (all[i].is_clock)
            return i;
    for (size_t i = 0; i < count; i++)
        if (strstr(all[i].name, "cycles") && !strstr(all[i].name, "cpu_atom"))
            return i;
    return 0;
}

static void add_metrics(struct profile *profile, struct event *all, size_t count, size_t index,
                        bool is_main)
{
    struct event *event = &all[index];
    int size = event->bare_size;
    for (size_t i = 0; i < count; i++)
        if (i != index && all[i].bare_size == event->bare_size &&
            strncmp(all[i].name, event->name, (size_t)event->bare_size) == 0)
            size = (int)strlen(event->name);
    AUTO_FREE char *name = alloc_printf("%.*s", size, event->name);
    AUTO_FREE char *samples = alloc_printf("%s%s", name, event->has_periods ? "_samples" : "");
    event->count_metric = profile_add_metric(profile, is_main ? "samples" : samples, "count");
    if (event->has_periods)
        event->period_metric =
            profile_add_metric(profile, is_main && event->is_clock ? "cpu" : name,
                               event->is_clock ? "nanoseconds" : "count");
}

static void describe(struct profile *profile, const struct event *main_event, size_t count)
{
    if (main_event->is_clock && main_event->has_one_period && main_event->has_periods)
        profile->period_ns = main_event->period;
    if (*main_event->name)
        profile_set_fact(profile, "event", main_event->name);
    if (count == 1)
        return;
    AUTO_FREE char *notice =
        alloc_printf("perf recorded %zu events, and 'samples' counts only %.100s; choose another "
                     "with --metric",
                     count, main_event->name);
    profile_add_notice(profile, notice);
}

int perf_events_finish(const struct perf_events *events, struct profile_builder *builder)
{
    struct profile *profile = builder->profile;
    struct event all[MAX_EVENTS] = { 0 };
    size_t count = interner_count(&events->names);
    if (!count)
        return error_set(builder->err, "perf recorded no samples; record for longer");
    for (uint32_t i = 0; i < count; i++)
        all[i] = event_named(interner_bytes(&events->names, i));
    int64_t first_ns = INT64_MAX, last_ns = 0;
    vec_for_each(each, &events->samples) {
        struct event *event = &all[each->event];
        event->has_periods &= each->period >= 0;
        event->has_one_period &= event->period < 0 || event->period == each->period;
        event->period = each->period;
        first_ns = MIN(first_ns, each->sample.time_ns);
        last_ns = MAX(last_ns, each->sample.time_ns);
    }

    size_t main_index = choose_main(all, count);
    add_metrics(profile, all, count, main_index, true);
    for (size_t i = 0; i < count; i++)
        if (i != main_index)
            add_metrics(profile, all, count, i, false);
    describe(profile, &all[main_index], count);
    profile->has_timeline = first_ns != SAMPLE_NO_TIME;
    if (profile->has_timeline)
        profile->duration_ns = value_add(last_ns - first_ns, profile->period_ns);

    vec_for_each(each, &events->samples) {
        const struct event *event = &all[each->event];
        int64_t values[PROFILE_MAX_METRICS] = { 0 };
        values[event->count_metric] = 1;
        if (event->has_periods)
            values[event->period_metric] = each->period;
        struct sample sample = each->sample;
        sample.time_ns = profile->has_timeline ? sample.time_ns - first_ns : SAMPLE_NO_TIME;
        if (builder_add_sample(builder, sample, values) < 0)
            return -1;
    }
    return 0;
}

void perf_events_free(struct perf_events *events)
{
    interner_free(&events->names);
    vec_free(&events->samples);
}
