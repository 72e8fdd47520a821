/* Makes each command a target of the recorder, from its exec to its end. */
#include "process/command.h"
#include "record/recorder_state.h"

void recorder_prepare_for_command(struct recorder *recorder, const struct command *command)
{
    if (!recorder->options->target.commands)
        return;
    AUTO_FREE char *executable = command_find_executable(command);
    runtimes_on_command(&recorder->pipeline.runtimes, executable);
}

int recorder_check_command(struct recorder *recorder, const char *executable, struct error *err)
{
    if (recorder->options->target.commands)
        probes_expect_command(recorder->probes, executable);
    return modes_check(&recorder->pipeline.modes, err);
}

void recorder_expect_command(struct recorder *recorder, uint32_t pid)
{
    if (!recorder->only_counts)
        sample_audit_expect_command(&recorder->audit);
    processes_expect(&recorder->pipeline.processes, pid);
    __atomic_store_n(&recorder->programs.control->armed_pid, pid, __ATOMIC_SEQ_CST);
}

bool recorder_expects_command(const struct recorder *recorder)
{
    return __atomic_load_n(&recorder->programs.control->armed_pid, __ATOMIC_SEQ_CST);
}

void recorder_label_command(struct recorder *recorder, uint32_t pid, bool is_shell, uint32_t run)
{
    recorder->pipeline.starts_with_shell = is_shell;
    recorder->pipeline.has_runs_at_once = run;
    processes_set_run(&recorder->pipeline.processes, pid, run);
}

uint32_t recorder_run_of(const struct recorder *recorder, uint32_t pid)
{
    return processes_run_of(&recorder->pipeline.processes, pid);
}

void recorder_note_start_up(struct recorder *recorder, int64_t elapsed_ns)
{
    if (!recorder->only_counts)
        sample_audit_note_start_up(&recorder->audit, elapsed_ns);
}

void recorder_list_processes(struct recorder *recorder, vec_u32 *pids)
{
    recorder_run_round(recorder);
    AUTO(vec_release) vec_u32 known = { 0 };
    processes_list_targets(&recorder->pipeline.processes, &known);
    /* Where records were lost, the kernel side still knows whether a PID has changed hands. */
    vec_for_each(pid, &known)
        if (programs_is_target(&recorder->programs, *pid))
            vec_push(pids, *pid);
}

void recorder_end_command(struct recorder *recorder, const struct run *usage)
{
    AUTO(vec_release) vec_u32 left = { 0 };
    recorder_list_processes(recorder, &left);
    vec_for_each(pid, &left) {
        programs_mark_target(&recorder->programs, *pid, false);
        processes_forget(&recorder->pipeline.processes, *pid);
    }
    recorder->programs.control->armed_pid = 0;
    if (!usage || recorder->only_counts)
        return;
    sample_audit_end_command(&recorder->audit, usage);
    vec_push(&recorder->profile->runs, *usage);
    recorder->pipeline.run += recorder->options->label_runs;
}

const struct preload *recorder_preload(const struct recorder *recorder)
{
    /* A run that gives the times goes without the library that counts. */
    bool is_needed = recorder->counting.is_on || mode_list_preloads(&recorder->options->modes);
    return is_needed ? recorder->preload : NULL;
}
