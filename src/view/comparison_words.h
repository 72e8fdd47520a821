/* Puts a comparison into the sentences and figures that all its formats share. */
#pragma once

#include "view/comparison.h"

struct prose {
    const struct comparison *comparison;
    struct buffer *out;
    /* Appends text that others control, as the format needs it. */
    void (*add_name)(struct buffer *out, const char *name);
};

/* One sentence that starts with the verdict. */
void prose_add_verdict(const struct prose *prose);
/* Why the verdict is inconclusive, to follow that word. */
void prose_add_obstacle(const struct prose *prose);
/* What would settle an inconclusive verdict; nothing for another. */
void prose_add_remedy(const struct prose *prose);
/* Both of those, on one line. */
void prose_add_conclusion(const struct prose *prose);
/* Such as "CPU time". */
void prose_add_metric(const struct prose *prose, const char *metric);
/* The finding's function, with its line if that is known. */
void prose_add_culprit(const struct prose *prose, const struct finding *finding);
/* Such as "parse adds 80 ms of CPU time a run, +8.0% ±0.4 of the base's total". */
void prose_add_growth(const struct prose *prose, const struct finding *finding, const char *verb);
/* Its cause and its callers, as sentences that follow another. */
void prose_add_context(const struct prose *prose, const struct finding *finding);
/* Such as "its own cost grew". */
void prose_add_cause(const struct prose *prose, const struct finding *finding);
/* The nearest few callers that a reviewer would know, the outermost first. */
void prose_add_callers(const struct prose *prose, const struct finding *finding);
/* The name, and whether the function is new, gone or is guessed to have had another name. */
void prose_add_function(const struct prose *prose, uint32_t function);
/* Only the guess, if there is one, to follow the name. */
void prose_add_guess(const struct prose *prose, const struct function *function);
/* How to read the changes of functions. */
void prose_add_key(const struct prose *prose, const struct basis *basis);
/* Such as "5 runs, 4,990 samples" or "10m 00s recorded, 59,400 samples". */
void prose_add_extent(const struct prose *prose, enum side side);

/* What the reader should know of the comparison's limits, as sentences. `notes` starts zeroed. */
void comparison_list_notes(const struct comparison *comparison, struct interner *notes);
/* Adds what the profiles say of themselves. */
void comparison_list_notices(const struct comparison *comparison, struct interner *notes);

/* A line of the totals. */
struct total_row {
    const char *title;
    enum quantity quantity;
    const struct estimate *estimate;
    struct amount change;
};

#define MAX_TOTAL_ROWS (USAGE_COUNT + 2)

/* Returns how many rows there are. */
size_t comparison_list_totals(const struct comparison *comparison,
                              struct total_row rows[MAX_TOTAL_ROWS]);

struct amount spell_cost(enum quantity quantity, double cost);
/* "+6.1% ±0.9", as a share of `whole`. */
struct amount spell_change(const struct estimate *estimate, double whole);
/* The same as a share of the basis's whole, or as an amount where that is next to nothing. */
struct amount spell_growth(const struct basis *basis, const struct estimate *estimate);
/* What costs are per: "run", "second" or "recording". */
const char *comparison_unit_of_work(const struct comparison *comparison);
/* What would judge that growth. */
const char *unjudged_remedy(const struct comparison *comparison, const struct unjudged *unjudged);
/* The name of the finding's function, or "[whole run]". */
const char *finding_name(const struct finding *finding);
/* Whether prose_add_callers has a function to name, and not only the process. */
bool finding_has_callers(const struct finding *finding);
/* The name in the base, or NULL if that is the present one. */
const char *former_name(const struct function *function);
