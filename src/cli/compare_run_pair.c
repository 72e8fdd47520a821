/* Starts each command through a shell, refuses runs that failed, and adds up the profiles. */
#include "cli/compare_run_pair.h"

#include <sys/wait.h>

#include "cli/message.h"
#include "cli/subcommand.h"
#include "profile/command_run.h"
#include "profile/merge.h"
#include "profile/notices.h"
#include "record/together.h"

/* A run that fails has usually done less, and must not count as a faster one. */
static int check_run(const struct compare_runs *runs, enum side side,
                     const struct session_result *result, struct error *err)
{
    const char *command = runs->commands[side];
    int status = result->wait_status;
    if (result->exec_errno) {
        errno = result->exec_errno;
        return error_from_errno(err, "cannot start sh for the %s command", side_name(side));
    }
    if (result->end == SESSION_TIME_UP || (WIFEXITED(status) && WEXITSTATUS(status) == 0))
        return 0;
    if (WIFSIGNALED(status))
        return error_set(err,
                         "the %s command '%.300s' was ended by a signal (%s); mend it, since "
                         "only whole runs can be compared",
                         side_name(side), command, strsignal(WTERMSIG(status)));
    bool never_ran =
        WEXITSTATUS(status) == EXIT_NOT_FOUND || WEXITSTATUS(status) == EXIT_CANNOT_RUN;
    return error_set(err, "the %s command '%.300s' failed with status %d; %s", side_name(side),
                     command, WEXITSTATUS(status),
                     never_ran ? "check that its program exists and can be run"
                               : "mend it, or end it in '|| true' if that status is expected");
}

enum {
    SHELL_WORDS = 4
};

static struct command command_of(const struct compare_runs *runs, enum side side,
                                 char *argv[static SHELL_WORDS])
{
    char *words[SHELL_WORDS] = { "/bin/sh", "-c", (char *)runs->commands[side] };
    memcpy(argv, words, sizeof(words));
    return (struct command){ argv, .as_root = runs->settings->as_root, .quiet = true,
                             .is_shell = true };
}

static struct profile *take_recording(const struct compare_runs *runs,
                                      const struct session_result *result)
{
    if (result->left_processes)
        recorder_add_notice(runs->recorder, "a command left processes at work, whose cost is "
                                            "not all counted; wait for them in the command");
    return recorder_take(runs->recorder);
}

/* Leaves `*profile` NULL if a signal came. */
static int run_alone(struct compare_runs *runs, enum side side, enum pair_kind kind,
                     struct profile **profile, struct error *err)
{
    char *argv[SHELL_WORDS];
    struct command command = command_of(runs, side, argv);
    struct session_result result = { 0 };
    recorder_suspend_mode(runs->recorder, MODE_WALL, false);
    if ((kind == PAIR_SURVEY
             ? survey_record(&runs->surveys[side], runs->recorder, &command, &result, err)
             : session_record(runs->recorder, &command, &runs->settings->run, &result, err)) < 0)
        return -1;
    runs->is_interrupted = result.end == SESSION_INTERRUPTED;
    if (runs->is_interrupted)
        return 0;
    if (check_run(runs, side, &result, err) < 0)
        return -1;
    AUTO(profile_freep) struct profile *recording = take_recording(runs, &result);
    AUTO(profile_freep) struct profile *measured = NULL;
    if (profile_find_metric(recording, METRIC_WALL) >= 0)
        measured = waiting_measure(recording, runs->waiting);
    *profile = command_run_alone(measured ? measured : recording);
    return 0;
}

static int run_in_sequence(struct compare_runs *runs, enum pair_kind kind,
                           struct profile *profiles[SIDE_COUNT], struct error *err)
{
    for (size_t turn = 0; turn < SIDE_COUNT && !runs->is_interrupted; turn++) {
        enum side side = schedule_side(runs->alone.pairs, turn);
        if (kind == PAIR_ALONE)
            message_progress("hotwalk: run %zu of at most %zu: %s", runs->alone.pairs + 1,
                             runs->schedule.limit, side_name(side));
        else
            message_progress("hotwalk: warming up: %s", side_name(side));
        if (run_alone(runs, side, kind, &profiles[side], err) < 0)
            return -1;
    }
    return 0;
}

/* `err` says how the command failed. A run without the other one tells whose fault that is. */
static int explain_failure(struct compare_runs *runs, enum side side, struct error *err)
{
    profile_free(recorder_take(runs->recorder));
    AUTO(profile_freep) struct profile *profile = NULL;
    if (run_alone(runs, side, PAIR_WARM_UP, &profile, err) < 0 || !profile)
        return -1;
    return error_set(err,
                     "the %s command '%.300s' failed beside the other, and works alone; they "
                     "probably need the same port, file or lock, so give each its own, or leave "
                     "out --together",
                     side_name(side), runs->commands[side]);
}

static int run_together(struct compare_runs *runs, struct profile *profiles[SIDE_COUNT],
                        struct error *err)
{
    message_progress("hotwalk: run %zu of at most %zu: both", runs->together.pairs + 1,
                     runs->schedule.limit);
    char *argv[SIDE_COUNT][SHELL_WORDS];
    struct command commands[SIDE_COUNT];
    for (size_t turn = 0; turn < SIDE_COUNT; turn++)
        commands[turn] = command_of(runs, schedule_side(runs->together.pairs, turn), argv[turn]);
    enum sharing sharing = together_choose_sharing(survey_is_parallel(&runs->surveys[SIDE_BASE]) ||
                                                   survey_is_parallel(&runs->surveys[SIDE_NEW]));
    struct together_result result;
    recorder_suspend_mode(runs->recorder, MODE_WALL, true);
    if (together_record(runs->recorder, commands, sharing, &result, err) < 0)
        return -1;
    runs->is_interrupted = result.runs[0].end == SESSION_INTERRUPTED;
    if (runs->is_interrupted)
        return 0;
    for (size_t turn = 0; turn < SIDE_COUNT; turn++) {
        enum side side = schedule_side(runs->together.pairs, turn);
        if (check_run(runs, side, &result.runs[turn], err) < 0)
            return explain_failure(runs, side, err);
    }
    AUTO(profile_freep) struct profile *recording = take_recording(runs, &result.runs[0]);
    profile_set_fact(recording, FACT_TOGETHER, sharing == SHARING_STOPS ? "stops" : "one_cpu");
    if (runs->notice)
        profile_add_notice(recording, runs->notice);
    struct profile *parts[SIDE_COUNT];
    command_run_split(recording, result.usage, result.usage_is_whole, parts);
    for (size_t turn = 0; turn < SIDE_COUNT; turn++)
        profiles[schedule_side(runs->together.pairs, turn)] = parts[turn];
    return 0;
}

int compare_run_pair(struct compare_runs *runs, enum pair_kind kind, struct error *err)
{
    struct profile *profiles[SIDE_COUNT] = { 0 };
    int result = kind == PAIR_TOGETHER ? run_together(runs, profiles, err)
                                       : run_in_sequence(runs, kind, profiles, err);
    struct series *series = kind == PAIR_TOGETHER ? &runs->together : &runs->alone;
    bool counts =
        (kind == PAIR_ALONE || kind == PAIR_TOGETHER) && profiles[SIDE_BASE] && profiles[SIDE_NEW];
    for_each_side(side) {
        if (counts && result == 0)
            result = profile_merge(series->sums[side], profiles[side], err);
        if (counts && series->pairs)
            notices_condense(series->sums[side]);
        profile_free(profiles[side]);
    }
    series->pairs += counts;
    return result;
}

int compare_run_counted_pair(struct compare_runs *runs, struct error *err)
{
    for (enum side side = SIDE_BASE; side < SIDE_COUNT && !runs->is_interrupted; side++) {
        message_progress("hotwalk: counting calls: %s", side_name(side));
        char *argv[SHELL_WORDS];
        struct command command = command_of(runs, side, argv);
        struct session_result result;
        recorder_choose_run(runs->recorder, RUN_FOR_COUNTS);
        if (session_record(runs->recorder, &command, &runs->settings->run, &result, err) < 0)
            return -1;
        runs->is_interrupted = result.end == SESSION_INTERRUPTED;
        if (!runs->is_interrupted && check_run(runs, side, &result, err) < 0)
            return -1;
        AUTO(profile_freep) struct profile *recording = take_recording(runs, &result);
        runs->counted[side] = command_run_alone(recording);
        /* Its counts are of a whole run, whose times are of no use. */
        vec_push(&runs->counted[side]->runs, { 0 });
    }
    recorder_choose_run(runs->recorder, RUN_FOR_TIMES);
    return 0;
}
