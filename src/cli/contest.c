/* Runs the commands in the schedule's order, and refuses runs that failed. */
#include "cli/contest.h"

#include <sys/param.h>
#include <sys/wait.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/number.h"
#include "cli/message.h"
#include "cli/subcommand.h"
#include "process/procfs.h"
#include "profile/command_run.h"
#include "profile/merge.h"
#include "record/together.h"

enum {
    DEFAULT_HZ = 999,
    TOGETHER_HZ = 4999, /* to name a function that grew by 1% of the whole */
    MAX_RUNS = 10000,
    DEFAULT_WARMUPS = 1,
    DEFAULT_MAX_SECONDS = 600,
};

static int parse_count(struct count *count, uint64_t least, const char *value, struct error *err)
{
    uint64_t number;
    if (number_parse_whole(value, least, MAX_RUNS, &number, err) < 0)
        return -1;
    *count = (struct count){ true, number };
    return 0;
}

static int parse_runs(void *field, const char *value, struct error *err)
{
    return parse_count(field, 1, value, err);
}

static int parse_warmups(void *field, const char *value, struct error *err)
{
    return parse_count(field, 0, value, err);
}

#define SETTING(field) offsetof(struct contest_settings, field)
const struct option contest_options[] = {
    { "together", 0, NULL,
      "run both commands at once, in turns of milliseconds, to see less growth", option_flag,
      SETTING(together) },
    { "max-runs", 0, "N", "stop adding runs at N of each command; 60 by default", parse_runs,
      SETTING(max_runs) },
    { "max-time", 0, "DURATION", "stop adding runs after this long; 10m by default",
      option_duration, SETTING(max_time_ns) },
    { "repeat", 0, "N", "run each command exactly N times", parse_runs, SETTING(repeat) },
    { "warmup", 0, "N", "runs of each command that do not count; 1 by default", parse_warmups,
      SETTING(warmups) },
    { "delay", 0, "DURATION", "skip the start of each run", option_duration,
      SETTING(run.delay_ns) },
    { "duration", 'd', "DURATION", "end each run after this long", option_duration,
      SETTING(run.duration_ns) },
    { "paused", 0, NULL, "start each run paused; SIGUSR1 resumes and SIGUSR2 pauses", option_flag,
      SETTING(run.paused) },
    { "as-root", 0, NULL, "under sudo, run the commands as root", option_flag, SETTING(as_root) },
    { 0 },
};

static const char *side_name(enum side side)
{
    return side == SIDE_BASE ? "base" : "new";
}

static int take_commands(struct contest *contest, const struct arguments *arguments,
                         struct error *err)
{
    AUTO(vec_release) vec_text words = { 0 };
    vec_append(&words, arguments->operands.items, arguments->operands.len);
    for (char **word = arguments->after_dashes; word && *word; word++)
        vec_push(&words, *word);
    if (words.len != SIDE_COUNT)
        return error_set(err,
                         "compare needs two commands, not %zu; put each in quotes, as in "
                         "hotwalk compare './old input' './new input'",
                         words.len);
    for_each_side(side) {
        contest->commands[side] = words.items[side];
        if (!words.items[side][strspn(words.items[side], " \t\n")])
            return error_set(err, "the %s command is empty; check the variable that it came from",
                             side_name(side));
    }
    return 0;
}

static int plan_runs(struct contest *contest, struct error *err)
{
    const struct contest_settings *settings = contest->settings;
    if (settings->repeat.is_given && (settings->max_runs.is_given || settings->max_time_ns))
        return error_set(err,
                         "--repeat fixes the number of runs; leave out --max-runs and --max-time");
    contest->schedule = (struct schedule){
        .limit = settings->repeat.is_given     ? settings->repeat.value
                 : settings->max_runs.is_given ? settings->max_runs.value
                                               : SCHEDULE_DEFAULT_LIMIT,
        .is_fixed = settings->repeat.is_given,
    };
    contest->deadline_ns = value_add(clock_monotonic_ns(),
                                     settings->max_time_ns ? settings->max_time_ns
                                                           : DEFAULT_MAX_SECONDS * NS_PER_SECOND);
    return 0;
}

int contest_plan(struct contest *contest, const struct contest_settings *settings,
                 const struct arguments *arguments, struct error *err)
{
    *contest = (struct contest){ settings, .sums = { profile_new(), profile_new() } };
    if (take_commands(contest, arguments, err) < 0 || plan_runs(contest, err) < 0)
        return -1;
    if (settings->run.paused && settings->run.delay_ns)
        return error_set(err, "--delay and --paused both say when to start; use one of them");
    if (settings->together &&
        (settings->run.paused || settings->run.delay_ns || settings->run.duration_ns))
        return error_set(err, "--together compares whole runs; leave out --delay, -d and --paused");
    return 0;
}

uint32_t contest_default_hz(const struct contest_settings *settings)
{
    if (!settings->together)
        return DEFAULT_HZ;
    int64_t allowed_hz = procfs_number("/proc/sys/kernel/perf_event_max_sample_rate", INT32_MAX);
    /* The kernel lowers its limit by itself, so keep well below it. */
    return (uint32_t)MAX(DEFAULT_HZ, MIN(TOGETHER_HZ, allowed_hz / 2 - 1));
}

int contest_start(struct contest *contest, const struct recorder_options *options,
                  struct error *err)
{
    const struct mode_list *modes = &options->modes;
    if (contest->settings->together && (modes->len > 1 || !mode_list_has(modes, MODE_CPU)))
        return error_set(
            err,
            "--together sharpens only the comparison of CPU time; leave out either it or --mode");
    run_hold_signals();
    contest->recorder = recorder_new(options, err);
    return contest->recorder ? 0 : -1;
}

void contest_free(struct contest *contest)
{
    recorder_free(contest->recorder);
    for_each_side(side) {
        profile_free(contest->sums[side]);
        survey_free(&contest->surveys[side]);
    }
}

/* A run that fails has usually done less, and must not count as a faster one. */
static int check_run(const struct contest *contest, enum side side, const struct run_result *result,
                     struct error *err)
{
    const char *command = contest->commands[side];
    int status = result->wait_status;
    if (result->exec_errno) {
        errno = result->exec_errno;
        return error_from_errno(err, "cannot start sh for the %s command", side_name(side));
    }
    if (result->end == RUN_TIME_UP || (WIFEXITED(status) && WEXITSTATUS(status) == 0))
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

enum purpose {
    PURPOSE_SURVEY,
    PURPOSE_WARM_UP,
    PURPOSE_COUNT,
};

enum {
    SHELL_WORDS = 4
};

static struct command command_of(const struct contest *contest, enum side side,
                                 char *argv[static SHELL_WORDS])
{
    char *words[SHELL_WORDS] = { "/bin/sh", "-c", (char *)contest->commands[side] };
    memcpy(argv, words, sizeof(words));
    return (struct command){ argv, .as_root = contest->settings->as_root, .quiet = true,
                             .is_shell = true };
}

static struct profile *take_recording(const struct contest *contest,
                                      const struct run_result *result)
{
    if (result->left_processes)
        recorder_add_notice(contest->recorder, "a command left processes at work, whose cost is "
                                               "not all counted; wait for them in the command");
    return recorder_take(contest->recorder);
}

/* Leaves `*profile` NULL if a signal came. */
static int run_alone(struct contest *contest, enum side side, enum purpose purpose,
                     struct profile **profile, struct error *err)
{
    char *argv[SHELL_WORDS];
    struct command command = command_of(contest, side, argv);
    struct run_result result = { 0 };
    if ((purpose == PURPOSE_SURVEY
             ? survey_record(&contest->surveys[side], contest->recorder, &command, &result, err)
             : run_record(contest->recorder, &command, &contest->settings->run, &result, err)) < 0)
        return -1;
    contest->is_interrupted = result.end == RUN_INTERRUPTED;
    if (contest->is_interrupted)
        return 0;
    if (check_run(contest, side, &result, err) < 0)
        return -1;
    AUTO(profile_freep) struct profile *recording = take_recording(contest, &result);
    AUTO(profile_freep) struct profile *measured = NULL;
    if (profile_find_metric(recording, METRIC_WALL) >= 0)
        measured = waiting_measure(recording, contest->waiting);
    *profile = command_run_alone(measured ? measured : recording);
    return 0;
}

static int run_in_sequence(struct contest *contest, enum purpose purpose,
                           struct profile *profiles[SIDE_COUNT], struct error *err)
{
    for (size_t turn = 0; turn < SIDE_COUNT && !contest->is_interrupted; turn++) {
        enum side side = schedule_side(contest->pairs, turn);
        if (purpose == PURPOSE_COUNT)
            message_progress("hotwalk: run %zu of at most %zu: %s", contest->pairs + 1,
                             contest->schedule.limit, side_name(side));
        else
            message_progress("hotwalk: warming up: %s", side_name(side));
        if (run_alone(contest, side, purpose, &profiles[side], err) < 0)
            return -1;
    }
    return 0;
}

/* `err` says how the command failed. A run without the other one tells whose fault that is. */
static int explain_failure(struct contest *contest, enum side side, struct error *err)
{
    AUTO(profile_freep) struct profile *profile = NULL;
    if (run_alone(contest, side, PURPOSE_WARM_UP, &profile, err) < 0 || !profile)
        return -1;
    return error_set(err,
                     "the %s command '%.300s' failed beside the other, and works alone; they "
                     "probably need the same port, file or lock, so give each its own, or leave "
                     "out --together",
                     side_name(side), contest->commands[side]);
}

static int run_together(struct contest *contest, struct profile *profiles[SIDE_COUNT],
                        struct error *err)
{
    message_progress("hotwalk: run %zu of at most %zu: both", contest->pairs + 1,
                     contest->schedule.limit);
    char *argv[SIDE_COUNT][SHELL_WORDS];
    struct command commands[SIDE_COUNT];
    for (size_t turn = 0; turn < SIDE_COUNT; turn++)
        commands[turn] = command_of(contest, schedule_side(contest->pairs, turn), argv[turn]);
    enum sharing sharing =
        together_choose_sharing(survey_is_parallel(&contest->surveys[SIDE_BASE]) ||
                                survey_is_parallel(&contest->surveys[SIDE_NEW]));
    struct together_result result;
    if (together_record(contest->recorder, commands, sharing, &result, err) < 0)
        return -1;
    contest->is_interrupted = result.runs[0].end == RUN_INTERRUPTED;
    if (contest->is_interrupted)
        return 0;
    for (size_t turn = 0; turn < SIDE_COUNT; turn++) {
        enum side side = schedule_side(contest->pairs, turn);
        if (check_run(contest, side, &result.runs[turn], err) < 0)
            return explain_failure(contest, side, err);
    }
    AUTO(profile_freep) struct profile *recording = take_recording(contest, &result.runs[0]);
    profile_set_fact(recording, FACT_TOGETHER, sharing == SHARING_STOPS ? "stops" : "one_cpu");
    struct profile *parts[SIDE_COUNT];
    command_run_split(recording, result.usage, result.usage_is_whole, parts);
    for (size_t turn = 0; turn < SIDE_COUNT; turn++)
        profiles[schedule_side(contest->pairs, turn)] = parts[turn];
    return 0;
}

static int run_pair(struct contest *contest, enum purpose purpose, struct error *err)
{
    struct profile *profiles[SIDE_COUNT] = { 0 };
    int result = purpose == PURPOSE_COUNT && contest->settings->together
                     ? run_together(contest, profiles, err)
                     : run_in_sequence(contest, purpose, profiles, err);
    bool counts = purpose == PURPOSE_COUNT && profiles[SIDE_BASE] && profiles[SIDE_NEW];
    for_each_side(side) {
        if (counts && result == 0)
            result = profile_merge(contest->sums[side], profiles[side], err);
        profile_free(profiles[side]);
    }
    contest->pairs += counts;
    return result;
}

static bool is_out_of_time(const struct contest *contest)
{
    return !contest->schedule.is_fixed && contest->pairs >= SCHEDULE_FIRST_LOOK &&
           contest->pairs % 2 == 0 && clock_monotonic_ns() >= contest->deadline_ns;
}

int contest_run_to_next_look(struct contest *contest, struct error *err)
{
    size_t goal = schedule_next_look(&contest->schedule, contest->pairs);
    do {
        if (run_pair(contest, PURPOSE_COUNT, err) < 0)
            return -1;
        if (contest->is_interrupted || is_out_of_time(contest))
            return 1;
    } while (contest->pairs < goal);
    return contest->pairs >= contest->schedule.limit;
}

int contest_warm_up(struct contest *contest, struct error *err)
{
    const struct count *given = &contest->settings->warmups;
    size_t warmups = given->is_given ? given->value : DEFAULT_WARMUPS;
    /* The survey serves as a warm-up, and is needed even where none is. */
    bool surveys = contest->settings->together;
    if (surveys && run_pair(contest, PURPOSE_SURVEY, err) < 0)
        return -1;
    for (size_t i = surveys; i < warmups; i++)
        if (run_pair(contest, PURPOSE_WARM_UP, err) < 0)
            return -1;
    const char *path =
        survey_shared_file(&contest->surveys[SIDE_BASE], &contest->surveys[SIDE_NEW]);
    if (path) {
        AUTO_FREE char *notice =
            alloc_printf("both commands write to %.300s, and at once they may spoil it or wait for "
                         "each other; give each a file of its own, or leave out --together",
                         path);
        recorder_add_notice(contest->recorder, notice);
    }
    return 0;
}
