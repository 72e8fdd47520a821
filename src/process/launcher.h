/*
 * A small process, forked early, that starts commands as our children. The kernel counts a
 * process's size before its exec towards its peak memory, so a command forked from the recorder
 * would be charged for it. The launcher also keeps the privileges that the recorder gives up.
 */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

#include "base/error.h"

/* Runs in each new process, and does not return. */
typedef void launched_function(int channel);

/* Does nothing if it runs already. Unless it is reusable, it ends after one launch. */
int launcher_start(launched_function *launched, bool is_reusable, struct error *err);
void launcher_stop(void);
/* Returns the PID of a new child, which has a copy of `channel`; or -1 with errno set. */
pid_t launcher_launch(int channel);
