/* A command that runs beside a recorder. Whoever drives the recorder decides when it ends. */
#pragma once

#include "process/command.h"
#include "record/recorder.h"

/* A zeroed one has no command. */
struct running_command {
    struct recorder *recorder;
    pid_t pid; /* until it is reaped */
    bool has_own_group, has_ended;
    int64_t start_ns;
    int exec_errno;  /* why it could not be run, or 0 */
    int wait_status; /* as waitpid gives it */
    struct run usage;
};

/* A command that cannot be run is no failure here: it has ended, with its `exec_errno`. SIGCHLD
 * must not be ignored. */
int running_command_start(struct running_command *launch, struct recorder *recorder,
                          const struct command *command, struct error *err);
/* Reaps it if it has. */
bool running_command_has_ended(struct running_command *launch);
/* What is left of the command and, where it is the target, of its descendants. */
void running_command_list_processes(const struct running_command *launch, vec_u32 *pids);
/* Sends a signal to those, or none for 0. Returns false if none is left. */
bool running_command_signal(const struct running_command *launch, int number);

/* Between SIGTERM and SIGKILL. */
#define LAUNCH_GRACE_NS (3 * NS_PER_SECOND)
