/* The timers' pace, the check of ticks against CPU time, and the words for each loss. */
#include "unit.h"

#include <math.h>

#include "base/clock.h"
#include "kernel/pace.h"
#include "kernel/sideband.h"
#include "record/loss_advice.h"
#include "record/shortfall.h"

#define MS NS_PER_MS

static void a_pace_makes_up_for_its_start_before_the_next(void **state)
{
    static const int64_t rates_hz[] = { 1, 19, 99, 100, 999, 1000, 9999, 50000 };
    for (size_t i = 0; i < ARRAY_LEN(rates_hz); i++) {
        int64_t period_ns = NS_PER_SECOND / rates_hz[i];
        for (uint64_t step = 0; step <= 100; step++) {
            int64_t forgotten_ns = period_ns * (int64_t)(100 - step) / 101;
            struct pace pace = pace_draw(period_ns, 0, forgotten_ns, UINT64_MAX / 100 * step);
            int64_t timer_ns = (int64_t)pace.timer_period_ns, gain_ns = period_ns - timer_ns;
            assert_in_range(timer_ns, period_ns * 5 / 6 - 1, period_ns - 1);
            assert_true((int64_t)pace.catch_up_until_ns <= pace_draw_lifetime_ns(period_ns, 0));
            int64_t gained_ns = (int64_t)pace.catch_up_until_ns / timer_ns * gain_ns;
            assert_true(llabs(gained_ns - forgotten_ns) <= gain_ns / 2 + 1);
        }
    }
}

static uint64_t draw(uint64_t *state)
{
    return *state = *state * 6364136223846793005 + 1;
}

/* The share of the timer's firings, in 2 s, that fall into the first half of a loop's period. */
static double share_of_first_half(int64_t period_ns, int64_t loop_ns, uint64_t *random)
{
    int64_t first = 0, all = 0;
    for (int64_t now_ns = 0; now_ns < 2 * NS_PER_SECOND;) {
        int64_t end_ns = now_ns + pace_draw_lifetime_ns(period_ns, draw(random));
        struct pace pace = pace_draw(period_ns, now_ns, 0, draw(random));
        while ((now_ns += (int64_t)pace.timer_period_ns) < end_ns) {
            first += now_ns % loop_ns < loop_ns / 2;
            all++;
        }
        now_ns = end_ns;
    }
    return (double)first / (double)all;
}

static void no_loop_keeps_step(void **state)
{
    static const int64_t rates_hz[] = { 99, 100, 999, 1000 };
    const int trials = 20;
    uint64_t random = 0;
    for (size_t i = 0; i < ARRAY_LEN(rates_hz); i++) {
        for (int64_t loop_hz = 10; loop_hz <= 3000; loop_hz += loop_hz < 250 ? 1 : 50) {
            double squares = 0;
            for (int trial = 0; trial < trials; trial++)
                squares += pow(share_of_first_half(NS_PER_SECOND / rates_hz[i],
                                                   NS_PER_SECOND / loop_hz, &random) -
                                   0.5,
                               2);
            /* In step, the error is 0.5. Independent samples at 99 Hz would give 0.035. */
            if (sqrt(squares / trials) > 0.14)
                fail_msg("%d Hz at -F %d is off by %.2f", (int)loop_hz, (int)rates_hz[i],
                         sqrt(squares / trials));
        }
    }
}

static void assert_judged(struct cpu_evidence evidence, uint64_t samples, enum miss_cause cause)
{
    evidence.period_ns = MS;
    evidence.kernel_ns = evidence.kernel_ns ?: 1000 * MS;
    struct shortfall shortfall = shortfall_judge(&evidence);
    assert_int_equal(shortfall.samples, samples);
    assert_int_equal(shortfall.cause, cause);
}

#define EVIDENCE(...) ((struct cpu_evidence){ __VA_ARGS__ })

static void chance_is_no_shortfall(void **state)
{
    assert_judged(EVIDENCE(.sampled_ns = 1100 * MS), 0, MISS_UNKNOWN);
    assert_judged(EVIDENCE(.sampled_ns = 850 * MS), 0, MISS_UNKNOWN);
    assert_judged(EVIDENCE(.kernel_ns = 20 * MS), 0, MISS_UNKNOWN);
    assert_judged(EVIDENCE(.sampled_ns = 800 * MS, .doubt_ns = 100 * MS), 0, MISS_UNKNOWN);
    /* Stolen time that the kernel did not charge, and throttling that cost nothing. */
    assert_judged(EVIDENCE(.sampled_ns = 950 * MS, .late_ns = 300 * MS, .stolen_ns = 300 * MS), 0,
                  MISS_UNKNOWN);
    assert_judged(EVIDENCE(.sampled_ns = 950 * MS, .throttled_ns = 400 * MS), 0, MISS_UNKNOWN);
}

static void a_shortfall_gets_its_cause(void **state)
{
    assert_judged(EVIDENCE(.sampled_ns = 832 * MS), 168, MISS_UNKNOWN);
    assert_judged(EVIDENCE(.sampled_ns = 950 * MS, .skipped_ns = 20 * MS), 50, MISS_SKIPPED);
    assert_judged(EVIDENCE(.sampled_ns = 950 * MS, .late_ns = 50 * MS, .skipped_ns = 4 * MS), 50,
                  MISS_LATE);
    assert_judged(EVIDENCE(.sampled_ns = 700 * MS, .late_ns = 300 * MS, .stolen_ns = 300 * MS), 300,
                  MISS_STOLEN);
    assert_judged(EVIDENCE(.sampled_ns = 700 * MS, .throttled_ns = 400 * MS), 300, MISS_THROTTLED);
    assert_judged(EVIDENCE(.sampled_ns = 700 * MS, .throttled_ns = 4 * MS, .may_be_hidden = true),
                  300, MISS_HIDDEN);
}

static void a_throttle_is_counted_once(void **state)
{
    static struct {
        struct perf_event_mmap_page page;
        struct {
            struct perf_event_header header;
            uint64_t time, id, stream_id, sample_time;
        } records[1024];
    } ring;
    const size_t count = 5;
    for (size_t i = 0; i < count; i++)
        ring.records[i].header = (struct perf_event_header){ .type = i % 2 ? PERF_RECORD_UNTHROTTLE
                                                                           : PERF_RECORD_THROTTLE,
                                                             .size = sizeof(ring.records[i]) };
    ring.page.data_offset = sizeof(ring.page);
    ring.page.data_size = sizeof(ring.records);
    ring.page.data_head = count * sizeof(ring.records[0]);
    struct sideband sideband = { 0 };
    sideband_collect(&sideband, &ring.page);
    assert_int_equal(sideband.throttles, 3);
    assert_int_equal(sideband.queue.len + sideband.lost_records, 0);
    sideband_free(&sideband);
}

static void assert_advice(struct sample_counts counts, struct loss_circumstances circumstances,
                          const char *expected, const char *unexpected)
{
    AUTO(profile_freep) struct profile *profile = profile_new();
    profile->counts = counts;
    circumstances.delays.elapsed_ns = 10 * NS_PER_SECOND;
    loss_advice_add_notices(&circumstances, profile);
    assert_int_equal(profile->notices.len, 1);
    const char *notice = profile_string(profile, profile->notices.items[0].text);
    if (!strstr(notice, expected) || strstr(notice, unexpected))
        fail_msg("'%s' is to have '%s', and not '%s'", notice, expected, unexpected);
}

#define ACCOUNT(...) ((struct sample_counts){ __VA_ARGS__ })
#define DELAYS(...) ((struct loss_circumstances){ .delays = { __VA_ARGS__ } })

static void a_full_ring_is_blamed_on_what_kept_the_reader(void **state)
{
    const struct sample_counts lost = { .lost = 100 };
    const int64_t late_ns = 2 * NS_PER_SECOND;
    assert_advice(lost, DELAYS(PRIORITY_REFUSED), "came faster", "CAP_SYS_NICE");
    assert_advice(lost, DELAYS(PRIORITY_REFUSED, .late_waiting_ns = late_ns), "CAP_SYS_NICE",
                  "cgroup");
    assert_advice(lost, DELAYS(PRIORITY_RAISED, .late_waiting_ns = late_ns), "cgroup",
                  "CAP_SYS_NICE");
    assert_advice(lost, DELAYS(PRIORITY_CHOSEN, .late_waiting_ns = late_ns), "without nice",
                  "CAP_SYS_NICE");
    assert_advice(lost, DELAYS(PRIORITY_REFUSED, .late_stopped_ns = late_ns), "stopped", "waited");
    assert_advice(lost, DELAYS(PRIORITY_REFUSED, .worked_ns = 9 * NS_PER_SECOND), "more work",
                  "waited");
}

static void other_losses_are_not_blamed_on_the_ring(void **state)
{
    assert_advice(ACCOUNT(.lost = 100, .lost_busy = 100), DELAYS(0), "interrupted another", "ring");
    assert_advice(ACCOUNT(.lost_mapping_records = 5), DELAYS(0), "fewer processes", "ring");
    assert_advice(ACCOUNT(.lost_mapping_records = 5), DELAYS(.late_stopped_ns = NS_PER_SECOND),
                  "stopped", "fewer processes");
    assert_advice(ACCOUNT(.throttles = 5), DELAYS(0), "perf_event_max_sample_rate", "idle");
    assert_advice(ACCOUNT(.throttles = 5), (struct loss_circumstances){ .ticks_when_idle = true },
                  "idle", "perf_event_max_sample_rate");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_pace_makes_up_for_its_start_before_the_next),
        cmocka_unit_test(no_loop_keeps_step),
        cmocka_unit_test(chance_is_no_shortfall),
        cmocka_unit_test(a_shortfall_gets_its_cause),
        cmocka_unit_test(a_throttle_is_counted_once),
        cmocka_unit_test(a_full_ring_is_blamed_on_what_kept_the_reader),
        cmocka_unit_test(other_losses_are_not_blamed_on_the_ring),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
