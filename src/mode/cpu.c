/* CPU time: counts the ticks that find the target running. The core programs take them. */
#include "mode/mode.h"

#include "arch_kernels.h"

static void on_sample(struct mode_instance *mode, const struct sample_record *record,
                      struct tally_entry entry)
{
    /* A tick stands for the period that it ends. */
    entry.time_ns += record->tick.shift_ns - mode->host->period_ns;
    tally_values(mode->host->tally, entry)[VALUE_TICKS] += sample_weight(record);
}

const struct mode cpu_mode = {
    .name = "cpu",
    .needs = { ARCH_OLDEST_KERNEL },
    .metrics = { { "samples", "count", METRIC_TICKS },
                 { "cpu", "nanoseconds", METRIC_TICKS_AS_TIME } },
    .uses_ticks = true,
    .on_sample = on_sample,
};
