/* Tells from a blocked thread's stack what it waits for. */
#pragma once

#include "profile/profile.h"

enum wait_kind {
    WAIT_OTHER, /* a condition, a poll or a socket: often an idle thread, but not always */
    WAIT_SLEEP,
    WAIT_DISK,
    WAIT_LOCK,
    WAIT_PEER,  /* a pipe, a signal or a thread's end: mostly another part of the same command */
    WAIT_CHILD, /* a child process's end */
};

enum wait_kind wait_kind_of(const struct profile *profile, const struct sample *sample);

/* Whether the sample's thread was asleep, and neither on a CPU nor waiting for one. */
bool sample_is_blocked(const struct profile *profile, const struct sample *sample);
/* Whether it was waiting for a CPU. */
bool sample_is_queued(const struct profile *profile, const struct sample *sample);
