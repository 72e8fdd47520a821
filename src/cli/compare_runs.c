/* Reads the options for the runs, and says which pairs run before each look. */
#include "cli/compare_runs.h"

#include <sys/param.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/number.h"
#include "cli/compare_run_pair.h"
#include "process/procfs.h"

enum {
    DEFAULT_HZ = 999,
    TOGETHER_HZ = 4999, /* to name a function that grew by 1% of the whole */
    /* With few CPUs, hotwalk may have to wait for one while samples come at that rate. */
    FEW_CPUS = 16,
    TOGETHER_RING_BYTES = 64 << 20,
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

#define SETTING(field) offsetof(struct compare_runs_settings, field)
const struct option compare_runs_options[] = {
    { "together", 0, NULL, "run both commands at once, to detect smaller slowdowns", option_flag,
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

static int take_commands(struct compare_runs *runs, const struct arguments *arguments,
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
        runs->commands[side] = words.items[side];
        if (!words.items[side][strspn(words.items[side], " \t\n")])
            return error_set(err, "the %s command is empty; check the variable that it came from",
                             side_name(side));
    }
    return 0;
}

static int plan_runs(struct compare_runs *runs, struct error *err)
{
    const struct compare_runs_settings *settings = runs->settings;
    if (settings->repeat.is_given && (settings->max_runs.is_given || settings->max_time_ns))
        return error_set(err,
                         "--repeat fixes the number of runs; leave out --max-runs and --max-time");
    runs->schedule = (struct schedule){
        .limit = settings->repeat.is_given     ? settings->repeat.value
                 : settings->max_runs.is_given ? settings->max_runs.value
                                               : SCHEDULE_DEFAULT_LIMIT,
        .is_fixed = settings->repeat.is_given,
    };
    runs->deadline_ns = value_add(clock_monotonic_ns(), settings->max_time_ns
                                                            ? settings->max_time_ns
                                                            : DEFAULT_MAX_SECONDS * NS_PER_SECOND);
    return 0;
}

int compare_runs_plan(struct compare_runs *runs, const struct compare_runs_settings *settings,
                      const struct arguments *arguments, struct error *err)
{
    runs->settings = settings;
    for_each_side(side) {
        runs->alone.sums[side] = profile_new();
        runs->together.sums[side] = profile_new();
    }
    if (take_commands(runs, arguments, err) < 0 || plan_runs(runs, err) < 0)
        return -1;
    if (settings->run.paused && settings->run.delay_ns)
        return error_set(err, "--delay and --paused both say when to start; use one of them");
    if (settings->together &&
        (settings->run.paused || settings->run.delay_ns || settings->run.duration_ns))
        return error_set(err, "--together compares whole runs; leave out --delay, -d and --paused");
    return 0;
}

uint32_t compare_runs_default_hz(const struct compare_runs_settings *settings)
{
    if (!settings->together)
        return DEFAULT_HZ;
    int64_t allowed_hz = procfs_number("/proc/sys/kernel/perf_event_max_sample_rate", INT32_MAX);
    /* The kernel lowers its limit by itself, so keep well below it. */
    return (uint32_t)MAX(DEFAULT_HZ, MIN(TOGETHER_HZ, allowed_hz / 2 - 1));
}

uint64_t compare_runs_default_ring_bytes(const struct compare_runs_settings *settings)
{
    return settings->together && sysconf(_SC_NPROCESSORS_CONF) <= FEW_CPUS ? TOGETHER_RING_BYTES
                                                                           : 0;
}

int compare_runs_start(struct compare_runs *runs, const struct recorder_options *options,
                       struct error *err)
{
    session_hold_signals();
    runs->recorder = recorder_new(options, err);
    return runs->recorder ? 0 : -1;
}

void compare_runs_free(struct compare_runs *runs)
{
    recorder_free(runs->recorder);
    free(runs->notice);
    for_each_side(side) {
        profile_free(runs->alone.sums[side]);
        profile_free(runs->together.sums[side]);
        profile_free(runs->counted[side]);
        survey_free(&runs->surveys[side]);
    }
}

static bool is_out_of_time(const struct compare_runs *runs, size_t pairs)
{
    return !runs->schedule.is_fixed && pairs >= SCHEDULE_FIRST_LOOK && pairs % 2 == 0 &&
           clock_monotonic_ns() >= runs->deadline_ns;
}

/* Adds pairs until the series has `goal`. Returns 1 if time or a signal ends the comparison. */
static int extend(struct compare_runs *runs, enum pair_kind kind, size_t goal, struct error *err)
{
    const struct series *series = kind == PAIR_TOGETHER ? &runs->together : &runs->alone;
    while (series->pairs < goal) {
        if (compare_run_pair(runs, kind, err) < 0)
            return -1;
        if (runs->is_interrupted || is_out_of_time(runs, series->pairs))
            return 1;
    }
    return 0;
}

int compare_runs_to_next_look(struct compare_runs *runs, bool needs_runs_alone, struct error *err)
{
    const struct schedule *schedule = &runs->schedule;
    bool together = runs->settings->together;
    size_t goal = schedule_next_look(schedule, compare_runs_main_series(runs)->pairs);
    if (together && needs_runs_alone &&
        extend(runs, PAIR_ALONE, schedule_next_alone(schedule, runs->alone.pairs), err) < 0)
        return -1;
    if (runs->is_interrupted)
        return 1;
    int status = extend(runs, together ? PAIR_TOGETHER : PAIR_ALONE, goal, err);
    return status ? status : goal >= schedule->limit;
}

int compare_runs_warm_up(struct compare_runs *runs, struct error *err)
{
    const struct count *given = &runs->settings->warmups;
    size_t warmups = given->is_given ? given->value : DEFAULT_WARMUPS;
    /* The survey serves as a warm-up, and is needed even where none is. */
    bool surveys = runs->settings->together;
    if (surveys && compare_run_pair(runs, PAIR_SURVEY, err) < 0)
        return -1;
    for (size_t i = surveys; i < warmups; i++)
        if (compare_run_pair(runs, PAIR_WARM_UP, err) < 0)
            return -1;
    const char *path = survey_shared_file(&runs->surveys[SIDE_BASE], &runs->surveys[SIDE_NEW]);
    if (path) {
        runs->notice =
            alloc_printf("both commands write to %.300s, and at once they may spoil it or wait for "
                         "each other; give each a file of its own, or leave out --together",
                         path);
    }
    return 0;
}

struct estimate compare_runs_surveyed_waiting(const struct compare_runs *runs)
{
    const struct survey *base = &runs->surveys[SIDE_BASE], *new = &runs->surveys[SIDE_NEW];
    /* The doubt is a bound, and a 95% interval is two errors wide on each side. */
    return (struct estimate){ .cost = { (double)base->idle_ns, (double)new->idle_ns },
                              .growth = (double)(new->idle_ns - base->idle_ns),
                              .error = (double)(base->idle_doubt_ns + new->idle_doubt_ns) / 2,
                              .df = runs->settings->together ? ASSUMED_DF : 0 };
}
