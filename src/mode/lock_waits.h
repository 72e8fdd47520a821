/* Labels the wall time of waits at futexes with their lock, and with its holder or their waker. */
#pragma once

#include "mode/blocking.h"
#include "mode/lock_caller.h"
#include "mode/mode.h"

/* Zeroed at first, but for the first two members here and in `blocking`. */
struct lock_waits {
    const struct mode_host *host;
    uint32_t wall_value; /* the index of wall time among the values of the tally */
    struct blocking blocking;
    struct map waiters; /* by TID */
    struct map names;   /* of locks, by process and address */
    int64_t naming_ns;  /* the CPU time that those took */
    struct lock_callers callers;
    struct interner deadlocks; /* the notices for the next profile */
};

void lock_waits_free(struct lock_waits *waits);

void lock_waits_on_piece(struct lock_waits *waits, struct ring_record record);

/* A look at a thread, in this order. The first says what it waits for at `stack`, if anything. */
struct lock_sighting lock_waits_sight(struct lock_waits *waits, const struct sample_record *record,
                                      uint32_t stack);
/* Takes over wall time that is due to `entry`, until it is known who ended the wait. */
void lock_waits_charge(struct lock_waits *waits, const struct lock_sighting *sighting,
                       struct tally_entry entry, int64_t ns);
void lock_waits_end_look(struct lock_waits *waits, const struct sample_record *record,
                         struct tally_entry seen);

void lock_waits_on_tick(struct lock_waits *waits, const struct sample_record *record,
                        struct tally_entry seen);

/* Puts all that it holds into the tally, and forgets the tally's ids. */
void lock_waits_finish(struct lock_waits *waits);
void lock_waits_add_notices(struct lock_waits *waits, struct profile *profile);
