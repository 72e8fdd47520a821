/* Builds profiles like those that a recorder hands out. */
#pragma once

#include "base/clock.h"
#include "profile/profile.h"

#define SLICE_PERIOD_NS (10 * NS_PER_MS)

struct profile *slice_new(int64_t start_unix_ns, int64_t duration_ns);
/*
 * `labels` reads "process=a pid=1", and `stack` "main;work", where "f@a/b.py" is a Python frame.
 * Each frame gets `line`.
 */
void slice_add(struct profile *slice, const char *labels, const char *stack, uint32_t line,
               int64_t time_ns, int64_t count);
/* The count of the samples whose leaf is that function, or of all for NULL. */
int64_t slice_count(const struct profile *slice, const char *leaf);
