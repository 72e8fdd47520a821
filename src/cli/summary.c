/* Shapes the profile once more, to tell the user what the files hold. */
#include "cli/summary.h"

#include <stdio.h>

#include "base/alloc.h"
#include "cli/await_advice.h"
#include "cli/lock_advice.h"
#include "cli/message.h"
#include "cli/network_advice.h"
#include "profile/call_counts.h"
#include "profile/grouping.h"
#include "profile/own_frames.h"
#include "profile/selection.h"
#include "view/tables.h"

enum {
    SUMMARY_ROWS = 10
};

static bool shows_blocking(const struct shaping *shaping)
{
    return shaping->metric && strcmp(shaping->metric, "blocking") == 0;
}

static void print_hottest(const struct profile *profile, const struct shaping *shaping)
{
    struct error ignored;
    AUTO(profile_freep) struct profile *copy = NULL;
    const struct profile *shaped = profile_shape_if_needed(profile, shaping, &copy, &ignored);
    if (!shaped)
        return;
    bool is_chosen =
        shaping_options_chose_frames() || shaping->filters.len || shaping->excludes.len;
    AUTO(profile_freep) struct profile *own = is_chosen ? NULL : profile_own_frames(shaped);
    AUTO(display_freep) struct display *display = display_new(shaped, shaping);
    AUTO(display_freep) struct display *own_display = own ? display_new(own, shaping) : NULL;
    AUTO(buffer_free) struct buffer table = { 0 };
    top_add_table(display, own_display, SUMMARY_ROWS, terminal_columns(STDERR_FILENO), &table);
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

/* Each text is a key, or KEY=VALUE. Calls are counted by thread, which settles the reserved keys.
 */
static bool has_key_of_program(const vec_text *texts)
{
    vec_for_each(text, texts) {
        AUTO_FREE char *key = condition_key(*text);
        if (!label_key_of(key)->is_reserved)
            return true;
    }
    return false;
}

static void warn_if_calls_are_estimated(const struct profile *profile,
                                        const struct shaping *shaping)
{
    const char *stacks = profile_fact(profile, FACT_CALL_STACKS);
    if (!stacks)
        return;
    if (strstr(stacks, CALL_STACKS_AND_LABELS_SAMPLED) &&
        (has_key_of_program(&shaping->wheres) || has_key_of_program(&shaping->groups)))
        message_print("the native calls of each label's value are estimates, as labels are sampled "
                      "once calls are many; record for less time to have them exact");
    else if (shaping->filters.len || shaping->excludes.len)
        message_print("the calls that a filter keeps are estimates, unless it names only the "
                      "counted function and its caller; record for less time to have them exact");
}

void summary_warn_if_incomplete(const struct profile *profile, const struct shaping *shaping)
{
    warn_if_calls_are_estimated(profile, shaping);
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
    warn_if_calls_are_estimated(profile, shaping);
    if (!shows_blocking(shaping))
        lock_advice_print_contention(profile);
    lock_advice_print_ownerless(profile);
    summary_warn_if_ungrouped(&profile, 1, shaping);
    if (!shaping->metric || strcmp(shaping->metric, "await") != 0)
        await_advice_print(profile);
    network_advice_print(profile, shaping->metric);
    outputs_print_written(outputs);
}
