/* What --count asks for. The mode that counts native calls shares it with runtimes that count
 * theirs. */
#pragma once

#include "base/pattern.h"
#include "base/vec.h"

enum counted_kind {
    COUNTED_FUNCTION,
    COUNTED_SYSCALL,
    COUNTED_USDT,
};

struct count_pattern {
    const char *text; /* as given */
    enum counted_kind kind;
    struct pattern *names; /* for a function it may match anywhere, and otherwise only the whole */
    /* For a runtime to set: it has counted a function by this pattern, or has said why it cannot.
     */
    bool is_answered;
};

/* A zeroed one counts nothing. */
struct counting {
    VEC(struct count_pattern) patterns;
    uint32_t value;   /* the index of `calls` among the tally's values */
    bool is_on;       /* false for the runs that give the times */
    bool skews_times; /* they are measured while calls are counted */
    /* For a runtime to set: since the last take, some stacks above the callers were estimated. */
    bool has_sampled_stacks;
};

/* Keeps `text`. */
int counting_add_pattern(struct counting *counting, const char *text, struct error *err);
bool counting_has_kind(const struct counting *counting, enum counted_kind kind);
void counting_free(struct counting *counting);
