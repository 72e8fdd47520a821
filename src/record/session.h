/* Runs a command under a recorder, from its first instruction to its end. */
#pragma once

#include "record/running_command.h"

/* What a companion may return in place of a time. */
enum {
    COMPANION_GIVES_UP = -1, /* the run ends as if its time were up */
    COMPANION_DONE = 0,
};

struct session_options {
    int64_t duration_ns; /* 0 for no limit */
    int64_t delay_ns;
    bool paused;
    /* Called a few times a second. May be NULL. */
    void (*progress)(void *context, int64_t elapsed_ns, bool paused,
                     const struct sample_counts *counts);
    /* Works beside the command, and the run lasts until it is done. Called after every event, and
     * by the time that it returns. May be NULL. */
    int64_t (*companion)(void *context, struct running_command *launch);
    void *context;
};

enum session_end {
    SESSION_TARGET_ENDED,
    SESSION_TIME_UP,
    SESSION_INTERRUPTED, /* by SIGINT, SIGTERM or SIGHUP */
};

struct session_result {
    enum session_end end;
    int wait_status;     /* of the command, as waitpid gives it */
    int exec_errno;      /* why the command could not be run, or 0 */
    bool left_processes; /* the command's descendants were still at work when the recording ended */
    bool has_survivors;  /* some were still alive then, at work or not */
};

/* Holds back the signals that session_record answers. Call it early, so that none of them is fatal
 * meanwhile. */
void session_hold_signals(void);

/*
 * Records until the command, the target or the time ends, or a signal comes, and leaves the
 * recorder paused for recorder_take. `command` may be NULL. One recorder serves any number of runs.
 * SIGINT, SIGTERM and SIGHUP stay blocked afterwards, so that they cannot cost the profile.
 */
int session_record(struct recorder *recorder, const struct command *command,
                   const struct session_options *options, struct session_result *result,
                   struct error *err);
