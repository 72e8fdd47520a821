/* The text that Nylas's collector reads. */
#include "unit.h"

#include "serve/nylas.h"
#include "slices.h"

static void expect(const struct profile *profile, size_t max_bytes, const char *text,
                   uint64_t folded)
{
    struct error err;
    uint64_t counted = 0;
    AUTO(buffer_free) struct buffer out = { 0 };
    assert_int_equal(nylas_write(profile, &(struct shaping){ 0 }, max_bytes, &out, &counted, &err),
                     0);
    assert_string_equal(buffer_text(&out), text);
    assert_int_equal(counted, folded);
}

static void lines_fall_by_count_and_hold_one_space(void **state)
{
    AUTO(profile_freep) struct profile *profile = slice_new(NS_PER_SECOND, 2500 * NS_PER_MS);
    expect(profile, 1000, "elapsed 2.5\ngranularity 0.01\n", 0);

    slice_add(profile, "process=a pid=1", "main;operator new", 1, 0, 2);
    slice_add(profile, "process=a pid=2", "main;operator\u00a0new", 2, 0, 2);
    slice_add(profile, "process=py", "<module>@app/__init__.py;Decoder.decode@json/decoder.py", 1,
              0, 9);
    slice_add(profile, "process=py", "_load@<frozen importlib._bootstrap>", 1, 0, 3);
    expect(profile, 1000,
           "elapsed 2.5\ngranularity 0.01\n"
           "py;<module>(app);Decoder.decode(json.decoder) 9\n"
           "a;main;operator_new 4\n"
           "py;_load(importlib._bootstrap) 3\n",
           0);
    expect(profile, 50,
           "elapsed 2.5\ngranularity 0.01\n"
           "py;<module>(app);Decoder.decode(json.decoder) 9\n"
           "[other] 7\n",
           7);
}

int main(void)
{
    const struct CMUnitTest tests[] = { cmocka_unit_test(lines_fall_by_count_and_hold_one_space) };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
