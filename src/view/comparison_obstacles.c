/* Words why a verdict is inconclusive, and what would decide it. */
#include <math.h>

#include "view/comparison_words.h"

static void add_missing_samples(const struct prose *prose)
{
    const struct diff *diff = prose->comparison->diff;
    bool some_lost = false, some_missed = false;
    for_each_side(side) {
        const struct sample_counts *counts =
            &prose->comparison->inputs[side].display->profile->counts;
        some_lost |= counts->lost > 0;
        some_missed |= sample_counts_missed(counts) > 0;
    }
    buffer_printf(prose->out, "%s of the base's samples and %s of the new ones were %s.",
                  units_share(diff->lost_share[SIDE_BASE], 1).text,
                  units_share(diff->lost_share[SIDE_NEW], 1).text,
                  !some_missed ? "lost"
                  : some_lost  ? "lost or missed"
                               : "missed, as the kernel's CPU time shows");
}

static void add_total_growth(const struct prose *prose)
{
    const struct diff *diff = prose->comparison->diff;
    prose_add_metric(prose, diff->basis.metric);
    buffer_printf(prose->out, " per second grew from %s to %s",
                  spell_cost(diff->basis.quantity, diff->total.cost[SIDE_BASE]).text,
                  spell_cost(diff->basis.quantity, diff->total.cost[SIDE_NEW]).text);
}

void prose_add_obstacle(const struct prose *prose)
{
    const struct diff *diff = prose->comparison->diff;
    struct buffer *out = prose->out;
    double unseen = prose->comparison->checks->unseen_waiting;
    switch (diff->obstacle) {
    case OBSTACLE_WEAK_EVIDENCE:
        prose_add_growth(prose, &diff->suspects.items[0], "may add");
        buffer_add_text(out, ", but the evidence is weak.");
        break;
    case OBSTACLE_DOMINANT:
        prose_add_growth(prose, &diff->suspects.items[0], "may add");
        buffer_printf(out, ". It is most of the profile, so %sa slower machine looks the same.",
                      diff->table.per_second ? "more load or " : "");
        break;
    case OBSTACLE_EVEN_GROWTH:
        add_total_growth(prose);
        buffer_printf(out,
                      ", but %s. More load, a slower machine and slower code all look like that.",
                      diff->basis.is_idle ? "the base was nearly idle" : "no function stands out");
        return;
    case OBSTACLE_FEW_SAMPLES:
        buffer_printf(out, "%s and %s samples are too few to show a change of %g%%.",
                      units_count(round(diff->samples[SIDE_BASE])).text,
                      units_count(round(diff->samples[SIDE_NEW])).text,
                      100 * diff->options.threshold);
        break;
    case OBSTACLE_LOST_SAMPLES:
        add_missing_samples(prose);
        return;
    case OBSTACLE_NOISE:
        buffer_printf(
            out, "the runs vary so much that a regression of %s could go unseen.",
            (unseen ? units_share(unseen, 1) : units_share(diff->detectable, diff->basis.whole))
                .text);
        break;
    case OBSTACLE_VARYING_CALLS:
        prose_add_growth(prose, &diff->suspects.items[0], "");
        buffer_add_text(out, ", but the count varies between runs of one command.");
        break;
    case OBSTACLE_NO_CALLS:
        buffer_add_text(out, "no call was counted on either side.");
        break;
    case OBSTACLE_UNCOUNTED_CALLS:
        buffer_add_text(out, "some calls could be counted in the base, but not in the new one.");
        break;
    case OBSTACLE_INTERRUPTED:
        buffer_add_text(out, "the comparison was interrupted.");
        break;
    case OBSTACLE_NONE:
        break;
    }
    if (diff_rate_grew(diff)) {
        buffer_add_text(out, " In all, ");
        add_total_growth(prose);
        buffer_add_char(out, '.');
    }
}

/* For whatever took the most samples. */
static const char *remedy_for_missing_samples(const struct comparison *comparison)
{
    static const char steadier[] = "record on a machine whose virtual CPUs are not paused.";
    static const char unseen[] = "compare the kernel's CPU times, since sampling misses some work.";
    static const char *const remedies[MISS_CAUSE_COUNT] = {
        [MISS_UNKNOWN] = "record again, on a quieter machine if this repeats.",
        [MISS_SKIPPED] = unseen,
        [MISS_LATE] = steadier,
        [MISS_STOLEN] = steadier,
        [MISS_THROTTLED] = "record with a lower -F.",
        [MISS_OVERRUN] = "record with a lower -F.",
        [MISS_HIDDEN] = "record in the host's PID namespace.",
    };
    struct sample_counts both = { 0 };
    for_each_side(side)
        sample_counts_add(&both, &comparison->inputs[side].display->profile->counts);
    const char *remedy = "record with a lower -F or a larger --ring-size.";
    uint64_t most = both.lost;
    for (int cause = 0; cause < MISS_CAUSE_COUNT; cause++) {
        if (both.missed_by_cause[cause] > most) {
            most = both.missed_by_cause[cause];
            remedy = remedies[cause];
        }
    }
    return remedy;
}

/* Recordings of a stretch of time have no runs to repeat. */
static void add_remedy_for_stretches(const struct diff *diff, struct buffer *out)
{
    if (diff->obstacle != OBSTACLE_FEW_SAMPLES)
        buffer_printf(out,
                      "compare %stimes of like load, or give both builds one workload with "
                      "hotwalk compare.",
                      diff->obstacle == OBSTACLE_WEAK_EVIDENCE ? "longer " : "");
    else if (diff->seconds_needed > 0)
        buffer_printf(out, "compare at least %s of each, or busier times, or use a higher -F.",
                      units_duration(1e9 * diff->seconds_needed).text);
    else
        buffer_add_text(out, "compare times in which the target was at work, and check any "
                             "filters.");
}

void prose_add_remedy(const struct prose *prose)
{
    const struct diff *diff = prose->comparison->diff;
    const char *option = diff->options.paired ? "compare --repeat" : "record --repeat";
    struct buffer *out = prose->out;
    if (diff->obstacle == OBSTACLE_NONE)
        return;
    buffer_add_text(out, "To decide it, ");
    if (diff->obstacle == OBSTACLE_LOST_SAMPLES)
        buffer_add_text(out, remedy_for_missing_samples(prose->comparison));
    else if (diff->obstacle == OBSTACLE_VARYING_CALLS)
        buffer_add_text(
            out, "count only what the same input always calls alike, or raise --fail-above.");
    else if (diff->obstacle == OBSTACLE_NO_CALLS)
        buffer_add_text(out, "check the pattern of --count, and any filters.");
    else if (diff->obstacle == OBSTACLE_UNCOUNTED_CALLS)
        buffer_add_text(out, "follow the note on them; after a rename, count both names.");
    else if (diff->obstacle == OBSTACLE_INTERRUPTED)
        buffer_add_text(out, "let it finish.");
    else if (diff->table.seconds[SIDE_BASE] > 0)
        add_remedy_for_stretches(diff, out);
    else if (diff->obstacle == OBSTACLE_FEW_SAMPLES && diff->runs_needed)
        buffer_printf(out,
                      "use a longer workload, a higher -F, or at least %zu runs a side (%s %zu).",
                      diff->runs_needed, option, diff->runs_needed);
    else if (diff->obstacle == OBSTACLE_FEW_SAMPLES)
        buffer_add_text(out, "use a longer workload or a higher -F, and check any filters.");
    else if (diff->runs_needed)
        buffer_printf(out, "use about %zu runs a side (%s %zu), or %s.", diff->runs_needed, option,
                      diff->runs_needed,
                      diff->options.paired ? "a quieter machine" : "hotwalk compare");
    else
        buffer_add_text(out, "run both builds in turn on one machine, with hotwalk compare.");
}
