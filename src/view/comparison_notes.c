/* Words what a comparison cannot know, and what its profiles say of themselves. */
#include <math.h>

#include "profile/coverage.h"
#include "view/comparison_words.h"

static void add_note(struct interner *notes, struct buffer *note)
{
    interner_add(notes, note->items, note->len);
    note->len = 0;
}

static void note_unknowns(const struct comparison *comparison, struct interner *notes)
{
    const struct cost_table *table = &comparison->diff->table;
    if (table->per_second)
        interner_add_text(notes,
                          "Costs are per second of recorded time, so they follow the load, "
                          "and cannot show that a target which is always busy got less done.");
    else if (table->seconds[SIDE_BASE] == 0 && !comparison->diff->basis.is_exact &&
             (table->runs[SIDE_BASE] == 1 || table->runs[SIDE_NEW] == 1))
        interner_add_text(
            notes, "A profile of one run cannot show how runs vary, so the intervals "
                   "assume at least 2% beyond sampling error. record --repeat 5 measures it.");
    if (table->follows_speed && table->quantity == QUANTITY_COUNT)
        interner_add_text(notes, "The sampling rate is unknown, so counts are taken for samples, "
                                 "and another rate or length of recording shows as drift.");
}

static void note_uneven_machine(const struct comparison *comparison, struct interner *notes)
{
    const double telling_drift = 0.03;
    const vec_finding *regressions = &comparison->diff->regressions;
    const struct estimate *drift = &comparison->changes->drift;
    if (regressions->len && regressions->items[0].basis == &comparison->diff->basis &&
        !comparison->diff->table.per_second && drift->testable &&
        fabs(drift->growth) >= telling_drift)
        interner_add_text(
            notes, "The machine's speed seems to have differed between the recordings, and a busy "
                   "neighbour slows some code far more than the rest. hotwalk "
                   "compare can confirm this regression.");
}

static void note_waiting(const struct comparison *comparison, struct interner *notes)
{
    static const char *const excuses[] = {
        [EXCUSE_TRADED] =
            "Waiting grew, but CPU time fell by about as much, so it is no regression.",
        [EXCUSE_OVERLAPPED] =
            "Waiting grew, but the run is no longer for it, so it is no regression.",
    };
    const struct run_checks *checks = comparison->checks;
    if (checks->excuse)
        interner_add_text(notes, excuses[checks->excuse]);
    if (checks->waiting.is_made && !checks->waiting.basis.table)
        interner_add_text(notes, "Wall mode cannot run here, so waiting is all time off the CPU, "
                                 "and no line is named. That mode needs Linux 5.18.");
}

static void note_runs_alone(const struct comparison *comparison, struct interner *notes)
{
    const struct run_check *wall = &comparison->checks->wall;
    if (!comparison->diff->table.ran_together || !wall->is_made)
        return;
    size_t runs = wall->basis.inputs[SIDE_BASE].display->profile->runs.len;
    AUTO(buffer_free) struct buffer note = { 0 };
    buffer_printf(&note,
                  "CPU time is from runs of both at once. Waiting and wall time are from %zu more "
                  "run%s of each alone, where the machine's load can move wall time either way.",
                  runs, runs == 1 ? "" : "s");
    add_note(notes, &note);
}

static void note_drift(const struct comparison *comparison, struct interner *notes)
{
    const struct estimate *drift = &comparison->changes->drift;
    if (!drift->testable || fabs(drift->growth) < 0.005)
        return;
    AUTO(buffer_free) struct buffer note = { 0 };
    buffer_printf(&note,
                  "A drift of %s, common to most functions, is taken out of their changes. "
                  "Stored profiles cannot tell %sthe machine's speed from an even change in the "
                  "program; hotwalk compare can.",
                  spell_change(drift, 1).text,
                  comparison->diff->table.per_second ? "the load or " : "");
    add_note(notes, &note);
}

static bool has_negative_values(const struct display *display)
{
    for (uint32_t sample = 0; sample < profile_sample_count(display->profile); sample++)
        if (display_value(display, sample) < 0)
            return true;
    return false;
}

static void note_omissions(const struct display *display, const char *side, struct interner *notes)
{
    const struct profile *profile = display->profile;
    AUTO(buffer_free) struct buffer note = { 0 };
    if (has_negative_values(display)) {
        buffer_printf(&note, "%s: samples with a negative value are left out of the comparison.",
                      side);
        add_note(notes, &note);
    }
    if (profile->gaps.len) {
        buffer_printf(&note, "%s: ", side);
        coverage_describe(profile, &note);
        buffer_add_char(&note, '.');
        add_note(notes, &note);
    }
    if (profile->counts.lost) {
        buffer_printf(&note, "%s: %s samples were lost, and are in no figure.", side,
                      units_count((double)profile->counts.lost).text);
        add_note(notes, &note);
    }
    if (sample_counts_missed(&profile->counts)) {
        buffer_printf(&note, "%s: about %s samples were missed, as the kernel's CPU time shows.",
                      side, units_count((double)sample_counts_missed(&profile->counts)).text);
        add_note(notes, &note);
    }
    if (profile->counts.thinned) {
        buffer_printf(&note,
                      "%s: a deep stack counts for up to %s samples, which widens the errors.",
                      side, units_count((double)profile->counts.max_weight).text);
        add_note(notes, &note);
    }
}

static void note_counts(const struct comparison *comparison, struct interner *notes)
{
    const size_t most_shown = 5;
    bool is_sampled = false;
    for_each_side(side)
        is_sampled |=
            profile_fact(comparison->inputs[side].display->profile, FACT_CALL_STACKS) != NULL;
    if (comparison->diff->basis.is_exact && is_sampled)
        interner_add_text(
            notes, "Each function's calls, and those from each caller, are exact. The "
                   "stacks above the callers are sampled, and so is what a filter keeps of them.");
    const struct diff *counts = comparison->counts;
    if (!counts)
        return;
    AUTO(buffer_free) struct buffer note = { 0 };
    buffer_printf(&note,
                  "In one more run of each, which was not timed, the counted calls went from %s "
                  "to %s. --metric calls judges them.",
                  units_count(counts->total.cost[SIDE_BASE]).text,
                  units_count(counts->total.cost[SIDE_NEW]).text);
    add_note(notes, &note);
    for (size_t i = 0; i < counts->regressions.len && i < most_shown; i++) {
        prose_add_growth(&(struct prose){ comparison, &note, buffer_add_text },
                         &counts->regressions.items[i], "");
        buffer_add_char(&note, '.');
        add_note(notes, &note);
    }
    vec_for_each(notice, &counts->basis.inputs[SIDE_NEW].display->profile->notices) {
        buffer_printf(
            &note, "Note: %s.",
            profile_string(counts->basis.inputs[SIDE_NEW].display->profile, notice->text));
        add_note(notes, &note);
    }
}

void comparison_list_notes(const struct comparison *comparison, struct interner *notes)
{
    note_omissions(comparison->inputs[SIDE_BASE].display, "Base", notes);
    note_omissions(comparison->inputs[SIDE_NEW].display, "New", notes);
    note_drift(comparison, notes);
    note_uneven_machine(comparison, notes);
    note_unknowns(comparison, notes);
    note_waiting(comparison, notes);
    note_runs_alone(comparison, notes);
    note_counts(comparison, notes);
}

void comparison_list_notices(const struct comparison *comparison, struct interner *notes)
{
    AUTO(buffer_free) struct buffer note = { 0 };
    for_each_side(side) {
        const struct profile *profile = comparison->inputs[side].display->profile;
        vec_for_each(notice, &profile->notices) {
            buffer_printf(&note, "Note: %s.", profile_string(profile, notice->text));
            add_note(notes, &note);
        }
    }
}
