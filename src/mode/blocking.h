/*
 * The metric `blocking`: charges the time that others waited for a lock to the stack that its
 * holder had meanwhile.
 */
#pragma once

#include "abi/locks.h"
#include "tally/tally.h"

/* A pass has found a thread at a futex. Zeroed for none. */
struct lock_sighting {
    struct lock_wait wait;
    int64_t time_ns;
    const char *lock_name; /* a text of the tally; NULL for a join */
    uint32_t waiter_tid;
};

/* It holds ids of the tally until blocking_finish. */
struct blocking {
    struct tally *tally;
    uint32_t value;     /* the metric's index among the values of the tally */
    struct map threads; /* by TID */
};

void blocking_free(struct blocking *blocking);

/* These take in where any thread is: by a look that has its stacks, and by a tick. */
void blocking_note_look(struct blocking *blocking, const struct sample_record *record,
                        struct tally_entry seen);
void blocking_note_tick(struct blocking *blocking, const struct sample_record *record,
                        struct tally_entry seen);
/* Call before the tick of that time. */
void blocking_note_held(struct blocking *blocking, uint32_t tid, uint64_t lock_addr,
                        int64_t time_ns);

/* As the thread's own samples have it, or else as the kernel does. A text of the tally. */
const char *blocking_thread_name(struct blocking *blocking, const struct other_thread *thread);

/*
 * `waited` is the waiter's entry, at the start of those `ns`. Call it once the pass that made the
 * sighting is over, since that may come to the holder last.
 */
void blocking_charge(struct blocking *blocking, const struct lock_sighting *sighting,
                     struct tally_entry waited, int64_t ns);
/* Places all that still waits for a tick, and forgets the threads. */
void blocking_finish(struct blocking *blocking);
