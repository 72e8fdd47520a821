/* Pairs sampled allocations with their ends: what is live, and what was live at each run's peak. */
#pragma once

#include "abi/heap.h"
#include "tally/tally.h"

/* The mode's own values in the tally. */
enum heap_value {
    HEAP_LIVE,
    HEAP_ALLOCATED,
    HEAP_ALLOCATIONS,
    HEAP_PEAK,
};

/* All but the first three members start zeroed. */
struct heap_ledger {
    struct tally *tally;
    /* Asks the kernel side, which loses nothing. With `forgets`, that gives up the block too. */
    bool (*is_live)(void *context, struct heap_key key, uint64_t id, bool forgets);
    void *context;

    struct map spaces;       /* by id */
    struct map space_of_pid; /* the same, by the process that was first seen in each */
    struct map runs;         /* by label, or 0 */
    struct map early_frees;  /* ids whose samples are still on their way, to the time */
    struct tally settled;    /* two values: what ended processes left, and ended runs' peaks */
    struct profile *earlier; /* names the blocks that were carried over; or NULL */
    struct tally carried;    /* their values, from heap_ledger_put until they are in a profile */
    uint64_t block_count;    /* so far */
    int64_t highest_peak;
};

/* Also for a take: it leaves the ledger empty and usable. */
void heap_ledger_clear(struct heap_ledger *ledger);

/* `entry` has the sample's time. */
void heap_ledger_add(struct heap_ledger *ledger, const struct heap_sample *block, uint32_t pid,
                     struct tally_entry entry);
/* For a free, or for a teardown, after which the block still counts if its process ends. */
void heap_ledger_remove(struct heap_ledger *ledger, const struct heap_record *record);
/* After frees were lost: removes every block that is gone by now. */
void heap_ledger_reconcile(struct heap_ledger *ledger, int64_t time_ns);

/* What a process has not freed by its exit stays live. What an exec discards does not. */
void heap_ledger_end_process(struct heap_ledger *ledger, uint32_t pid, int64_t time_ns,
                             bool by_exec);
/* The recording ends, so all that is live stays so. */
void heap_ledger_end_all(struct heap_ledger *ledger, int64_t time_ns);

/* Adds HEAP_LIVE and HEAP_PEAK, as they stand, to the tally's values from `first_value` on. */
void heap_ledger_put(struct heap_ledger *ledger, uint32_t first_value);
/* What ended processes have left is no longer live. */
void heap_ledger_forget_ended(struct heap_ledger *ledger);
/*
 * Lets the ledger outlast the tally, once that has been put to and has become `profile`. It adds
 * the blocks of earlier takes to the profile, and keeps the names of all that it still holds.
 */
void heap_ledger_carry_over(struct heap_ledger *ledger, const uint32_t *stacks,
                            const uint32_t *label_sets, struct profile *profile);
/* Has each process's series of live bytes begin again, for the next checkpoint. */
void heap_ledger_restate(struct heap_ledger *ledger, int64_t time_ns);
