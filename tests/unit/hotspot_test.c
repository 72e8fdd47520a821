/* Java's names, its packed numbers, and how far a reading of a JVM is believed. */
#include "runtime/hotspot/names.h"

#include "base/clock.h"
#include "base/scope.h"
#include "runtime/hotspot/numbers.h"
#include "runtime/hotspot/sightings.h"
#include "unit.h"

static void generated_classes_have_the_same_name_in_every_run(void **state)
{
    static const char *const cases[][2] = {
        { "shop/Cart$1", "shop.Cart$1.run" },
        { "shop/Sha256$$Lambda$14+0x0000000800c01000", "shop.Sha256$$Lambda.run" },
        { "shop/Cart$$Lambda+0x00007f3c0c000a08", "shop.Cart$$Lambda.run" },
        { "jdk/proxy2/$Proxy31", "jdk.proxy.$Proxy.run" },
        { "jdk/internal/reflect/GeneratedMethodAccessor7",
          "jdk.internal.reflect.GeneratedMethodAccessor.run" },
        { "Cart$$EnhancerBySpringCGLIB$$5e1f03ab", "Cart$$EnhancerBySpringCGLIB.run" },
        { "Cart$HibernateProxy$Zk3xQ1aB", "Cart$HibernateProxy.run" },
        { "shop/Proxy2", "shop.Proxy2.run" },
        { "\xed\xa0\xb5\xed\xbb\x82", "\xf0\x9d\x9b\x82.run" },
    };
    for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
        AUTO(buffer_free) struct buffer name = { 0 };
        java_spell_function(&name, cases[i][0], "run");
        assert_string_equal(buffer_text(&name), cases[i][1]);
    }
}

static void numbers_are_packed_without_zeros_from_version_20(void **state)
{
    struct cursor old = cursor_over("\x05\xc0\x02\x03", 4), new = cursor_over("\x06\xc0\x03", 3);
    assert_int_equal(cursor_packed(&old, 17), 5);
    assert_int_equal(cursor_packed(&old, 17), 192 + 2 * 64);
    assert_int_equal((int32_t)cursor_packed_signed(&old, 17), -2);
    assert_int_equal(cursor_packed(&new, 21), 5);
    assert_int_equal(cursor_packed(&new, 21), 191 + 2 * 64);
}

static bool covers(const struct turnover *turnover, uint64_t round, int64_t sample_ms)
{
    const struct sighting sighting = { 1000 * NS_PER_MS, 1010 * NS_PER_MS, .round = 2 };
    return sighting_covers_sample(&sighting, turnover,
                                  &(struct jvm_clock){ round, .sample_ns = sample_ms * NS_PER_MS });
}

static void a_quick_replacement_narrows_what_a_reading_names(void **state)
{
    struct turnover turnover = { 0 };
    assert_true(covers(&turnover, 3, 1) && covers(&turnover, 3, 9000));
    /* Something that was in use 40 ms ago is gone. */
    turnover_note(&turnover, &(struct sighting){ .last_ns = 1960 * NS_PER_MS },
                  &(struct jvm_clock){ .round_ns = 2000 * NS_PER_MS });
    assert_true(covers(&turnover, 3, 990) && covers(&turnover, 3, 1020));
    assert_false(covers(&turnover, 3, 989) || covers(&turnover, 3, 1021));
    /* A reading in the sample's own round is later than the sample. */
    assert_true(covers(&turnover, 2, 1500));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(generated_classes_have_the_same_name_in_every_run),
        cmocka_unit_test(numbers_are_packed_without_zeros_from_version_20),
        cmocka_unit_test(a_quick_replacement_narrows_what_a_reading_names),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
