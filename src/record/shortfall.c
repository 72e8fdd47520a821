/* Weighs the kernel's CPU time against the ticks. */
#include "record/shortfall.h"

#include <math.h>

/* Ticks vary no more than a Poisson count, which falls this short once in 3 million times. */
#define STANDARD_DEVIATIONS 5
#define MIN_SHARE 0.03
#define MIN_SAMPLES 3
/* A cause need explain no more than this. */
#define MIN_EXPLAINED_SHARE 0.25
/* A skipped firing is noticed only between two others in one time slice, which can be short. */
#define MIN_SEEN_OF_SKIPPED 0.125

static enum miss_cause likely_cause(const struct cpu_evidence *evidence, double unstolen_late_ns,
                                    double most_skipped_ns, double short_ns)
{
    double enough_ns = MIN_EXPLAINED_SHARE * short_ns;
    if ((double)evidence->overrun_ns >=
        fmax(enough_ns, fmax(unstolen_late_ns, (double)evidence->skipped_ns)))
        return MISS_OVERRUN;
    if (unstolen_late_ns >= fmax(enough_ns, (double)evidence->skipped_ns))
        return MISS_LATE;
    if (most_skipped_ns >= enough_ns)
        return MISS_SKIPPED;
    if ((double)evidence->throttled_ns >= enough_ns)
        return MISS_THROTTLED;
    /* Some kernels charge stolen time to the task that was running. */
    if ((double)evidence->late_ns >= enough_ns)
        return MISS_STOLEN;
    return evidence->may_be_hidden ? MISS_HIDDEN : MISS_UNKNOWN;
}

struct shortfall shortfall_judge(const struct cpu_evidence *evidence)
{
    double kernel_ns = (double)evidence->kernel_ns, period_ns = (double)evidence->period_ns;
    double short_ns = kernel_ns - (double)evidence->sampled_ns;
    double sure_ns = short_ns - (double)evidence->doubt_ns;
    double least_ns = fmax(MIN_SHARE * kernel_ns, MIN_SAMPLES * period_ns);
    double unstolen_late_ns = fmax(0, (double)(evidence->late_ns - evidence->stolen_ns));
    double most_skipped_ns = evidence->skipped_ns >= MIN_SAMPLES * evidence->period_ns
                                 ? (double)evidence->skipped_ns / MIN_SEEN_OF_SKIPPED
                                 : 0;

    /* Firings that were seen to be missing are no matter of chance. */
    bool is_witnessed =
        most_skipped_ns + unstolen_late_ns + (double)evidence->overrun_ns >= least_ns;
    bool is_beyond_chance = sure_ns >= STANDARD_DEVIATIONS * sqrt(kernel_ns * period_ns);
    if (sure_ns < least_ns || !(is_witnessed || is_beyond_chance))
        return (struct shortfall){ 0 };
    return (
        struct shortfall){ (uint64_t)llround(short_ns / period_ns),
                           likely_cause(evidence, unstolen_late_ns, most_skipped_ns, short_ns) };
}
