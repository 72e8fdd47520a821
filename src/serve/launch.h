/* Runs a command beside a recorder that an event loop drives. */
#pragma once

#include "process/command.h"
#include "record/recorder.h"

/* A zeroed one has no command. */
struct launch {
    pid_t pid; /* until it is reaped */
    bool has_ended;
    int wait_status;
};

/* SIGCHLD must not be ignored. */
int launch_start(struct launch *launch, struct recorder *recorder, const struct command *command,
                 struct error *err);
bool launch_has_ended(struct launch *launch);
/* Ends what is left of the command and, where it is the target, of its descendants. */
void launch_stop(struct launch *launch, struct recorder *recorder);
