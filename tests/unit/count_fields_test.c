/* What the parts of a profile get of its counts of samples. */
#include "unit.h"

#include "base/clock.h"
#include "formats/window_cut.h"
#include "profile/command_run.h"
#include "profiles.h"

static const struct sample_counts whole = {
    .lost = 40,
    .lost_busy = 8,
    .lost_mapping_records = 12,
    .kernel_cpu_ns = 400,
    .sampled_cpu_ns = 360,
    .throttles = 4,
    .thinned = 16,
    .thinned_variance = 48,
    .max_weight = 3,
};

static const struct sample_counts quarter = {
    .lost = 10,
    .lost_busy = 2,
    .lost_mapping_records = 3,
    .kernel_cpu_ns = 100,
    .sampled_cpu_ns = 90,
    .throttles = 1,
    .thinned = 4,
    .thinned_variance = 48,
    .max_weight = 3,
};

static void a_part_of_a_window_gets_its_share_by_time(void **state)
{
    AUTO(profile_freep) struct profile *window = cpu_profile_new();
    window->duration_ns = 4 * NS_PER_SECOND;
    window->counts = whole;
    AUTO(profile_freep)
    struct profile *part = window_cut(window, (struct stretch){ 0, NS_PER_SECOND });
    assert_memory_equal(&part->counts, &quarter, sizeof(quarter));
}

static void one_of_two_commands_gets_its_share_by_cpu_time(void **state)
{
    AUTO(profile_freep) struct profile *recording = cpu_profile_new();
    add_cpu_samples(recording, "run=1", "main", 100);
    add_cpu_samples(recording, "run=2", "main", 300);
    recording->counts = whole;
    struct profile *parts[2];
    command_run_split(recording, (struct run[2]){ 0 }, false, parts);
    AUTO(profile_freep) struct profile *first = parts[0], *second = parts[1];
    assert_memory_equal(&first->counts, &quarter, sizeof(quarter));

    struct sample_counts expected = whole;
    expected.thinned_variance *= 2;
    sample_counts_add(&first->counts, &second->counts);
    assert_memory_equal(&first->counts, &expected, sizeof(expected));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_part_of_a_window_gets_its_share_by_time),
        cmocka_unit_test(one_of_two_commands_gets_its_share_by_cpu_time),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
