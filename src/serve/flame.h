/* Answers /flame. Reading windows and drawing the page happen off the loop. */
#pragma once

#include "serve/http.h"
#include "serve/loop.h"
#include "serve/recent_windows.h"

struct flame;

/* `folder` has the windows that `recent` no longer does, and may be NULL. Keeps both, and
 * `groups`, which are the keys for a request that names none. */
struct flame *flame_new(struct event_base *base, const struct recent_windows *recent,
                        const char *folder, const vec_text *groups, struct error *err);
void flame_free(struct flame *flame);
/* Has pages hold the source of hot functions. Call it before the first request. */
int flame_show_source(struct flame *flame, const vec_text *dirs, struct error *err);

/* `open_window` is not yet among the recent ones. `target_end_ns` is 0 while the target lives. */
void flame_start(struct flame *flame, struct exchange *exchange, const struct profile *open_window,
                 int64_t target_end_ns);
/* The samples that pages have had to count as "[other]". */
uint64_t flame_folded(const struct flame *flame);
