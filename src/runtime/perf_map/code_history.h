/* Which generated code lay at each of some addresses, over time. */
#pragma once

#include "base/time_span.h"
#include "base/vec.h"
#include "binary/budget.h"
#include "binary/vaddr_list.h"

/* In place of a name's id. */
#define CODE_UNLISTED UINT32_MAX
#define CODE_AMBIGUOUS (UINT32_MAX - 1)

struct jitdump;

/* One piece of code at one address. */
struct code_version {
    struct time_span came;
    uint32_t name;
    bool may_be_late;           /* it may have run before it was listed */
    const struct jitdump *dump; /* with the index of its load; NULL for a line of a perf map */
    uint32_t load;
    uint32_t stack;      /* the caller's own; starts as 0 */
    bool is_held_back;   /* it may have replaced other code before `came`, */
    int64_t earliest_ns; /* but not before this */
};

typedef VEC(struct code_version) vec_code_version;

struct code_history {
    struct vaddr_list addrs;
    int64_t since_ns;           /* nothing earlier will be asked */
    vec_code_version *versions; /* by address, oldest first; NULL until one is added */
    size_t version_count;
};

/* Whether any of the addresses lies in that range. */
bool code_history_wants(const struct code_history *history, uint64_t addr, uint64_t size);
/* Adds code that is newer than all before it. Too much of it spends the budget. */
void code_history_add(struct code_history *history, uint64_t addr, uint64_t size,
                      struct code_version version, struct budget *budget);
/* Ends the code in that range that was there before that time, or only the inherited code. */
void code_history_vacate(struct code_history *history, uint64_t addr, uint64_t size,
                         int64_t time_ns, bool only_inherited, struct budget *budget);
/* Forgets all versions, and stays usable. */
void code_history_clear(struct code_history *history);

/*
 * The name at the address with that index: an id, with `found` set to its version; or one of the
 * two constants. `allows_late` admits code that was listed only afterwards, if there is no other.
 */
uint32_t code_history_find(const struct code_history *history, size_t index, struct time_span when,
                           bool allows_late, struct code_version **found);
