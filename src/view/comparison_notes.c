/* Words what a comparison cannot know, and what its profiles say of themselves. */
#include <math.h>

#include "view/comparison_words.h"

static void add_note(struct interner *notes, struct buffer *note)
{
    interner_add(notes, note->items, note->len);
    note->len = 0;
}

static void note_unknowns(const struct comparison *comparison, struct interner *notes)
{
    const struct cost_table *table = &comparison->diff->table;
    if (table->runs[SIDE_BASE] == 1 || table->runs[SIDE_NEW] == 1)
        interner_add_text(notes, "A profile of one run cannot show how runs vary, so the intervals "
                                 "assume 2% beyond sampling error. record --repeat 5 measures it.");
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
        drift->testable && fabs(drift->growth) >= telling_drift)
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

void comparison_list_notes(const struct comparison *comparison, struct interner *notes)
{
    const struct estimate *drift = &comparison->changes->drift;
    AUTO(buffer_free) struct buffer note = { 0 };
    if (drift->testable && fabs(drift->growth) >= 0.005) {
        buffer_printf(&note,
                      "A drift of %s, common to most functions, is taken out of their changes. "
                      "Stored profiles cannot tell the machine's speed from an even change in the "
                      "program; hotwalk compare can.",
                      spell_change(drift, 1).text);
        add_note(notes, &note);
    }
    note_uneven_machine(comparison, notes);
    note_unknowns(comparison, notes);
    note_waiting(comparison, notes);
    for_each_side(side) {
        const struct profile *profile = comparison->inputs[side].display->profile;
        const char *which = side == SIDE_BASE ? "Base" : "New";
        if (profile->account.lost) {
            buffer_printf(&note, "%s: %s samples were lost, and are in no figure.", which,
                          units_count((double)profile->account.lost).text);
            add_note(notes, &note);
        }
    }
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
