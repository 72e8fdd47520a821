/* Shapes the profile once more, to tell the user what the files hold. */
#include "cli/summary.h"

#include <stdio.h>

#include "cli/await_advice.h"
#include "cli/lock_advice.h"
#include "cli/message.h"
#include "profile/grouping.h"
#include "view/tables.h"

enum {
    SUMMARY_ROWS = 10
};

static bool shows_cpu_time(const struct profile *profile, const struct shaping *shaping)
{
    const char *metric = shaping->metric;
    if (!metric && profile->metrics.len)
        metric = profile_string(profile, profile->metrics.items[profile->default_metric].name);
    return !metric || strcmp(metric, "samples") == 0 || strcmp(metric, "cpu") == 0;
}

static bool shows_blocking(const struct shaping *shaping)
{
    return shaping->metric && strcmp(shaping->metric, "blocking") == 0;
}

static void print_hottest(const struct profile *profile, const struct shaping *asked)
{
    /* Every wait, page fault and socket call ends in the same few functions of the kernel. */
    struct shaping shaping = *asked;
    if (shaping.frames == FRAMES_ALL && !shaping.filters.len && !shaping.excludes.len &&
        !shows_cpu_time(profile, asked))
        shaping.frames = FRAMES_USER;
    struct error ignored;
    AUTO(profile_freep) struct profile *copy = NULL;
    const struct profile *shaped = profile_shape_if_needed(profile, &shaping, &copy, &ignored);
    if (!shaped)
        return;
    AUTO(display_freep) struct display *display = display_new(shaped, &shaping);
    AUTO(buffer_free) struct buffer table = { 0 };
    top_add_table(display, SUMMARY_ROWS, terminal_columns(STDERR_FILENO), &table);
    message_clear_progress();
    fputs(buffer_text(&table), stderr);
}

void summary_warn_if_emptied(const struct profile *profile, const struct shaping *shaping)
{
    bool drops_samples = shaping->filters.len || shaping->excludes.len || shaping->wheres.len ||
                         shaping->from || shaping->to;
    if (!drops_samples || !profile_sample_count(profile))
        return;
    struct error ignored;
    AUTO(profile_freep) struct profile *shaped = profile_shape(profile, shaping, &ignored);
    if (shaped && !profile_sample_count(shaped))
        message_print("no sample passed the filters; widen them");
}

void summary_warn_if_incomplete(const struct profile *profile, const struct shaping *shaping)
{
    if (shows_blocking(shaping))
        lock_advice_print_ownerless(profile);
}

void summary_warn_if_ungrouped(const struct profile *const *profiles, size_t count,
                               const struct shaping *shaping)
{
    struct error err;
    if (grouping_check_occurrence(&shaping->groups, profiles, count, &err) < 0)
        message_print("%s", err.message);
}

void summary_print(const struct profile *profile, const struct shaping *shaping,
                   const struct outputs *outputs)
{
    if (!outputs_use_stdout(outputs))
        print_hottest(profile, shaping);
    summary_warn_if_emptied(profile, shaping);
    if (!shows_blocking(shaping))
        lock_advice_print_contention(profile);
    lock_advice_print_ownerless(profile);
    summary_warn_if_ungrouped(&profile, 1, shaping);
    if (!shaping->metric || strcmp(shaping->metric, "await") != 0)
        await_advice_print(profile);
    outputs_print_written(outputs);
}
