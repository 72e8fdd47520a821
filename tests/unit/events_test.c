/* Spans, markers and levels, through storage, merging, selection and their limits. */
#include "tally/event_log.h"

#include "base/alloc.h"
#include "base/clock.h"
#include "profile/bounded_sum.h"
#include "profile/event_limits.h"
#include "profile/levels.h"
#include "profile/merge.h"
#include "profile/spans.h"
#include "profiles.h"
#include "unit.h"

static struct span_sum total_of(const struct profile *profile, const char *name)
{
    struct span_sum total = { 0 };
    vec_for_each(span, &profile->events.spans) {
        struct span_sum one = span_sum_of(span);
        if (strcmp(span_name(profile, span), name) == 0)
            span_sum_add(&total, &one);
    }
    vec_for_each(sum, &profile->events.span_sums)
        if (strcmp(profile_label(profile, sum->labels, LABEL_SPAN), name) == 0)
            span_sum_add(&total, sum);
    return total;
}

static struct profile *shaped(const struct profile *profile, struct shaping shaping)
{
    struct error err;
    struct profile *copy = profile_shape(profile, &shaping, &err);
    if (!copy)
        fail_msg("%s", err.message);
    return copy;
}

static void events_survive_storage(void **state)
{
    AUTO(profile_freep) struct profile *profile = shop_profile_new();
    AUTO(profile_freep) struct profile *read = reread(profile, "pprof");
    const struct events *events = &read->events;
    assert_int_equal(events->spans.len, 4);
    const struct span *query = &events->spans.items[1];
    assert_string_equal(span_name(read, query), "query");
    assert_int_equal(query->number, 2);
    assert_int_equal(query->parent, 1);
    assert_int_equal(query->start_ns, 2 * NS_PER_MS);
    assert_int_equal(query->end_ns, 5 * NS_PER_MS);
    assert_string_equal(profile_label(read, events->spans.items[0].attributes, "user"), "7");
    assert_int_equal(events->markers.len, 1);
    assert_string_equal(profile_string(read, events->markers.items[0].name), "warm");
    assert_int_equal(events->levels.len, 3);
    assert_int_equal(events->levels.items[1].value, 900);
}

static void merging_moves_events_to_the_common_clock(void **state)
{
    AUTO(profile_freep) struct profile *sum = shop_profile_new();
    AUTO(profile_freep) struct profile *earlier = shop_profile_new();
    sum->has_timeline = earlier->has_timeline = false;
    earlier->start_unix_ns -= NS_PER_SECOND;
    struct error err;
    assert_int_equal(profile_merge(sum, earlier, &err), 0);
    struct span_sum total = total_of(sum, "query");
    assert_int_equal(total.count, 2);
    assert_int_equal(total.start_ns, 2 * NS_PER_MS);
    assert_int_equal(total.end_ns, NS_PER_SECOND + 5 * NS_PER_MS);
}

static void a_stretch_keeps_what_touches_it(void **state)
{
    AUTO(profile_freep) struct profile *profile = shop_profile_new();
    AUTO(profile_freep)
    struct profile *cut = shaped(profile, (struct shaping){ .from = "7ms", .to = "15ms" });
    assert_int_equal(total_of(cut, "query").count, 0);
    assert_int_equal(total_of(cut, "checkout").count, 2);
    assert_int_equal(total_of(cut, "checkout").start_ns, -7 * NS_PER_MS);
    assert_int_equal(cut->events.markers.len, 0);
    assert_int_equal(cut->events.levels.len, 1);
    assert_int_equal(cut->events.levels.items[0].time_ns, 0);
    assert_int_equal(cut->events.levels.items[0].value, 900);
}

static void a_number_or_an_attribute_chooses_a_span_with_those_in_it(void **state)
{
    AUTO(profile_freep) struct profile *profile = shop_profile_new();
    const char *conditions[] = { "span_number=1", "user=7" };
    for (size_t i = 0; i < ARRAY_LEN(conditions); i++) {
        struct shaping shaping = { .wheres = TEXTS(conditions[i]) };
        assert_rendered(profile, "folded", &shaping, "shop;main;pay 1\nshop;main;pay;sql 2\n");
        AUTO(profile_freep) struct profile *one = shaped(profile, shaping);
        assert_int_equal(one->events.spans.len, 2);
        assert_false(one->events.are_counts_uncertain);
    }
}

static void a_label_that_spans_lack_makes_their_count_uncertain(void **state)
{
    AUTO(profile_freep) struct profile *profile = shop_profile_new();
    AUTO(profile_freep)
    struct profile *part = shaped(profile, (struct shaping){ .wheres = TEXTS("tenant=a") });
    assert_int_equal(part->events.spans.len, 1);
    assert_true(part->events.are_counts_uncertain);
    AUTO(profile_freep) struct profile *stored = reread(part, "pprof");
    assert_true(stored->events.are_counts_uncertain);

    AUTO(profile_freep)
    struct profile *busy = shaped(profile, (struct shaping){ .wheres = TEXTS("state=running") });
    assert_int_equal(busy->events.spans.len, 4);
    assert_false(busy->events.are_counts_uncertain);
}

static void log_span(struct event_log *log, const char *name, uint64_t number, int64_t duration_ns)
{
    struct context labels = { 0 };
    context_set_text(&labels, LABEL_SPAN, name);
    int64_t start_ns = (int64_t)number;
    event_log_add_span(log, (struct span){ start_ns, start_ns + duration_ns, number }, &labels,
                       NULL);
}

static struct profile *export(const struct event_log *log)
{
    struct profile *profile = cpu_profile_new();
    event_log_export(log, 0, &(vec_text){ 0 }, profile);
    return profile;
}

static void totals_stay_exact_past_the_limit_and_the_slowest_stay_single(void **state)
{
    const int64_t count = MAX_SPANS + 500;
    AUTO(event_log_clear) struct event_log log = { 0 };
    log_span(&log, "rare", 1, 1);
    for (int64_t i = 0; i < count; i++)
        log_span(&log, "common", 2 + (uint64_t)i, i == 3 ? 1000 : 10);
    AUTO(profile_freep) struct profile *exported = export(&log);
    AUTO(profile_freep) struct profile *profile = reread(exported, "pprof");
    assert_in_range(profile->events.spans.len, 1, MAX_SPANS);
    AUTO(map_free) struct map single = { 0 };
    spans_index(profile, &single);
    assert_true(map_find(&single, 1) && map_find(&single, 5));

    AUTO(profile_freep) struct profile *coarse = profile_coarsen(profile, DETAIL_NO_IDS);
    assert_int_equal(coarse->events.spans.len, 0);
    for (int i = 0; i < 2; i++) {
        struct span_sum total = total_of(i ? coarse : profile, "common");
        assert_int_equal(total.count, count);
        assert_int_equal(total.duration_ns, 10 * count + 990);
        assert_int_equal(total.longest_ns, 1000);
    }
}

static void a_checkpoint_has_only_the_new_events_and_the_take_has_all(void **state)
{
    AUTO(event_log_clear) struct event_log log = { 0 };
    log_span(&log, "a", 1, 5);
    event_log_set_aside(&log);
    log_span(&log, "a", 2, 7);
    AUTO(profile_freep) struct profile *checkpoint = export(&log);
    assert_int_equal(total_of(checkpoint, "a").duration_ns, 7);
    event_log_bring_back(&log);
    AUTO(profile_freep) struct profile *whole = export(&log);
    assert_int_equal(total_of(whole, "a").duration_ns, 12);
}

static void a_given_label_replaces_the_programs(void **state)
{
    AUTO(event_log_clear) struct event_log log = { 0 };
    struct context labels = { 0 };
    context_set_text(&labels, "tenant", "program");
    event_log_add_marker(&log, 1, "warm", &labels, NULL);
    const char *given[] = { "tenant=user" };
    AUTO(profile_freep) struct profile *profile = cpu_profile_new();
    event_log_export(&log, 0, &(vec_text){ given, ARRAY_LEN(given) }, profile);
    uint32_t set = profile->events.markers.items[0].labels;
    assert_int_equal(profile_label_set(profile, set).len, 1);
    assert_string_equal(profile_label(profile, set, "tenant"), "user");
}

static void thinning_keeps_the_extremes_of_each_series(void **state)
{
    AUTO(vec_release) vec_level levels = { 0 };
    for (int64_t i = 0; i < 1000; i++)
        vec_push(&levels, { i, i == 437 ? 5000 : 100 + i % 7, .labels = 1 });
    vec_push(&levels, { 400, 30, .labels = 2 });
    levels_thin(&levels, 50);
    assert_in_range(levels.len, 3, 50);
    size_t peaks = 0;
    vec_for_each(level, &levels)
        peaks += level->time_ns == 437 && level->value == 5000;
    assert_int_equal(peaks, 1);
    assert_int_equal(levels.items[0].time_ns, 0);
    assert_int_equal(levels.items[levels.len - 2].time_ns, 999);
    assert_int_equal(levels.items[levels.len - 1].value, 30);
}

static void a_marker_among_only_calls_keeps_blackfires_separator(void **state)
{
    AUTO(profile_freep) struct profile *profile = profile_new();
    profile_add_metric(profile, METRIC_CALLS, "count");
    profile_set_fact(profile, FACT_COUNTED, "parse");
    add_sample_at(profile, "", "main;parse", SAMPLE_NO_TIME, (int64_t[]){ 3 });
    vec_push(&profile->events.markers, { .name = profile_add_string(profile, "warm") });
    AUTO_FREE char *text = rendered(profile, "blackfire", NULL);
    assert_contains(text, "add_marker?1=warm//\n");
    assert_contains(text, "\nmain==>parse//3\n");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(events_survive_storage),
        cmocka_unit_test(merging_moves_events_to_the_common_clock),
        cmocka_unit_test(a_stretch_keeps_what_touches_it),
        cmocka_unit_test(a_number_or_an_attribute_chooses_a_span_with_those_in_it),
        cmocka_unit_test(a_label_that_spans_lack_makes_their_count_uncertain),
        cmocka_unit_test(totals_stay_exact_past_the_limit_and_the_slowest_stay_single),
        cmocka_unit_test(a_checkpoint_has_only_the_new_events_and_the_take_has_all),
        cmocka_unit_test(thinning_keeps_the_extremes_of_each_series),
        cmocka_unit_test(a_marker_among_only_calls_keeps_blackfires_separator),
        cmocka_unit_test(a_given_label_replaces_the_programs),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
