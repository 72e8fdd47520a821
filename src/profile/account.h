/* Says what became of every sample: taken = kept + lost, and kept = whole + truncated. */
#pragma once

#include <stdint.h>

/* Why a walk ended. Stored profiles and --stats name these, so a name never changes. */
enum stack_end {
    STACK_WHOLE,
    STACK_NO_MAPPING,      /* an address lies in no known executable mapping */
    STACK_FILE_UNREADABLE, /* the mapped file could not be opened or parsed */
    STACK_NO_UNWIND_INFO,  /* no rule for the address, and no frame pointer that checks out */
    STACK_BAD_UNWIND_INFO, /* the rule is broken, or leads nowhere */
    STACK_TOO_DEEP,        /* more bytes or frames than the limits allow */
    STACK_UNREADABLE,      /* the walk needs memory that could not be copied */
    STACK_RING_FULL,       /* part of a deep stack did not fit into the ring */
    STACK_UNSUPPORTED,     /* code of another architecture */
    STACK_PYTHON,          /* the interpreter's frames could not be followed to their root */
    STACK_SWITCHED,        /* the callers lie on another stack, which was not copied */
    STACK_OVER_BUDGET,     /* deriving rules has had its share of time for now */
    STACK_END_COUNT,
};

/* All zero in a profile from another tool. */
struct account {
    uint64_t lost;
    uint64_t kept_by_end[STACK_END_COUNT];
    uint64_t lost_mapping_records;
};

/* Such as "no_unwind_info". */
const char *stack_end_name(enum stack_end end);

uint64_t account_kept(const struct account *account);
uint64_t account_truncated(const struct account *account);
uint64_t account_taken(const struct account *account);
void account_add(struct account *sum, const struct account *more);
