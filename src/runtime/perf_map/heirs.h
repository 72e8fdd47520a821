/* The forked processes that have inherited an open file, and so may write to it. */
#pragma once

#include "base/map.h"
#include "base/time_span.h"
#include "base/vec.h"

/* A zeroed one is empty. */
struct heirs {
    size_t living;
    int64_t last_end_ns;
    VEC(struct time_span) lives; /* in which any was alive, in order */
    struct map ends;             /* when each ended, by the PID that it sees */
};

void heirs_add(struct heirs *heirs, int64_t born_ns);
void heirs_remove(struct heirs *heirs, int64_t ended_ns);
/* Makes one's PID known. `ended_ns` is INT64_MAX while it lives. */
void heirs_identify(struct heirs *heirs, uint32_t pid, int64_t ended_ns);
void heirs_free(struct heirs *heirs);

bool heirs_any_alive(const struct heirs *heirs, struct time_span when);
/* Whether that is known to be one's PID, and so the ID of its first thread. */
bool heirs_include(const struct heirs *heirs, uint32_t pid, struct time_span when);
