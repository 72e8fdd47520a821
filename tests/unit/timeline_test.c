/* The outputs that show the order of time. */
#include <jansson.h>

#include "base/buffer.h"
#include "base/clock.h"
#include "profiles.h"
#include "unit.h"

#define MAIN "process=app pid=7 thread=app tid=7"
#define WORKER "process=app pid=7 thread=worker tid=8"

static void add_tick(struct profile *profile, const char *labels, const char *stack, int64_t us)
{
    add_sample_at(profile, labels, stack, us * NS_PER_US, (int64_t[]){ 1, NS_PER_MS });
}

/* A jittered run of a, one of b, a pause, and a again. They are added out of order. */
static struct profile *phases_new(void)
{
    struct profile *profile = cpu_profile_new();
    add_tick(profile, MAIN, "main;a", 20000);
    add_tick(profile, MAIN, "main;a", 0);
    add_tick(profile, MAIN, "main;a", 1100);
    add_tick(profile, MAIN, "main;b", 2000);
    return profile;
}

static json_t *parsed(const struct profile *profile, const char *format,
                      const struct shaping *shaping)
{
    AUTO_FREE char *text = rendered(profile, format, shaping);
    return json_loads(text, 0, NULL);
}

static double number_at(const json_t *object, const char *key)
{
    return json_number_value(json_object_get(object, key));
}

static void assert_spans(const struct profile *profile, const struct shaping *shaping,
                         const char *expected)
{
    json_auto_t *root = parsed(profile, "trace", shaping);
    const json_t *events = json_object_get(root, "traceEvents");
    AUTO(buffer_free) struct buffer spans = { 0 };
    for (size_t i = 0; i < json_array_size(events); i++) {
        const json_t *event = json_array_get(events, i);
        if (json_object_get(event, "dur"))
            buffer_printf(&spans, "%g:%s@%g+%g ", number_at(event, "tid"),
                          json_string_value(json_object_get(event, "name")), number_at(event, "ts"),
                          number_at(event, "dur"));
    }
    assert_string_equal(buffer_text(&spans), expected);
}

static void spans_bridge_jitter_but_not_a_sleep(void **state)
{
    AUTO(profile_freep) struct profile *profile = phases_new();
    add_tick(profile, WORKER, "", 500);
    assert_spans(
        profile, NULL,
        "7:main@0+3000 7:a@0+2000 7:b@2000+1000 7:main@20000+1000 7:a@20000+1000 8:app@500+1000 ");
}

static void calls_outlast_a_brief_pause(void **state)
{
    AUTO(profile_freep) struct profile *profile = cpu_profile_new();
    add_tick(profile, MAIN, "main;a", 0);
    add_tick(profile, MAIN, "main;b", 8000);
    assert_spans(profile, NULL, "7:main@0+9000 7:a@0+1000 7:b@8000+1000 ");
}

static void a_wait_keeps_its_length_under_a_stray_tick(void **state)
{
    AUTO(profile_freep) struct profile *profile = profile_new();
    profile_add_metric(profile, "wall", "nanoseconds");
    add_sample_at(profile, MAIN, "sleep", 0, (int64_t[]){ 500 * NS_PER_MS });
    add_sample_at(profile, MAIN, "work", NS_PER_MS, (int64_t[]){ NS_PER_MS });
    assert_spans(profile, NULL, "7:sleep@0+500000 7:work@500000+1000 ");
}

static void a_threshold_spares_what_is_selected(void **state)
{
    AUTO(profile_freep) struct profile *profile = phases_new();
    assert_spans(profile, &(struct shaping){ .threshold_ns = 2 * NS_PER_MS },
                 "7:main@0+3000 7:a@0+2000 ");
    assert_spans(profile,
                 &(struct shaping){ .threshold_ns = NS_PER_SECOND, .selects = TEXTS("^b$") },
                 "7:b@2000+1000 ");
}

static void assert_chrome_row(const struct profile *profile, const char *expected)
{
    json_auto_t *root = parsed(profile, "cpuprofile", NULL);
    const json_t *samples = json_object_get(root, "samples");
    AUTO(buffer_free) struct buffer row = { 0 };
    for (size_t i = 0; i < json_array_size(samples); i++) {
        size_t id = (size_t)json_integer_value(json_array_get(samples, i));
        const json_t *frame =
            json_object_get(json_array_get(json_object_get(root, "nodes"), id - 1), "callFrame");
        buffer_printf(&row, "+%g %s ",
                      json_number_value(json_array_get(json_object_get(root, "timeDeltas"), i)),
                      json_string_value(json_object_get(frame, "functionName")));
    }
    assert_string_equal(buffer_text(&row), expected);
}

static void a_cpuprofile_idles_in_pauses(void **state)
{
    AUTO(profile_freep) struct profile *profile = phases_new();
    add_tick(profile, WORKER, "w", 5000);
    assert_chrome_row(
        profile, "+0 a +1100 a +900 b +1000 (idle) +2000 w +1000 (idle) +14000 a +1000 (idle) ");
    AUTO(profile_freep) struct profile *copy = reread(profile, "cpuprofile");
    assert_rendered(copy, "folded", (&(struct shaping){ .from = "2ms", .to = "6ms" }),
                    "app;main;b 1\napp;w 1\n");
}

static void a_cpuprofile_puts_parallel_threads_in_turn(void **state)
{
    AUTO(profile_freep) struct profile *profile = phases_new();
    add_tick(profile, WORKER, "w", 100);
    assert_chrome_row(profile, "+0 a +1100 a +900 b +1000 a +1000 w +1000 (idle) ");
    AUTO(profile_freep) struct profile *copy = reread(profile, "cpuprofile");
    assert_false(copy->has_timeline);
}

static void speedscope_has_each_thread_in_order(void **state)
{
    AUTO(profile_freep) struct profile *profile = phases_new();
    add_tick(profile, WORKER, "w", 100);
    AUTO_FREE char *text = rendered(profile, "speedscope", NULL);
    assert_contains(text, "\"samples\":[[0,1,2],[0,1,2],[0,1,3],[0,1,2]],\"weights\":[1,1,1,1]");
    assert_contains(text, "\"name\":\"app: worker [8]\"");
}

static void blackfire_has_every_dimension_and_a_timeline(void **state)
{
    AUTO(profile_freep) struct profile *profile = cpu_profile_new();
    profile->default_metric = profile_add_metric(profile, "wall", "nanoseconds");
    static const char *const sizes[] = { "memory", "peak", "sent", "received" };
    for (size_t i = 0; i < ARRAY_LEN(sizes); i++)
        profile_add_metric(profile, sizes[i], "bytes");
    add_sample_at(profile, MAIN, "f", 0, (int64_t[]){ 1, NS_PER_MS, NS_PER_MS, 0, 0, 0, 0 });
    add_sample_at(profile, MAIN, "f;f", NS_PER_MS, (int64_t[]){ 0, 0, 5 * NS_PER_MS, 0, 0, 0, 0 });
    add_sample_at(profile, MAIN, "f;f", 2 * NS_PER_MS, (int64_t[]){ 0, 0, 0, 40, 30, 20, 10 });
    assert_rendered(profile, "blackfire",
                    (&(struct shaping){ .threshold_ns = NS_PER_SECOND, .selects = TEXTS("f") }),
                    "file-format: BlackfireProbe\n"
                    "cost-dimensions: wt cpu mu pmu nw_in nw_out\n"
                    "profiler-type: statistical\n"
                    "call-counts: not calls but samples; record with --count RE for calls\n"
                    "Threshold-0-start: app==>f//0 0 0 0 0 0\n"
                    "Threshold-0-end: app==>f//6000 1000 40 30 10 20\n"
                    "Threshold-1-start: f==>f@1//1000 1000 0 0 0 0\n"
                    "Threshold-1-end: f==>f@1//6000 1000 40 30 10 20\n"
                    "\n"
                    "main()//1 6000 1000 40 30 10 20\n"
                    "main()==>app//1 6000 1000 40 30 10 20\n"
                    "app==>f//1 6000 1000 40 30 10 20\n"
                    "f==>f@1//1 5000 0 40 30 10 20\n");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(spans_bridge_jitter_but_not_a_sleep),
        cmocka_unit_test(calls_outlast_a_brief_pause),
        cmocka_unit_test(a_wait_keeps_its_length_under_a_stray_tick),
        cmocka_unit_test(a_threshold_spares_what_is_selected),
        cmocka_unit_test(a_cpuprofile_idles_in_pauses),
        cmocka_unit_test(a_cpuprofile_puts_parallel_threads_in_turn),
        cmocka_unit_test(speedscope_has_each_thread_in_order),
        cmocka_unit_test(blackfire_has_every_dimension_and_a_timeline),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
