/* What the user asked for: the functions to count, their arguments, and the labels. */
#pragma once

#include "calls/cpython.h"

struct settings {
    size_t argument_count, variable_count;
    struct {
        const char *function, *parameter;
    } arguments[PYTHON_MAX_ARGUMENTS];
    const char *variables[PYTHON_MAX_WANTED_VARIABLES + 1];
};

extern struct settings settings;

/* Once, from the shared header. */
bool settings_read(void);
/* Whether that function is counted. A built-in one has no path. Hold the lock. */
bool settings_choose(const char *name, const char *path);
/* Whether the argument with that index is one of that function. */
bool settings_argument_fits(size_t index, const char *name);
