/* The shaping options, as folded text shows them. */
#include "base/clock.h"
#include "profile/moment.h"
#include "profiles.h"
#include "unit.h"

#define assert_shaped(profile, expected, ...) \
    assert_rendered(profile, "folded", (&(struct shaping){ __VA_ARGS__ }), expected)

#define assert_refused(profile, part, ...)                                                     \
    do {                                                                                       \
        AUTO_FREE char *text_ = rendered(profile, "folded", &(struct shaping){ __VA_ARGS__ }); \
        assert_contains(text_, "error: ");                                                     \
        assert_contains(text_, part);                                                          \
    } while (0)

static struct profile *mixed_profile_new(void)
{
    struct profile *profile = cpu_profile_new();
    add_cpu_samples(profile, "process=py pid=10 thread=main tid=10",
                    "main;~eval;f (pkg/app.py:3);sort;+merge;read_[k]", 5);
    add_cpu_samples(profile, "process=py pid=10 thread=io tid=11", "[truncated];spin", 2);
    add_cpu_samples(profile, "process=kswapd pid=20 thread=kswapd tid=20", "shrink_[k]", 1);
    return profile;
}

static void frame_choices_keep_every_count(void **state)
{
    AUTO(profile_freep) struct profile *recorded = mixed_profile_new();
    AUTO(profile_freep) struct profile *stored = reread(recorded, "pprof");
    for (int i = 0; i < 2; i++) {
        const struct profile *profile = i ? stored : recorded;
        assert_shaped(profile,
                      "kswapd;shrink_[k] 1\npy;[truncated];spin 2\npy;main;f "
                      "(pkg/app.py);sort;merge;read_[k] 5\n",
                      .frames = FRAMES_ALL);
        assert_shaped(profile, "kswapd 1\npy;[truncated];spin 2\npy;main;f (pkg/app.py);sort 5\n",
                      .frames = FRAMES_USER, .no_inline = true);
        assert_shaped(profile, "kswapd;shrink_[k] 1\npy;[truncated] 2\npy;read_[k] 5\n",
                      .frames = frames_of_kind(FRAME_KERNEL));
        assert_shaped(profile, "kswapd 1\npy;[truncated] 2\npy;f (pkg/app.py:3) 5\n",
                      .frames = frames_of_kind(FRAME_PYTHON), .lines = true);
        assert_shaped(
            profile,
            "kswapd;shrink_[k] 1\npy;[truncated];spin 2\npy;main;eval;sort;merge;read_[k] 5\n",
            .frames = FRAMES_NATIVE);
    }
}

static void formats_without_labels_keep_their_process(void **state)
{
    static const char *const formats[] = { "folded", "cpuprofile", "speedscope" };
    AUTO(profile_freep) struct profile *profile = mixed_profile_new();
    for (size_t i = 0; i < ARRAY_LEN(formats); i++) {
        AUTO(profile_freep) struct profile *copy = reread(profile, formats[i]);
        assert_shaped(copy, "kswapd 1\npy;[truncated] 2\npy;f (pkg/app.py) 5\n",
                      .frames = frames_of_kind(FRAME_PYTHON));
    }
}

static void threads_ids_and_metrics_are_shown(void **state)
{
    AUTO(profile_freep) struct profile *profile = mixed_profile_new();
    assert_shaped(profile, "py [10];io [11];[truncated];spin 2000\n", .by_thread = true,
                  .show_ids = true, .metric = "cpu", .wheres = TEXTS("tid=11"));
    assert_refused(profile, "has samples, cpu", .metric = "wall");
}

static void filters_see_the_line_as_it_is_written(void **state)
{
    AUTO(profile_freep) struct profile *profile = mixed_profile_new();
    assert_shaped(profile, "kswapd;shrink_[k] 1\n", .filters = TEXTS("_\\[k\\]$"),
                  .excludes = TEXTS("^py;"));
    assert_shaped(profile, "py;io;[truncated];spin 2\n", .filters = TEXTS("^py", ";io;"),
                  .by_thread = true);
    assert_shaped(profile, "", .filters = TEXTS("eval"));
    assert_shaped(profile, "", .filters = TEXTS("eval"), .keep_hidden = true);
    assert_refused(profile, "--exclude: '(' is not a valid pattern", .excludes = TEXTS("("));
}

static void conditions_on_one_key_are_alternatives(void **state)
{
    AUTO(profile_freep) struct profile *profile = mixed_profile_new();
    profile_set_fact(profile, "env", "prod");
    assert_shaped(profile, "kswapd;shrink_[k] 1\npy;[truncated];spin 2\n",
                  .wheres = TEXTS("tid=11", "tid=20", "env=prod"));
    assert_shaped(profile, "", .wheres = TEXTS("tid=11", "pid=20"));
    assert_shaped(profile, "", .wheres = TEXTS("pid=1"));
    assert_shaped(profile, "", .wheres = TEXTS("env=test"));
    assert_refused(profile, "did you mean thread?", .wheres = TEXTS("thraed=io"));
    assert_refused(profile, "KEY=VALUE", .wheres = TEXTS("pid"));
}

static void recursion_collapses_across_hidden_frames(void **state)
{
    AUTO(profile_freep) struct profile *profile = cpu_profile_new();
    add_cpu_samples(profile, "process=a", "a;a;+a;b;a", 1);
    add_cpu_samples(profile, "process=p", "~eval;f (a.py:1);~eval;f (a.py:2);f (b.py:3)", 1);
    assert_shaped(profile, "a;a;b;a 1\np;f (a.py:2);f (b.py:3) 1\n", .collapse_recursion = true,
                  .lines = true);
    assert_shaped(profile, "a;a;b;a 1\np;eval 1\n", .collapse_recursion = true,
                  .frames = FRAMES_NATIVE);
}

static void templates_spell_frames(void **state)
{
    AUTO(profile_freep) struct profile *profile = cpu_profile_new();
    add_cpu_samples(profile, "process=p thread=one", "[truncated];f (pkg/app.py:3)", 1);
    add_cpu_samples(profile, "process=p thread=two", "[truncated];f (pkg/app.py:3)", 2);
    assert_shaped(profile, "p;[truncated];f(pkg.app) 3\n", .frame_format = "{function}({module})");
    assert_shaped(profile, "p;[truncated];{one}pkg/app.py:3 1\np;[truncated];{two}pkg/app.py:3 2\n",
                  .frame_format = "{{thread}}{path}:{line}");
    assert_refused(profile, "'{name}' is not a field", .frame_format = "{file} {name}");
}

static void a_stretch_clips_long_waits(void **state)
{
    AUTO(profile_freep) struct profile *profile = profile_new();
    profile_add_metric(profile, "wall", "nanoseconds");
    profile->start_unix_ns = 1700000000 * NS_PER_SECOND;
    profile->duration_ns = 10 * NS_PER_SECOND;
    add_sample_at(profile, "", "sleep", 0, (int64_t[]){ 10 * NS_PER_SECOND });
    add_sample_at(profile, "", "early", NS_PER_SECOND, (int64_t[]){ NS_PER_SECOND });
    add_sample_at(profile, "", "within", 2 * NS_PER_SECOND, (int64_t[]){ NS_PER_MS });
    add_sample_at(profile, "", "late", 3 * NS_PER_SECOND, (int64_t[]){ NS_PER_MS });
    assert_shaped(profile, "sleep 1000000\nwithin 1000\n", .from = "2s", .to = "3");
    assert_shaped(profile, "sleep 1000000\nwithin 1000\n", .from = "2023-11-14T22:13:22Z",
                  .to = "2023-11-14T23:13:23+01:00");
    assert_shaped(profile, "", .from = "10m ago");
    assert_refused(profile, "not before", .from = "3s", .to = "2s");

    struct error err;
    AUTO(profile_freep)
    struct profile *cut = profile_shape(profile, &(struct shaping){ .from = "7s" }, &err);
    assert_int_equal(cut->start_unix_ns, 1700000007 * NS_PER_SECOND);
    assert_int_equal(cut->duration_ns, 3 * NS_PER_SECOND);
    assert_int_equal(profile_sample(cut, 0)->time_ns, 0);
}

static void times_are_refused_without_a_timeline(void **state)
{
    AUTO(profile_freep) struct profile *profile = mixed_profile_new();
    assert_refused(profile, "--timeline", .from = "1s");
    assert_refused(profile, "--timeline", .threshold_ns = 1);
}

static int64_t seconds_of(const char *text, int64_t now, int64_t near)
{
    struct error err;
    struct moment moment;
    if (moment_parse(text, now * NS_PER_SECOND, near * NS_PER_SECOND, &moment, &err) < 0)
        return -1;
    return moment.ns / NS_PER_SECOND;
}

static void clock_times_are_local(void **state)
{
    const int64_t midnight = 1699999200, hour = 3600; /* 15 November 2023, two hours east */
    setenv("TZ", "EET-2", 1);
    assert_int_equal(seconds_of("01:00", midnight + 2 * hour, 0), midnight + hour);
    assert_int_equal(seconds_of("23:00:05", midnight + 2 * hour, 0), midnight - hour + 5);
    assert_int_equal(seconds_of("0:10", midnight + 99 * hour, midnight - 60), midnight + 600);
    assert_int_equal(seconds_of("2023-11-15 03:00", 0, 0), midnight + 3 * hour);
    assert_int_equal(seconds_of("2h ago", midnight, 0), midnight - 2 * hour);
    static const char *const wrong[] = { "",    "25:00", "12:5",      "2023-02-30",
                                         "ago", "-1s",   "12:00:00.", "2023-11-15T03:00:00Zx" };
    for (size_t i = 0; i < ARRAY_LEN(wrong); i++)
        assert_int_equal(seconds_of(wrong[i], midnight, 0), -1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(frame_choices_keep_every_count),
        cmocka_unit_test(formats_without_labels_keep_their_process),
        cmocka_unit_test(threads_ids_and_metrics_are_shown),
        cmocka_unit_test(filters_see_the_line_as_it_is_written),
        cmocka_unit_test(conditions_on_one_key_are_alternatives),
        cmocka_unit_test(recursion_collapses_across_hidden_frames),
        cmocka_unit_test(templates_spell_frames),
        cmocka_unit_test(a_stretch_clips_long_waits),
        cmocka_unit_test(times_are_refused_without_a_timeline),
        cmocka_unit_test(clock_times_are_local),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
