/*
 * Runs BPF programs at chosen places in the files that targets map.
 *
 * A file is probed in each target process alone, so others pay nothing. A target that forks,
 * executes a program or maps a new file is stopped until its probes are set; where that cannot be
 * done, the profile gets a notice. Only a recording of the whole machine probes files for everyone,
 * and stops no one. Every probe ends with a descriptor of ours.
 */
#pragma once

#include "kernel/probe_sites.h"
#include "kernel/programs.h"
#include "process/processes.h"
#include "profile/profile.h"

/* A feature that sets probes. Its program is in SEC("uprobe"), and must check is_target itself. */
struct probe_client {
    const char *subject;  /* what the probes see, for notices: "calls" */
    object_bytes *object; /* loaded at the first site, unless the program is loaded by then */
    const char *program;
    /*
     * Otherwise it costs nothing until a target turns out to have a file with sites. The command's
     * own file is looked at before it runs, and any other up to a round after it was mapped.
     */
    bool holds_from_start;
    /* Appends the sites. Called once for each file, whose origin has a binary and is then kept. */
    void (*choose)(void *context, struct origin *file, vec_probe_site *sites);
    /* After the object was loaded, and before the first probe is set. May be left out. */
    void (*on_loaded)(void *context);
    /* For a client that wants only some of the targets probed. May be left out. */
    bool (*wants_process)(void *context, uint32_t pid);
};

struct probes;

struct probes *probes_new(struct programs *programs, struct processes *processes);
/* Removes all probes. Call it before the programs and the processes are freed. */
void probes_stop(struct probes *probes);
/* Call it after those. Both accept NULL. */
void probes_free(struct probes *probes);

/* For clients, which are added before probes_start, as in a mode's `load`. */
void probes_add_client(struct probes *probes, const struct probe_client *client, void *context);
/* Removes a client's probes, or has them set again. */
void probes_suspend_client(struct probes *probes, const struct probe_client *client,
                           bool is_suspended);
/* Probes a file that only targets map, such as our own copy of a library, in every process. So
 * none need be stopped for it. */
int probes_add_private_file(struct probes *probes, const char *path, struct error *err);

/* For the recorder. */

/* Whether CAP_SYS_ADMIN must be kept, where there is a client. */
bool probes_need_admin(const struct probes *probes);
/* Call once the target is set, and its processes are known. It probes those. */
int probes_start(struct probes *probes, bool targets_are_commands, struct error *err);
/* Looks at the file that a command is about to execute. */
void probes_expect_command(struct probes *probes, const char *executable);
/* Call after each round. */
void probes_work(struct probes *probes);
/* Says what was missed since the last call. */
void probes_add_notices(struct probes *probes, struct profile *profile);
