/* Tells which Python instruction a thread runs, so that each can be a call site of its own. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Call it as the interpreter starts, before the others. */
void python_place_start(void);
bool python_is_free_threaded(void);

/* The state of the calling thread if that may run Python now, or else NULL. */
const void *python_own_thread(void);
/* A hash. It is 0 without a frame, and for a version whose layout is unknown. */
uint64_t python_place_of(const void *thread);
