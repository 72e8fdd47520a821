/* Writes the notice for each kind of loss. Every notice starts with its amount. */
#include "record/loss_advice.h"

#include <sys/param.h>

#include "base/clock.h"
#include "base/units.h"
#include "profile/notices.h"
#include "record/cut_advice.h"

/* A thread that works this much of the time is at its limit. */
#define BUSY_SHARE 0.7
#define MIN_DELAY_NS (100 * NS_PER_MS)

/* What kept hotwalk from reading in time, and the remedy; NULL if nothing did. */
static const char *explain_delay(const struct delays *delays)
{
    static const char *const waiting[] = {
        [PRIORITY_RAISED] = "hotwalk waited for a CPU even at a raised priority; raise its "
                            "cgroup's CPU weight or limit",
        [PRIORITY_REFUSED] = "hotwalk waited for a CPU, and may not raise its own priority; grant "
                             "it CAP_SYS_NICE, or as a service more CPU weight",
        [PRIORITY_CHOSEN] = "hotwalk waited for a CPU at the priority that it was given; start it "
                            "without nice or chrt",
    };
    int64_t longest_ns =
        MAX(delays->late_waiting_ns, MAX(delays->late_working_ns, delays->late_stopped_ns));
    bool is_late = longest_ns >= MIN_DELAY_NS;
    if ((double)delays->worked_ns > BUSY_SHARE * (double)delays->elapsed_ns ||
        (is_late && longest_ns == delays->late_working_ns))
        return "hotwalk had more work than it could do in time; record a narrower target";
    if (!is_late)
        return NULL;
    if (longest_ns == delays->late_waiting_ns)
        return waiting[delays->standing];
    return "hotwalk was stopped, frozen or blocked for a while; keep it running";
}

static void advise_on_lost_samples(const struct loss_circumstances *circumstances,
                                   struct profile *profile)
{
    const struct sample_counts *counts = &profile->counts;
    uint64_t taken = sample_counts_taken(counts), ring_full = counts->lost - counts->lost_busy;
    if (is_much(ring_full, taken)) {
        const char *delay = explain_delay(&circumstances->delays);
        notices_printf(profile,
                       "%s of the samples were lost because a ring of %s "
                       "filled: %s%s --ring-size, or lower -F",
                       units_share((double)ring_full, (double)taken).text,
                       units_bytes((double)circumstances->ring_bytes).text,
                       delay ?: "samples came faster than it holds them",
                       delay ? ", raise" : "; raise");
    }
    if (is_much(counts->lost_busy, taken)) {
        notices_printf(
            profile,
            "%s of the samples were lost because they interrupted another memory, heap or network "
            "sample on the same CPU; record fewer busy threads at a time, as with -t",
            units_share((double)counts->lost_busy, (double)taken).text);
    }
}

static void advise_on_lost_records(const struct delays *delays, struct profile *profile)
{
    if (!profile->counts.lost_mapping_records)
        return;
    notices_printf(
        profile,
        "%s records of new processes and mappings were lost, so short processes may lack names: %s",
        units_count((double)profile->counts.lost_mapping_records).text,
        explain_delay(delays)
            ?: "they came faster than hotwalk could read them; start fewer processes at a time");
}

static const char *explain_throttling(bool ticks_when_idle)
{
    return ticks_when_idle
               ? "it does so on a CPU that has been idle, which only a recording of the "
                 "whole machine samples; name a target, or lower -F"
               : "-F is too near kernel.perf_event_max_sample_rate; lower -F";
}

static void advise_on_missed_samples(bool ticks_when_idle, struct profile *profile)
{
    static const char *const causes[MISS_CAUSE_COUNT] = {
        [MISS_UNKNOWN] = "hotwalk saw no cause, though calls of bpf() on maps and a paused "
                         "virtual CPU can both do this",
        [MISS_SKIPPED] =
            "the kernel runs no BPF program during a call of bpf() on a map, or within "
            "another tracer's program, so that time is not in the profile; perf can "
            "sample it",
        [MISS_LATE] =
            "the timer could not fire, because a hypervisor paused the virtual CPU or the "
            "kernel kept interrupts off; only the second hides work of the target's",
        [MISS_STOLEN] = "the hypervisor took that time from the virtual CPU (steal), so the target "
                        "did no work in it",
        [MISS_THROTTLED] = "the kernel throttled the timer",
        [MISS_OVERRUN] = "taking a sample outlasted the time to the next, as it can for a deep "
                         "stack, so that time was hotwalk's and not the target's; lower -F",
        [MISS_HIDDEN] =
            "the cgroup may have processes outside hotwalk's PID namespace; run hotwalk "
            "in the host's",
    };
    const struct sample_counts *counts = &profile->counts;
    for (int cause = 0; cause < MISS_CAUSE_COUNT; cause++) {
        if (!counts->missed_by_cause[cause])
            continue;
        double missed_ns = (double)counts->missed_by_cause[cause] * (double)profile->period_ns;
        double kernel_ns = (double)counts->kernel_cpu_ns;
        double sampled_ns = (double)counts->sampled_cpu_ns;
        notices_printf(profile,
                       "%s of the target's CPU time has no samples (the "
                       "kernel counted %s, the samples %s): %s",
                       units_share(missed_ns, kernel_ns).text, units_duration(kernel_ns).text,
                       units_duration(sampled_ns).text, causes[cause]);
    }
    if (counts->throttles) {
        notices_printf(
            profile,
            "%s time%s the kernel throttled the timer, which can hide a few milliseconds of work "
            "each time: %s",
            units_count((double)counts->throttles).text, counts->throttles == 1 ? "" : "s",
            explain_throttling(ticks_when_idle));
    }
}

static void advise_on_thinning(struct profile *profile)
{
    const struct sample_counts *counts = &profile->counts;
    if (!counts->thinned)
        return;
    notices_printf(
        profile,
        "%s of the samples were thinned out, since copying stacks so deep at this rate would slow "
        "the target: one stack counts for up to %s samples, so totals hold but their shares are "
        "less precise; record for longer, or lower -F",
        units_share((double)counts->thinned, (double)sample_counts_kept(counts)).text,
        units_count((double)counts->max_weight).text);
}

void loss_advice_add_notices(const struct loss_circumstances *circumstances,
                             struct profile *profile)
{
    advise_on_lost_samples(circumstances, profile);
    advise_on_lost_records(&circumstances->delays, profile);
    advise_on_missed_samples(circumstances->ticks_when_idle, profile);
    advise_on_thinning(profile);
}
