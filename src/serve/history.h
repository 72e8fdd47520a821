/* Answers /history, and keeps its index up to date. Both happen off the loop. */
#pragma once

#include "serve/http.h"
#include "serve/loop.h"
#include "serve/recent_windows.h"

struct history;

/* `folder` has the windows that `recent` no longer does, and may be NULL. Keeps both. */
struct history *history_new(struct event_base *base, const struct recent_windows *recent,
                            const char *folder, struct error *err);
void history_free(struct history *history);

/* `open_window` is not yet among the recent ones. `trouble` is a constant, or NULL. */
void history_start(struct history *history, struct exchange *exchange,
                   const struct profile *open_window, const char *trouble);
