/* The containers and the small parsers that everything else stands on. */
#include "unit.h"

#include "base/alloc.h"
#include "base/cursor.h"
#include "base/did_you_mean.h"
#include "base/interner.h"
#include "base/map.h"
#include "base/number.h"
#include "base/scope.h"
#include "base/text.h"

static void map_agrees_with_an_array_under_random_changes(void **state)
{
    uint64_t expected[500] = { 0 }, random = 1;
    AUTO(map_free) struct map map = { 0 };
    for (uint64_t step = 1; step < 200000; step++) {
        random = random * 6364136223846793005 + 1442695040888963407;
        uint64_t key = (random >> 33) % ARRAY_LEN(expected);
        const struct map_entry *found = map_find(&map, key);
        assert_int_equal(found ? found->value : 0, expected[key]);
        expected[key] = random >> 63 ? step : 0;
        if (expected[key])
            map_insert(&map, key, NULL)->value = step;
        else
            map_remove(&map, key);
    }
    size_t visited = 0, present = 0;
    map_for_each(entry, &map)
        visited++;
    for (size_t key = 0; key < ARRAY_LEN(expected); key++)
        present += expected[key] != 0;
    assert_int_equal(visited, present);
    assert_int_equal(map.len, present);
}

static void interner_keeps_ids_and_addresses_as_it_grows(void **state)
{
    AUTO(interner_free) struct interner interner = { 0 };
    assert_int_equal(interner_add(&interner, NULL, 0), 0);
    const char *first = interner_bytes(&interner, interner_add_text(&interner, "first"));
    for (int pass = 0; pass < 2; pass++)
        for (uint32_t i = 0; i < 50000; i++)
            assert_int_equal(interner_add(&interner, &i, sizeof(i)), i + 2);
    assert_ptr_equal(interner_bytes(&interner, 1), first);
    assert_string_equal(first, "first");
    assert_false(interner_find(&interner, "firs", 4, &(uint32_t){ 0 }));
}

static void cursor_stays_failed_after_reading_past_its_end(void **state)
{
    AUTO_FREE char *bytes = alloc_copy("\xac\x02no end", 8);
    struct cursor in = cursor_over(bytes, 8);
    assert_int_equal(cursor_varint(&in), 300);
    assert_true(cursor_at(in, 7).failed);
    assert_string_equal(cursor_string(&in), "");
    assert_int_equal(cursor_u8(&in), 0);
    assert_true(in.failed);
}

static void text_is_made_clean(void **state)
{
    static const char *const cases[][2] = {
        { "é ж 𠀀", "é ж 𠀀" },
        { "a\nb\033[0m", "a?b?[0m" },
        { "cut \xd0", "cut \xef\xbf\xbd" },
        { "\xc0\xaf", "\xef\xbf\xbd\xef\xbf\xbd" },
        { "\xc2\x9b\xe2\x80\xa8", "??" },
    };
    for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
        AUTO(buffer_free) struct buffer out = { 0 };
        text_add_clean(&out, cases[i][0], strlen(cases[i][0]));
        assert_string_equal(buffer_text(&out), cases[i][1]);
    }
}

static void numbers_are_read_strictly(void **state)
{
    struct error err;
    int64_t ns;
    uint64_t value;
    assert_true(number_parse_duration("2.5", &ns, &err) == 0 && ns == 2500000000);
    assert_true(number_parse_duration("500ms", &ns, &err) == 0 && ns == 500000000);
    assert_true(number_parse_duration("2m", &ns, &err) == 0 && ns == 120000000000);
    assert_true(number_parse_size("1.5KiB", &value, &err) == 0 && value == 1536);
    static const char *const bad[] = {
        "", "-1", "+1", " 1", "1 ", "1e3", "nan", "0x10", ".", "1,5", "99999999999999999999999"
    };
    for (size_t i = 0; i < ARRAY_LEN(bad); i++) {
        assert_int_equal(number_parse_duration(bad[i], &ns, &err), -1);
        assert_int_equal(number_parse_whole(bad[i], 0, UINT64_MAX, &value, &err), -1);
        assert_int_equal(number_parse_size(bad[i], &value, &err), -1);
    }
}

static const char *nearest(const char *typed)
{
    struct did_you_mean spelling = did_you_mean_for(typed);
    did_you_mean_consider(&spelling, "duration");
    did_you_mean_consider(&spelling, "delay");
    did_you_mean_consider(&spelling, "frequency");
    return spelling.nearest ? spelling.nearest : "";
}

static void did_you_mean_finds_slips_and_abbreviations(void **state)
{
    assert_string_equal(nearest("freq"), "frequency");
    assert_string_equal(nearest("dealy"), "delay");
    assert_string_equal(nearest("output"), "");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(map_agrees_with_an_array_under_random_changes),
        cmocka_unit_test(interner_keeps_ids_and_addresses_as_it_grows),
        cmocka_unit_test(cursor_stays_failed_after_reading_past_its_end),
        cmocka_unit_test(text_is_made_clean),
        cmocka_unit_test(numbers_are_read_strictly),
        cmocka_unit_test(did_you_mean_finds_slips_and_abbreviations),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
