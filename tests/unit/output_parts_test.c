/* JSON, numbers for people, gzip and patterns. */
#include <math.h>

#include "base/alloc.h"
#include "base/gzip.h"
#include "base/json.h"
#include "base/pattern.h"
#include "base/units.h"
#include "profiles.h"
#include "unit.h"

static void json_is_safe_in_a_script(void **state)
{
    AUTO(buffer_free) struct buffer out = { 0 };
    struct json json = json_onto(&out);
    json_open_object(&json);
    json_add_text(json_key(&json, "</script>"), "\"\\\né\xff\xe2\x80\xa8");
    json_open_array(json_key(&json, "n"));
    json_add_int(&json, INT64_MIN);
    json_add_fixed(&json, -50, 3);
    json_add_fixed(&json, 1200, 2);
    json_add_double(&json, NAN);
    json_open_array(&json);
    json_close_array(&json);
    json_add_bool(&json, true);
    json_close_array(&json);
    json_close_object(&json);
    assert_string_equal(buffer_text(&out),
                        "{\"\\u003c/script\\u003e\":\"\\\"\\\\\\u000aé\xef\xbf\xbd\\u2028\","
                        "\"n\":[-9223372036854775808,-0.05,12,null,[],true]}");
}

static void amounts_round_into_the_next_unit(void **state)
{
    assert_string_equal(units_duration(0).text, "0 s");
    assert_string_equal(units_duration(999).text, "999 ns");
    assert_string_equal(units_duration(999999).text, "1.00 ms");
    assert_string_equal(units_duration(-12.34e9).text, "-12.3 s");
    assert_string_equal(units_duration(179.9e9).text, "3m 00s");
    assert_string_equal(units_duration(7199e9).text, "2h 00m");
    assert_string_equal(units_bytes(1023).text, "1023 B");
    assert_string_equal(units_bytes(1536 << 10).text, "1.50 MiB");
    assert_string_equal(units_count(-1234567).text, "-1,234,567");
    assert_string_equal(units_count(0.5).text, "0.5");
    assert_string_equal(units_share(1, 8).text, "12.5%");
    assert_string_equal(units_share(1, 1e6).text, "<0.1%");
    assert_string_equal(units_share(0, 0).text, "0.0%");
}

static void gzip_reads_every_member_within_a_limit(void **state)
{
    struct error err;
    AUTO(buffer_free) struct buffer packed = { 0 };
    AUTO(buffer_free) struct buffer plain = { 0 };
    gzip_compress(&packed, "one ", 4);
    gzip_compress(&packed, NULL, 0);
    gzip_compress(&packed, "two", 3);
    assert_int_equal(gzip_expand(&plain, packed.items, packed.len, 7, &err), 0);
    assert_string_equal(buffer_text(&plain), "one two");
    assert_int_equal(gzip_expand(&plain, packed.items, packed.len, 6, &err), -1);
    packed.items[packed.len - 5] ^= 1;
    assert_int_equal(gzip_expand(&plain, packed.items, packed.len, 7, &err), -1);
    assert_contains(err.message, "corrupt");
}

static void gzip_never_writes_what_it_would_refuse(void **state)
{
    const size_t size = 66 << 20;
    struct error err;
    AUTO_FREE char *zeros = alloc_zeroed(1, size);
    AUTO(buffer_free) struct buffer packed = { 0 };
    AUTO(buffer_free) struct buffer plain = { 0 };
    gzip_compress(&packed, zeros, size);
    assert_int_equal(gzip_expand(&plain, packed.items, packed.len, size, &err), 0);
    assert_int_equal(plain.len, size);
}

static void patterns_know_characters_and_give_up(void **state)
{
    struct error err;
    AUTO(pattern_freep) struct pattern *one = pattern_new("^.$", &err);
    assert_int_equal(pattern_match(one, "𠀀", 4, &err), 1);
    assert_int_equal(pattern_match(one, "\xff", 1, &err), 0);
    AUTO(pattern_freep) struct pattern *slow = pattern_new("^(a|aa)+$", &err);
    char text[100];
    memset(text, 'a', sizeof(text));
    text[sizeof(text) - 1] = 'b';
    assert_int_equal(pattern_match(slow, text, sizeof(text), &err), -1);
    assert_contains(err.message, "too much work");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(json_is_safe_in_a_script),
        cmocka_unit_test(amounts_round_into_the_next_unit),
        cmocka_unit_test(gzip_reads_every_member_within_a_limit),
        cmocka_unit_test(gzip_never_writes_what_it_would_refuse),
        cmocka_unit_test(patterns_know_characters_and_give_up),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
