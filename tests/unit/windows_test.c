/* Writing a folder of windows within limits, and reading a range of it. */
#include "unit.h"

#include <fcntl.h>
#include <ftw.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include "base/alloc.h"
#include "serve/folder.h"
#include "serve/recent_windows.h"
#include "slices.h"

#define START_NS (1738332300 * NS_PER_SECOND) /* 2025-01-31T14:05:00Z */
#define WINDOW_NS (10 * NS_PER_SECOND)

static const struct folder_limits roomy = { 1000 * WINDOW_NS, 1 << 30 };
static struct error err;
static char *top, *path;

static int make_top(void **state)
{
    top = alloc_printf("%s/hotwalk-test-XXXXXX", getenv("TMPDIR") ?: "/tmp");
    path = alloc_printf("%s/new/windows", mkdtemp(top));
    return 0;
}

static int remove_entry(const char *name, const struct stat *status, int type, struct FTW *place)
{
    return remove(name);
}

static int remove_top(void **state)
{
    int status = nftw(top, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
    free(top);
    free(path);
    return status;
}

/* It has one sample in each second, in a function named after the window. */
static struct packed_window *pack(int number)
{
    AUTO(profile_freep)
    struct profile *window = slice_new(START_NS + number * WINDOW_NS, WINDOW_NS);
    AUTO_FREE char *stack = alloc_printf("main;w%d", number);
    for (int64_t time_ns = 0; time_ns < WINDOW_NS; time_ns += NS_PER_SECOND)
        slice_add(window, "process=a", stack, 0, time_ns, 1);
    return packed_window_new(window);
}

static int add(struct folder *folder, int number)
{
    struct packed_window *window = pack(number);
    int status = folder_add(folder, window->stretch, &window->pprof, &err);
    packed_window_unref(window);
    return status;
}

static void fill(struct folder_limits limits, int count)
{
    AUTO(folder_freep) struct folder *folder = folder_open(path, limits, &err);
    assert_non_null(folder);
    for (int i = 0; i < count; i++)
        assert_int_equal(add(folder, i), 0);
}

static void put(const char *name)
{
    AUTO_FREE char *full = alloc_printf("%s/%s", path, name);
    AUTO_CLOSE int fd = open(full, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
    assert_int_equal(write(fd, "\x1f\x8b", 2), 2);
}

static size_t count_entries(void)
{
    size_t count = 0;
    AUTO_CLOSEDIR DIR *listing = opendir(path);
    while (listing && readdir(listing))
        count++;
    return count - 2;
}

static int64_t count_in(const char *from, const char *to, const char *leaf)
{
    AUTO(profile_freep) struct profile *sum = windows_read(path, from, to, &err);
    return sum ? slice_count(sum, leaf) : -1;
}

static const char *const foreign_names[] = {
    "profile.pb.gz",
    "hotwalk-20200101T000000.000Z-10000ms.pb.gz.keep",
    "hotwalk-20200101T000000.000Z-010000ms.pb.gz",
    "hotwalk-20200101T000000.000Z-0ms.pb.gz",
    "hotwalk-20200231T000000.000Z-10000ms.pb.gz",
    "hotwalk-99990101T000000.000Z-99999999999999999999ms.pb.gz",
};

static void names_spell_the_time(void **state)
{
    struct stretch window = { START_NS + 7 * NS_PER_MS, START_NS + WINDOW_NS }, read;
    assert_string_equal(window_name(window).text, "hotwalk-20250131T140500.007Z-9993ms.pb.gz");
    assert_true(window_parse_name(window_name(window).text, &read));
    assert_memory_equal(&read, &window, sizeof(window));
    for (size_t i = 0; i < ARRAY_LEN(foreign_names); i++)
        assert_false(window_parse_name(foreign_names[i], &read));
}

static void a_range_is_cut_to_the_sample(void **state)
{
    fill(roomy, 4);
    assert_int_equal(count_in(NULL, NULL, NULL), 40);
    assert_int_equal(count_in("7s", "22s", NULL), 15);
    assert_int_equal(count_in("7s", "22s", "w0"), 3);
    assert_int_equal(count_in("2025-01-31T15:05:10+01:00", "2025-01-31T14:05:20Z", NULL), 10);
    assert_int_equal(count_in(NULL, "13.5s", NULL) + count_in("13.5s", NULL, NULL), 40);
    assert_int_equal(count_in("10m ago", NULL, NULL), -1);
    assert_non_null(strstr(err.message, "there are windows from 2025-0"));
    assert_int_equal(count_in("5s", "4s", NULL), -1);
    assert_non_null(strstr(err.message, "swap"));
}

static void a_range_counts_only_its_own_samples(void **state)
{
    fill(roomy, 3);
    AUTO(profile_freep) struct profile *sum = windows_read(path, "7s", "22s", &err);
    assert_int_equal(sample_counts_kept(&sum->counts), 15);
}

static void times_are_read_as_they_are_shown(void **state)
{
    fill(roomy, 2);
    setenv("TZ", "XXX-5:30", true);
    assert_int_equal(count_in("1h ago", NULL, NULL), -1);
    assert_non_null(strstr(err.message, "from 2025-01-31 19:35:00 UTC+05:30 to"));
    assert_int_equal(count_in("2025-01-31 19:35:03 UTC+05:30", "2025-01-31 14:05:08 UTC", NULL), 5);
    assert_int_equal(count_in("2025-01-31 19:35:03 UTC 05:30", "2025-01-31 19:35:09", NULL), 6);
    assert_int_equal(count_in("2025-01-31T14:05:03Z", "2025-01-31 09:05:10 UTC-05:00", NULL), 7);
    struct stretch range;
    assert_int_equal(stretch_parse("23:59:00 UTC", NULL, 0, &range, &err), 0);
    assert_int_equal(range.from_ns / NS_PER_SECOND % 86400, 86340);
    assert_in_range(clock_unix_ns() - range.from_ns, 0, 86460 * NS_PER_SECOND);
    unsetenv("TZ");
}

static void a_broken_window_is_reported_and_hides_no_other(void **state)
{
    fill(roomy, 2);
    put("hotwalk-20250131T140520.000Z-10000ms.pb.gz");
    AUTO(profile_freep) struct profile *sum = windows_read(path, NULL, NULL, &err);
    assert_int_equal(slice_count(sum, NULL), 20);
    assert_true(sum->has_timeline);
    assert_int_equal(sum->notices.len, 1);
    assert_non_null(strstr(profile_string(sum, sum->notices.items[0].text), "1 of the windows"));
    assert_int_equal(count_in("25s", NULL, NULL), -1);
    assert_non_null(strstr(err.message, "140520"));
}

static void age_deletes_only_windows(void **state)
{
    fill(roomy, 3);
    for (size_t i = 0; i < ARRAY_LEN(foreign_names); i++)
        put(foreign_names[i]);
    put(".hotwalk-unfinished");
    AUTO_FREE char *link = alloc_printf("%s/hotwalk-20200101T000000.000Z-1ms.pb.gz", path);
    assert_int_equal(symlink("nowhere", link), 0);

    AUTO(folder_freep)
    struct folder *folder =
        folder_open(path, (struct folder_limits){ WINDOW_NS * 3 / 2, 1 << 30 }, &err);
    assert_int_equal(add(folder, 3), 0);
    assert_int_equal(folder_usage(folder).deleted, 2);
    assert_int_equal(count_entries(), ARRAY_LEN(foreign_names) + 1 + 2);
    assert_int_equal(count_in(NULL, NULL, "w2") + count_in(NULL, NULL, "w3"), 20);
}

static void size_deletes_the_oldest_but_never_the_newest(void **state)
{
    fill((struct folder_limits){ roomy.max_age_ns, 1 }, 3);
    assert_int_equal(count_entries(), 1);
    assert_int_equal(count_in(NULL, NULL, "w2"), 10);

    struct folder *folder = folder_open(path, roomy, &err);
    uint64_t limit = folder_usage(folder).bytes * 7 / 2;
    folder_free(folder);
    folder = folder_open(path, (struct folder_limits){ roomy.max_age_ns, limit }, &err);
    for (int i = 3; i < 9; i++)
        assert_int_equal(add(folder, i), 0);
    assert_in_range(folder_usage(folder).bytes, 1, limit);
    folder_free(folder);
    assert_int_equal(count_entries(), 3);
    assert_int_equal(count_in(NULL, NULL, "w6"), 10);
}

static void a_failed_write_leaves_nothing(void **state)
{
    AUTO(folder_freep) struct folder *folder = folder_open(path, roomy, &err);
    struct rlimit before;
    getrlimit(RLIMIT_FSIZE, &before);
    signal(SIGXFSZ, SIG_IGN);
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){ 10, before.rlim_max });
    int status = add(folder, 0);
    setrlimit(RLIMIT_FSIZE, &before);
    assert_int_equal(status, -1);
    assert_int_equal(count_entries(), 0);
    assert_int_equal(add(folder, 1), 0);
}

static void a_folder_has_one_writer_and_may_be_removed(void **state)
{
    AUTO(folder_freep) struct folder *folder = folder_open(path, roomy, &err);
    assert_null(folder_open(path, roomy, &err));
    assert_non_null(strstr(err.message, "another hotwalk"));
    assert_int_equal(rmdir(path), 0);
    assert_int_equal(add(folder, 0), 0);
    assert_int_equal(count_entries(), 1);
}

static void recent_windows_are_bounded(void **state)
{
    AUTO(recent_windows_free) struct recent_windows recent = { 0 };
    for (int i = 0; i < 10; i++) {
        struct packed_window *window = pack(i);
        recent_windows_add(&recent, window);
        packed_window_unref(window);
    }
    recent_windows_trim(&recent, 3 * WINDOW_NS, SIZE_MAX);
    assert_int_equal(recent.windows.len, 4);
    recent_windows_trim(&recent, INT64_MAX, 1);
    assert_int_equal(recent.windows.len, 1);
    assert_int_equal(recent.bytes, recent.windows.items[0]->pprof.len);
    assert_int_equal(recent.windows.items[0]->stretch.from_ns, START_NS + 9 * WINDOW_NS);
}

#define IN_FOLDER(test) cmocka_unit_test_setup_teardown(test, make_top, remove_top)

int main(void)
{
    unsetenv("SUDO_UID");
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(names_spell_the_time),
        IN_FOLDER(a_range_is_cut_to_the_sample),
        IN_FOLDER(a_range_counts_only_its_own_samples),
        IN_FOLDER(times_are_read_as_they_are_shown),
        IN_FOLDER(a_broken_window_is_reported_and_hides_no_other),
        IN_FOLDER(age_deletes_only_windows),
        IN_FOLDER(size_deletes_the_oldest_but_never_the_newest),
        IN_FOLDER(a_failed_write_leaves_nothing),
        IN_FOLDER(a_folder_has_one_writer_and_may_be_removed),
        cmocka_unit_test(recent_windows_are_bounded),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
