/* Samples a target, and hands out what it has seen as profiles. It needs no thread of its own. */
#pragma once

#include "mode/modes.h"
#include "process/target.h"
#include "profile/profile.h"
#include "symbols/symbolizer.h"

struct recorder_options {
    struct target target;
    struct mode_list modes;
    uint32_t frequency_hz;
    bool timeline;
    vec_text labels;            /* KEY=VALUE, set on every sample */
    vec_text context_variables; /* by name; their values become labels */
    vec_text counts;            /* the patterns of --count, for MODE_CALLS */
    bool counts_apart;          /* through recorder_choose_run, so that no time is skewed */
    vec_text arguments;         /* FUNCTION:PARAMETER; frames carry their values */
    uint64_t ring_bytes;        /* 0 to choose from the CPU count and the rate */
    uint32_t ring_count;        /* likewise */
    bool label_runs;            /* give the samples of each command a run label */
    bool runs_one_command; /* as the target or to set the time; else `target.commands` means several
                            */
    bool allow_unsafe_kernel;
    bool keeps_admin; /* CAP_SYS_ADMIN, which a later recorder in this process may need */
    struct symbol_options symbols;
    void (*warn)(const char *text); /* for what cannot wait for the profile; may be NULL */
};

struct clients;
struct command;
struct recorder;

/* Resolves the target and loads the programs. The recorder starts paused, and keeps `options`. */
struct recorder *recorder_new(const struct recorder_options *options, struct error *err);
void recorder_free(struct recorder *recorder);
DEFINE_FREEP(recorder)

void recorder_resume(struct recorder *recorder);
void recorder_pause(struct recorder *recorder);
/* Pauses. What the target does from now on, such as freeing its memory, changes no count. */
void recorder_end_session(struct recorder *recorder);
/* Suspends a mode and the timeline, or takes them up again. Call it paused, after a take. */
void recorder_suspend_mode(struct recorder *recorder, enum mode_id mode, bool is_suspended);

enum run_purpose {
    RUN_FOR_ALL,
    RUN_FOR_COUNTS, /* it is none of the profile's runs, and has the label of the next */
    RUN_FOR_TIMES,  /* and for all else but counts */
};

/* Says what is measured from now on. Call it paused. A take has the notices of what is measured
 * then. */
void recorder_choose_run(struct recorder *recorder, enum run_purpose purpose);

/* Call recorder_work whenever this descriptor is readable. Timers make it so several times a
 * second. */
int recorder_fd(const struct recorder *recorder);
void recorder_work(struct recorder *recorder);

/* Everything since the last take, named. The recording goes on, and memory held for it is let go.
 */
struct profile *recorder_take(struct recorder *recorder);

/* Whether anything was recorded since the last take or checkpoint. */
bool recorder_has_new_samples(const struct recorder *recorder);
/*
 * Returns as fork does. The child may only call recorder_name_checkpoint, which gives what was
 * recorded since the last take or checkpoint. The parent's next take has that too.
 */
pid_t recorder_fork_checkpoint(struct recorder *recorder);
struct profile *recorder_name_checkpoint(struct recorder *recorder);

/* For record/client_requests.h. */
struct clients *recorder_clients(struct recorder *recorder);
/* If `is_paused`, records only the processes that have asked for it, and pauses if there is none.
 */
void recorder_follow_clients(struct recorder *recorder, bool is_paused);
/* Returns as fork does. The child may only name the samples of a span and of those within it. */
pid_t recorder_fork_for_span(struct recorder *recorder);
struct profile *recorder_name_span(struct recorder *recorder, uint64_t number);

/* Since recorder_new, whatever was taken. */
struct sample_counts recorder_account(const struct recorder *recorder);
/* True once the processes or threads of the target have all ended, or its cgroup is removed. */
bool recorder_target_ended(struct recorder *recorder);

/* Loads the walkers that it may need. That takes a while, so call it before recording. */
void recorder_prepare_for_command(struct recorder *recorder, const struct command *command);
/* Fails if there is no use in running that file, which may be NULL. */
int recorder_check_command(struct recorder *recorder, const char *executable, struct error *err);
/* For record/session.h. The process becomes a target when it next executes a program. */
void recorder_expect_command(struct recorder *recorder, uint32_t pid);
/* True until that has happened. Only one process can be expected at a time. */
bool recorder_expects_command(const struct recorder *recorder);
/* Says how long its fork and its exec took. */
void recorder_note_start_up(struct recorder *recorder, int64_t elapsed_ns);
/* Call after recorder_expect_command. The fields of struct command with these names say what they
 * mean. */
void recorder_label_command(struct recorder *recorder, uint32_t pid, bool is_shell, uint32_t run);
/* The run label that a process has from its command, or 0. */
uint32_t recorder_run_of(const struct recorder *recorder, uint32_t pid);
/* Notes a finished run, unless `usage` is NULL. What the command left behind is no target from now
 * on. */
void recorder_end_command(struct recorder *recorder, const struct run *usage);
/* Appends the target's processes that are alive, as of now. */
void recorder_list_processes(struct recorder *recorder, vec_u32 *pids);
/* What its commands must preload, or NULL. */
const struct preload *recorder_preload(const struct recorder *recorder);
/* Fails if the kernel has refused a walker. The recorder works without. */
int recorder_check_walkers(const struct recorder *recorder, struct error *err);
/* False if the kernel has no hook for the calls of clients/, so that spans cannot be recorded. */
bool recorder_hears_clients(const struct recorder *recorder);
const struct recorder_options *recorder_options(const struct recorder *recorder);
/* The next profile will carry it. */
void recorder_add_notice(struct recorder *recorder, const char *text);
