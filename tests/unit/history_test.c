/* The index of windows, and the history that is drawn from it. */
#include "unit.h"

#include <ftw.h>
#include <jansson.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "profiles.h"
#include "serve/catalogue.h"
#include "serve/folder.h"
#include "serve/range_diff.h"
#include "view/comparison.h"

#define START_NS (1738332000 * NS_PER_SECOND) /* 2025-01-31T14:00:00Z */
#define WINDOW_NS (600 * NS_PER_SECOND)
#define AMPLE_NS (3600 * NS_PER_SECOND)

static struct error err;
static char *path;

static int make_folder(void **state)
{
    path = alloc_printf("%s/hotwalk-test-XXXXXX", getenv("TMPDIR") ?: "/tmp");
    return mkdtemp(path) ? 0 : -1;
}

static int remove_entry(const char *name, const struct stat *status, int type, struct FTW *place)
{
    return remove(name);
}

static int remove_folder(void **state)
{
    int status = nftw(path, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
    free(path);
    return status;
}

/* The service web uses a core and holds 100 bytes for each window so far. db uses half of one. */
static void store_window(int number, int tenant_count)
{
    AUTO(profile_freep) struct profile *window = profile_new();
    profile_add_metric(window, "cpu", "nanoseconds");
    profile_add_metric(window, "live", "bytes");
    window->start_unix_ns = START_NS + number * WINDOW_NS;
    window->duration_ns = WINDOW_NS;
    add_sample_at(window, "process=a pid=1 cgroup=/web.service", "main", SAMPLE_NO_TIME,
                  (int64_t[]){ WINDOW_NS, 100L * (number + 1) });
    for (int i = 0; i < tenant_count; i++) {
        AUTO_FREE char *labels = alloc_printf("process=db tenant=t%d", i);
        add_sample_at(window, labels, "main", SAMPLE_NO_TIME,
                      (int64_t[]){ WINDOW_NS / 2 / tenant_count, 0 });
    }
    AUTO(folder_freep)
    struct folder *folder =
        folder_open(path, (struct folder_limits){ INT64_MAX / 2, 1 << 30 }, &err);
    struct packed_window *packed = packed_window_new(window);
    assert_int_equal(folder_add(folder, packed->stretch, &packed->pprof, &err), 0);
    packed_window_unref(packed);
}

/* Three hours, as a server that has just started draws them. */
static json_t *draw(size_t most_bars, vec_text wheres, int64_t budget_ns)
{
    const struct recent_windows none = { 0 };
    AUTO(catalogue_free) struct catalogue catalogue = { path };
    catalogue_update(&catalogue, &none, 0);
    struct chart_options options = {
        { START_NS, START_NS + 18 * WINDOW_NS }, most_bars, wheres, "service"
    };
    AUTO(chart_freep)
    struct chart *chart = chart_new(&options, catalogue.windows.items, catalogue.windows.len);
    catalogue_fill_chart(&catalogue, &none, 0, catalogue.windows.len, budget_ns, chart);
    AUTO(buffer_free) struct buffer text = { 0 };
    struct json json = json_onto(&text);
    json_open_object(&json);
    chart_add_json(chart, &json);
    json_close_object(&json);
    return json_loads(buffer_text(&text), 0, NULL);
}

static void assert_json(const json_t *value, const char *expected)
{
    AUTO_FREE char *text = json_dumps(value, JSON_COMPACT | JSON_ENCODE_ANY);
    assert_string_equal(text, expected);
}

static const json_t *layers_of(const json_t *chart, size_t lane)
{
    return json_object_get(json_array_get(json_object_get(chart, "lanes"), lane), "layers");
}

static void bars_have_rates_and_the_last_level_and_gaps_are_left_out(void **state)
{
    for (int number = 0; number < 18; number++)
        if (number != 2)
            store_window(number, 2);
    /* Bars begin at round times, and one of those lies after the tenth window. */
    json_auto_t *chart = draw(1, (vec_text){ 0 }, AMPLE_NS);
    assert_json(layers_of(chart, 0),
                "[{\"name\":\"web\",\"values\":[1,1]},{\"name\":\"db\",\"values\":[0.5,0.5]}]");
    assert_json(layers_of(chart, 1), "[{\"name\":\"web\",\"values\":[1000,1800]}]");
    json_auto_t *finer = draw(100, (vec_text){ 0 }, AMPLE_NS);
    assert_int_equal(json_array_size(json_object_get(finer, "bars")), 17);
    assert_json(json_object_get(finer, "gaps"), "[[1738333200001,1738333800000]]");
}

static void conditions_choose_series_or_are_said_to_be_ignored(void **state)
{
    store_window(0, 2);
    json_auto_t *chosen =
        draw(1, (vec_text)TEXTS("tenant=t1", "tenant=t7", "service=db"), AMPLE_NS);
    assert_json(layers_of(chosen, 0), "[{\"name\":\"db\",\"values\":[0.25]}]");
    assert_json(json_object_get(chosen, "ignoredKeys"), "[]");
    json_auto_t *by_id = draw(1, (vec_text)TEXTS("pid=1"), AMPLE_NS);
    assert_json(json_object_get(by_id, "ignoredKeys"), "[\"pid\"]");

    store_window(0, 200);
    json_auto_t *crowded = draw(1, (vec_text)TEXTS("tenant=t1"), AMPLE_NS);
    assert_json(layers_of(crowded, 0), "[{\"name\":\"db\",\"values\":[0.5]}]");
    assert_json(json_object_get(crowded, "ignoredKeys"), "[\"tenant\"]");
}

static void an_hour_that_is_over_is_read_only_once(void **state)
{
    for (int number = 0; number < 13; number++)
        store_window(number, 1);
    json_auto_t *unread = draw(100, (vec_text){ 0 }, 0);
    assert_json(json_object_get(unread, "unread"), "[[1738332000000,1738339800001]]");
    AUTO(catalogue_free) struct catalogue catalogue = { path };
    catalogue_update(&catalogue, &(struct recent_windows){ 0 }, 0);
    assert_false(catalogue_catch_up(&catalogue, &(struct recent_windows){ 0 }, AMPLE_NS));
    json_auto_t *indexed = draw(100, (vec_text){ 0 }, 0);
    assert_json(json_object_get(indexed, "unread"), "[[1738339200000,1738339800001]]");

    /* A broken index is made anew, and that of deleted windows goes with them. */
    AUTO_FREE char *first = alloc_printf("%s/.index/20250131T14Z.gz", path);
    assert_int_equal(truncate(first, 30), 0);
    json_auto_t *mended = draw(1, (vec_text)TEXTS("service=web"), AMPLE_NS);
    assert_json(layers_of(mended, 0), "[{\"name\":\"web\",\"values\":[1,1]}]");
    assert_int_equal(json_integer_value(json_object_get(mended, "missingMs")), 5 * 600000 - 1);
    for (size_t i = 0; i < 6; i++) {
        AUTO_FREE char *name =
            alloc_printf("%s/%s", path, window_name(catalogue.windows.items[i]).text);
        assert_int_equal(unlink(name), 0);
    }
    json_decref(draw(1, (vec_text){ 0 }, 0));
    assert_int_equal(access(first, F_OK), -1);
}

static struct profile *waits_new(int64_t seconds, double share_at_lock)
{
    struct profile *profile = profile_new();
    profile_add_metric(profile, "wall", "nanoseconds");
    profile_set_fact(profile, "version", "1");
    profile->start_unix_ns = START_NS;
    profile->duration_ns = seconds * NS_PER_SECOND;
    profile->period_ns = 10 * NS_PER_MS;
    int64_t locked_ns = (int64_t)(share_at_lock * (double)profile->duration_ns);
    static const char *const idle[] = { "main;poll;schedule_[k]", "main;nap;schedule_[k]",
                                        "main;rest;schedule_[k]" };
    for (size_t i = 0; i < ARRAY_LEN(idle); i++)
        add_sample_at(profile, "process=a", idle[i], SAMPLE_NO_TIME,
                      (int64_t[]){ profile->duration_ns - locked_ns });
    add_sample_at(profile, "process=a", "main;take;schedule_[k]", SAMPLE_NO_TIME,
                  (int64_t[]){ 3 * locked_ns });
    return profile;
}

/* The other waits shrink alike, which is neither drift nor a call that has moved. */
static void a_stall_is_compared_as_measured_and_blamed_on_who_waits(void **state)
{
    AUTO(profile_freep) struct profile *base = waits_new(60, 0.01), *stalled = waits_new(20, 0.61);
    AUTO(buffer_free) struct buffer text = { 0 };
    assert_int_equal(range_diff_render(comparison_formats.items,
                                       (struct profile *[]){ base, stalled },
                                       (struct shaping[SIDE_COUNT]){ 0 }, &text, &err),
                     0);
    assert_contains(buffer_text(&text),
                    "Regression: take adds 1.80 s of wall time a second, +60.0%");
}

#define IN_FOLDER(test) cmocka_unit_test_setup_teardown(test, make_folder, remove_folder)

int main(void)
{
    unsetenv("SUDO_UID");
    const struct CMUnitTest tests[] = {
        IN_FOLDER(bars_have_rates_and_the_last_level_and_gaps_are_left_out),
        IN_FOLDER(conditions_choose_series_or_are_said_to_be_ignored),
        cmocka_unit_test(a_stall_is_compared_as_measured_and_blamed_on_who_waits),
        IN_FOLDER(an_hour_that_is_over_is_read_only_once),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
