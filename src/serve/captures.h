/* Answers /debug/pprof: each request gets all the slices of its own stretch of time. */
#pragma once

#include "profile/bounded_sum.h"
#include "serve/feed.h"
#include "serve/http.h"

struct captures;

/* No more than `most` requests wait at once. */
struct captures *captures_new(struct event_base *base, struct feed *feed, size_t most);
void captures_free(struct captures *captures);

/*
 * `family` is a constant that names some of the recording's metrics, or NULL for all.
 * With `only_levels` the answer comes at once, and has only its metrics that do not add up.
 */
void captures_start(struct captures *captures, struct exchange *exchange, const char *family,
                    bool only_levels);
void captures_add(struct captures *captures, const struct profile *slice);
/* Answers every request now, with what it has so far. */
void captures_finish(struct captures *captures);

size_t captures_count(const struct captures *captures);
/* The samples that answers have had to count as "[other]". */
uint64_t captures_folded(const struct captures *captures);
