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
/* What would settle an inconclusive verdict; nothing for another. */
void prose_add_remedy(const struct prose *prose);
/* Both of those, on one line. */
void prose_add_conclusion(const struct prose *prose);
/* Such as "its own cost grew". */
void prose_add_cause(const struct prose *prose, const struct finding *finding);
/* The nearest few callers outside libraries, the outermost first; nothing if there are none. */
void prose_add_callers(const struct prose *prose, const struct finding *finding);
/* The name, and whether the function is new, gone or was called something else. */
void prose_add_function(const struct prose *prose, uint32_t function);
/* Such as "5 runs, 4,990 samples". */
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
};

/* Returns how many rows there are. */
size_t comparison_list_totals(const struct comparison *comparison,
                              struct total_row rows[USAGE_COUNT + 1]);

struct amount spell_cost(enum quantity quantity, double cost);
/* "+6.1% ±0.9", as a share of `whole`. */
struct amount spell_change(const struct estimate *estimate, double whole);
/* The name in the base, or NULL if that is the present one. */
const char *former_name(const struct function *function);
