/*
 * Applies a page's conditions to each window before it is summed. The sum's room then goes to what
 * was asked for, and no condition depends on a label that the sum has had to give up.
 */
#pragma once

#include "profile/shape.h"

/* All but the first member start zeroed. */
struct narrowing {
    const struct shaping *shaping;
    vec_text late;       /* the conditions that only the sum can judge */
    bool had_samples;    /* before any was left out */
    bool lacked_metric;  /* a window was left out for that */
    bool was_understood; /* some window had every key */
    struct error fault;  /* of the last window that had not */
};

void narrowing_free(struct narrowing *narrowing);
/* For `narrow` in struct window_sum. It also gives samples their service and container. */
struct profile *narrowing_apply(void *narrowing, struct profile *window);
