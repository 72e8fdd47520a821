/* Sums counts of samples. */
#include "profile/sample_counts.h"

#include <stdio.h>
#include <sys/param.h>

#include "profile/count_fields.h"

const char *stack_end_name(enum stack_end end)
{
    static const char *const names[STACK_END_COUNT] = {
#define STACK_END(constant, name) [constant] = (name),
#include "profile/stack_ends.def"
#undef STACK_END
    };
    return names[end];
}

const char *name_lack_name(enum name_lack lack)
{
    static const char *const names[NAME_LACK_COUNT] = {
#define NAME_LACK(constant, name, words) [constant] = (name),
#include "profile/name_lacks.def"
#undef NAME_LACK
    };
    return names[lack];
}

const char *miss_cause_name(enum miss_cause cause)
{
    static const char *const names[MISS_CAUSE_COUNT] = {
        [MISS_UNKNOWN] = "unknown",      [MISS_SKIPPED] = "bpf_skipped",
        [MISS_LATE] = "timer_late",      [MISS_STOLEN] = "steal",
        [MISS_THROTTLED] = "throttled",  [MISS_HIDDEN] = "pid_namespace",
        [MISS_OVERRUN] = "slow_samples",
    };
    return names[cause];
}

uint64_t sample_counts_kept(const struct sample_counts *counts)
{
    uint64_t kept = 0;
    for (int end = 0; end < STACK_END_COUNT; end++)
        kept += counts->kept_by_end[end];
    return kept;
}

uint64_t sample_counts_truncated(const struct sample_counts *counts)
{
    return sample_counts_kept(counts) - counts->kept_by_end[STACK_WHOLE];
}

uint64_t sample_counts_taken(const struct sample_counts *counts)
{
    return sample_counts_kept(counts) + counts->lost;
}

uint64_t sample_counts_missed(const struct sample_counts *counts)
{
    uint64_t missed = 0;
    for (int cause = 0; cause < MISS_CAUSE_COUNT; cause++)
        missed += counts->missed_by_cause[cause];
    return missed;
}

struct amount sample_counts_spell_missed(const struct sample_counts *counts)
{
    struct amount words = { "" };
    if (sample_counts_missed(counts))
        snprintf(words.text, sizeof(words.text), ", about %.24s missed",
                 units_count((double)sample_counts_missed(counts)).text);
    return words;
}

void sample_counts_keep(struct sample_counts *counts, enum stack_end end, uint64_t weight)
{
    counts->kept_by_end[end] += weight;
    if (weight == 1)
        return;
    counts->thinned += weight - 1;
    counts->thinned_variance += weight * (weight - 1);
    counts->max_weight = MAX(counts->max_weight, weight);
}

static uint64_t combine(enum count_rule rule, uint64_t a, uint64_t b)
{
    return rule == COUNT_LARGEST ? MAX(a, b) : a + b;
}

void sample_counts_add(struct sample_counts *sum, const struct sample_counts *more)
{
#define COUNT_FIELD(member, stored, rule) sum->member = combine(rule, sum->member, more->member);
#include "profile/count_fields.def"
#undef COUNT_FIELD
    for (int cause = 0; cause < MISS_CAUSE_COUNT; cause++)
        sum->missed_by_cause[cause] += more->missed_by_cause[cause];
    for (int end = 0; end < STACK_END_COUNT; end++)
        sum->kept_by_end[end] += more->kept_by_end[end];
    for (int lack = 0; lack < NAME_LACK_COUNT; lack++)
        sum->unnamed_by_lack[lack] += more->unnamed_by_lack[lack];
}
