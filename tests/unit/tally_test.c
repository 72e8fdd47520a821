/* What a tally with a timeline keeps across checkpoints. */
#include "unit.h"

#include "tally/tally.h"

enum {
    LEVEL = 2
};

static void add(struct tally *tally, struct tally_entry entry, int64_t amount, int64_t level)
{
    int64_t *values = tally_values(tally, entry);
    values[VALUE_TICKS]++;
    values[1] += amount;
    values[LEVEL] += level;
}

static void assert_entry(const struct tally *tally, uint32_t id, struct tally_entry entry,
                         const int64_t values[LEVEL + 1])
{
    assert_memory_equal(tally_entry(tally, id), &entry, sizeof(entry));
    assert_memory_equal(tally_entry_values(tally, id), values, (LEVEL + 1) * sizeof(*values));
}

static void timed_entries_come_back_exactly_and_only_the_last_levels_stand(void **state)
{
    struct tally tally = { .keeps_times = true, .mode_values = LEVEL, .levels = 1 << LEVEL };
    const struct tally_entry late = { UINT32_MAX, 7, INT64_MAX / 2 }, early = { 1, UINT32_MAX, 5 },
                             last = { 1, 1, 9 };
    add(&tally, late, INT64_MIN, 10);
    add(&tally, early, -3, 10);
    tally_set_aside(&tally);
    assert_int_equal(tally_entry_count(&tally), 0);
    add(&tally, early, 1, 20);
    tally_set_aside(&tally);
    add(&tally, last, INT64_MAX, 30);
    add(&tally, early, 0, 30);
    tally_bring_back(&tally);
    tally_unpack(&tally);
    assert_int_equal(tally_entry_count(&tally), 3);
    assert_entry(&tally, 0, late, (int64_t[]){ 1, INT64_MIN, 0 });
    assert_entry(&tally, 1, early, (int64_t[]){ 3, -2, 30 });
    assert_entry(&tally, 2, last, (int64_t[]){ 1, INT64_MAX, 30 });
    tally_clear(&tally, NULL);
}

static void add_ticks(struct tally *tally, int64_t from_ns, int64_t until_ns)
{
    for (int64_t time_ns = from_ns; time_ns < until_ns; time_ns += 1000000) {
        tally_values(tally, (struct tally_entry){ 300, 2, time_ns })[VALUE_TICKS]++;
        tally_pack(tally);
    }
}

static void a_long_timeline_is_packed_and_keeps_every_time(void **state)
{
    const int64_t second = 1000000000;
    struct tally tally = { .keeps_times = true };
    add_ticks(&tally, 0, 10 * second);
    tally_set_aside(&tally);
    add_ticks(&tally, 10 * second, 100 * second);
    assert_in_range(tally.packed.bytes.len + interner_footprint(&tally.entries), 1, 12 * 100000);

    tally_unpack(&tally);
    assert_int_equal(tally_entry_count(&tally), 90000);
    tally_bring_back(&tally);
    tally_unpack(&tally);
    assert_int_equal(tally_entry_count(&tally), 100000);
    for (uint32_t id = 0; id < 100000; id++)
        assert_int_equal(tally_entry(&tally, id)->time_ns, id * INT64_C(1000000));

    tally_pack(&tally);
    tally_sum_packed(&tally);
    assert_int_equal(tally_entry_count(&tally), 1);
    assert_int_equal(tally_entry_values(&tally, 0)[VALUE_TICKS], 100000);
    tally_clear(&tally, NULL);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(timed_entries_come_back_exactly_and_only_the_last_levels_stand),
        cmocka_unit_test(a_long_timeline_is_packed_and_keeps_every_time),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
