/*
 * Reads the small objects of runtimes while their samples are unwound, without holding up the
 * rings. A page is fetched once in a round, so what is read is newer than every sample of that
 * round. All runtimes and processes share one budget of time.
 */
#pragma once

#include "process/memory.h"
#include "process/page_cache.h"

enum read_failure {
    READ_NO_FAILURE,
    READ_UNMAPPED, /* the address holds nothing */
    READ_LATER,    /* the budget is spent, or the page is slow to come; a later round may succeed */
    READ_ENDED,    /* the program has ended */
    READ_FORBIDDEN,
};

/* Follows "since" in a notice about READ_FORBIDDEN. */
#define READ_FORBIDDEN_OBJECTION \
    "hotwalk may not read its memory; run hotwalk as root, or grant it CAP_SYS_PTRACE"

/* One program's memory. It starts zeroed but for its owner, and is opened by the first read. */
struct target_memory {
    struct memory_owner owner;
    enum read_failure failure; /* of the last read that failed; the last two are final */

    struct memory *memory;
    uint64_t round, number_in_round;
};

/* A zeroed one is ready, and reads nothing until its first round. */
struct target_reader {
    uint64_t round; /* counts from 1 */
    int64_t round_ns;

    int64_t credit_ns, news_ns;
    uint64_t memories_in_round;
    struct page_cache pages;
    struct target_memory *current;
    struct map failures; /* of this round's pages */
};

void target_reader_free(struct target_reader *reader);
/* `now_ns` lies before every read of the round. */
void target_reader_begin_round(struct target_reader *reader, int64_t now_ns);

/* Reads all `size` bytes. Or else it gives zeros and false, and sets the memory's `failure`. */
bool target_read(struct target_reader *reader, struct target_memory *memory, uint64_t addr,
                 void *bytes, size_t size);
/* Later reads fail with READ_ENDED. */
void target_memory_close(struct target_memory *memory);

/*
 * A process's memory is gone a few milliseconds after its last statement. So a runtime calls this
 * when one of its programs starts or shows new code, and rounds then come sooner for a while.
 */
void target_reader_hurry(struct target_reader *reader);
/* The longest that the next round should wait. */
int64_t target_reader_pause_ns(const struct target_reader *reader);
