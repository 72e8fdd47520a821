/* The thread that makes a call, and the labels that it has from its ContextVars. */
#pragma once

#include "calls/cpython.h"

enum {
    MAX_WATCHED_VARIABLES = 32,
};

/* The id of this thread's context, or 0 if that has to be found anew. */
extern __thread uint32_t current_context;
extern size_t watched_count;

void contexts_start(void);
/* In the child of a fork. */
void contexts_forget(void);

/* Zeroes current_context if a watched variable has changed. Not with the lock. */
void contexts_check_variables(void);
/* Now and then, looks up the thread's name. Not with the lock. */
void contexts_refresh_name(void);

/* These need the lock, and return 0 if there is no room. */
uint32_t contexts_find_current(void);
/* Stands for any thread, with any labels. */
uint32_t contexts_find_common(void);
