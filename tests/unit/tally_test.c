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
    assert_int_equal(tally_entry_count(&tally), 3);
    assert_entry(&tally, 0, late, (int64_t[]){ 1, INT64_MIN, 0 });
    assert_entry(&tally, 1, early, (int64_t[]){ 3, -2, 30 });
    assert_entry(&tally, 2, last, (int64_t[]){ 1, INT64_MAX, 30 });
    tally_clear(&tally, NULL);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(timed_entries_come_back_exactly_and_only_the_last_levels_stand),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
