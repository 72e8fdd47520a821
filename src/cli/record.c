/* hotwalk record: samples a target and writes its profile. */
#include <sys/wait.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/did_you_mean.h"
#include "base/number.h"
#include "base/units.h"
#include "cli/checkpoints.h"
#include "cli/message.h"
#include "cli/output.h"
#include "cli/recording.h"
#include "cli/stats.h"
#include "cli/subcommand.h"
#include "cli/summary.h"
#include "profile/selection.h"
#include "record/export_profile.h"
#include "record/session.h"

enum {
    COMMAND_HZ = 999,
    OTHER_HZ = 99,
    MAX_REPEAT = 10000,
};

struct settings {
    struct recorder_options recorder;
    struct session_options run;
    struct output_settings output;
    struct shaping shaping;
    uint64_t repeat;
    const char *stats_path;
    int64_t checkpoint_ns; /* 0 for the default */
    bool as_root;
};

struct progress {
    const struct settings *settings;
    struct checkpoints *checkpoints;
    uint64_t run;
};

static int parse_repeat(void *field, const char *value, struct error *err)
{
    return number_parse_whole(value, 1, MAX_REPEAT, field, err);
}

static int parse_delay(void *field, const char *value, struct error *err)
{
    return number_parse_duration(value, field, err);
}

static int parse_checkpoint(void *field, const char *value, struct error *err)
{
    if (strcmp(value, "off") != 0)
        return option_duration(field, value, err);
    *(int64_t *)field = INT64_MAX;
    return 0;
}

#define FIELD(member) offsetof(struct settings, member)

static const struct option own_options[] = {
    { "duration", 'd', "DURATION",
      "such as 10, 2.5, 500ms or 2m; else until Ctrl-C or the target's end", option_duration,
      FIELD(run.duration_ns) },
    { "delay", 0, "DURATION", "skip the start-up", parse_delay, FIELD(run.delay_ns) },
    { "paused", 0, NULL,
      "start paused, until SIGUSR1 or the program's hotwalk.start(); SIGUSR2 pauses", option_flag,
      FIELD(run.paused) },
    { "repeat", 0, "N", "run the command N times into one profile", parse_repeat, FIELD(repeat) },
    { "as-root", 0, NULL, "under sudo, run the command as root and in sudo's environment",
      option_flag, FIELD(as_root) },
    { "stats", 0, "FILE", "write the counts of kept, lost and truncated samples as JSON",
      option_text, FIELD(stats_path) },
    { "checkpoint", 0, "DURATION", "how often to save, in case hotwalk is killed: 30s, or off",
      parse_checkpoint, FIELD(checkpoint_ns) },
    { 0 },
};

/* One slip away from a key of hotwalk's. Among short words, such as uid and pid, that is chance. */
static bool is_misspelt_key(const char *key)
{
    const size_t shortest = 5, one_slip = 2;
    struct did_you_mean spelling = did_you_mean_for(key);
    for (const struct label_key *known = label_keys; known->name; known++)
        if (known->is_recorded)
            did_you_mean_consider(&spelling, known->name);
    return strlen(key) >= shortest && spelling.distance == one_slip;
}

/* Tries the shaping on a profile without samples, so that a wrong metric or label costs none. */
static int check_shaping(const struct settings *settings, struct error *err)
{
    AUTO(profile_freep) struct profile *blank = profile_new();
    export_metrics(&settings->recorder.modes, blank);
    blank->start_unix_ns = clock_unix_ns();
    blank->has_timeline = true;
    vec_for_each(label, &settings->recorder.labels) {
        AUTO_FREE char *key = condition_key(*label);
        profile_set_fact(blank, key, "");
    }
    vec_for_each(name, &settings->recorder.context_variables)
        profile_set_fact(blank, *name, "");
    /* A program may yet set any label. If it does not, the recording is put aside at its end. */
    vec_for_each(condition, &settings->shaping.wheres) {
        AUTO_FREE char *key = condition_key(*condition);
        if (!is_misspelt_key(key))
            profile_set_fact(blank, key, "");
    }
    AUTO(profile_freep) struct profile *shaped = profile_shape(blank, &settings->shaping, err);
    return shaped ? 0 : -1;
}

static int check_settings(struct settings *settings, const struct arguments *arguments,
                          struct error *err)
{
    bool has_command = arguments->after_dashes;
    if (recording_take_command(&settings->recorder, arguments, err) < 0)
        return -1;
    if (settings->as_root && !has_command)
        return error_set(
            err,
            "--as-root is about a command, and there is none; add -- COMMAND, or leave it out");
    if (settings->run.paused && settings->run.delay_ns)
        return error_set(err, "--delay and --paused both say when to start; use one of them");

    struct recorder_options *options = &settings->recorder;
    if (settings->repeat && !options->target.commands)
        return error_set(err, "--repeat needs a command as the only target; write 'hotwalk record "
                              "--repeat N -- COMMAND'");
    options->label_runs = settings->repeat;
    options->runs_one_command &= !settings->repeat;
    options->symbols.inlines = !settings->shaping.no_inline;
    options->symbols.lines = options->symbols.inlines || settings->shaping.lines ||
                             settings->shaping.frame_format || settings->output.source;
    if (recording_finish_options(options, options->target.commands ? COMMAND_HZ : OTHER_HZ, err) <
        0)
        return -1;
    recording_add_counts(options);
    options->counts_apart = settings->repeat && options->counts.len && options->modes.len > 1;
    return 0;
}

static void on_progress(void *context, int64_t elapsed_ns, bool paused,
                        const struct sample_counts *counts)
{
    const struct progress *progress = context;
    checkpoints_work(progress->checkpoints);
    char run[48] = "";
    if (progress->settings->repeat)
        snprintf(run, sizeof(run), " run %u of %u,", (unsigned)progress->run,
                 (unsigned)progress->settings->repeat);
    message_progress("hotwalk: %s%s %.1f s, %s samples, %s lost; Ctrl-C ends it",
                     paused ? "paused," : "recording,", run, (double)elapsed_ns / 1e9,
                     units_count((double)sample_counts_kept(counts)).text,
                     units_count((double)counts->lost).text);
}

static int status_of(const struct session_result *result)
{
    if (result->end == SESSION_TIME_UP)
        return EXIT_OK;
    if (WIFSIGNALED(result->wait_status))
        return EXIT_SIGNAL_BASE + WTERMSIG(result->wait_status);
    return WEXITSTATUS(result->wait_status);
}

static bool went_well(const struct session_result *result)
{
    return result->end != SESSION_INTERRUPTED && status_of(result) == EXIT_OK;
}

/* Counting skews times, so each run is made twice. */
static int record_counts_then_times(struct recorder *recorder, const struct command *command,
                                    const struct session_options *options,
                                    struct session_result *result, struct error *err)
{
    recorder_choose_run(recorder, RUN_FOR_COUNTS);
    int status = session_record(recorder, command, options, result, err);
    recorder_choose_run(recorder, RUN_FOR_TIMES);
    if (status == 0 && went_well(result))
        status = session_record(recorder, command, options, result, err);
    recorder_choose_run(recorder, RUN_FOR_ALL);
    return status;
}

static int record_runs(struct recorder *recorder, const struct settings *settings,
                       struct checkpoints *checkpoints, const struct command *command,
                       struct session_result *result, struct error *err)
{
    struct progress progress = { settings, checkpoints };
    struct session_options options = settings->run;
    options.progress = on_progress;
    options.context = &progress;
    do {
        progress.run++;
        if ((settings->recorder.counts_apart ? record_counts_then_times : session_record)(
                recorder, command, &options, result, err) < 0)
            return -1;
        if (result->left_processes)
            recorder_add_notice(recorder,
                                "the command left processes at work, which were not followed to "
                                "their end; wait for them in the command, or give a longer -d");
    } while (progress.run < settings->repeat && went_well(result));
    message_clear_progress();
    if (progress.run < settings->repeat && !result->exec_errno)
        message_print("run %u of %u %s, so it is the last", (unsigned)progress.run,
                      (unsigned)settings->repeat,
                      result->end == SESSION_INTERRUPTED ? "was interrupted" : "failed");
    return 0;
}

static int refuse_command(const char *name, int errno_value)
{
    bool is_missing = errno_value == ENOENT;
    message_print("cannot run %s: %s; %s", name, strerror(errno_value),
                  is_missing ? "check its spelling and PATH, or give its full path"
                             : "check that it is a program that your user may execute");
    return is_missing ? EXIT_NOT_FOUND : EXIT_CANNOT_RUN;
}

static void describe(struct profile *profile, const struct settings *settings, char *const *argv)
{
    if (settings->recorder.target.commands) {
        AUTO(buffer_free) struct buffer text = { 0 };
        command_describe(argv, &text);
        profile_set_fact(profile, "target", buffer_text(&text));
    }
    if (sample_counts_taken(&profile->counts) || sample_counts_missed(&profile->counts))
        return;
    if (!profile->duration_ns)
        profile_add_notice(profile, "the recording ended before it was resumed; shorten --delay, "
                                    "or send SIGUSR1 after --paused");
    else if (mode_list_has(&settings->recorder.modes, MODE_CPU))
        profile_add_notice(profile, "the target used too little CPU to be sampled; record for "
                                    "longer, raise -F, or see where it waits with --mode wall");
}

static int write_results(struct outputs *outputs, struct outfile *stats,
                         const struct profile *profile, const struct shaping *shaping,
                         struct error *err)
{
    int status = outputs_write(outputs, profile, err);
    struct error later;
    if (stats && stats_write(stats, profile, status < 0 ? &later : err) < 0)
        return -1;
    if (status < 0)
        return -1;
    summary_print(profile, shaping, outputs);
    stats_print_summary(profile);
    return 0;
}

static int run(void *context, const struct arguments *arguments, struct error *err)
{
    struct settings *settings = context;
    if (check_settings(settings, arguments, err) < 0 || check_shaping(settings, err) < 0)
        return -1;
    AUTO(outputs_freep)
    struct outputs *outputs =
        outputs_open(&settings->output, &settings->shaping, OUTPUT_DEFAULT_FILE, err);
    AUTO(outfile_freep)
    struct outfile *stats = outputs && settings->stats_path
                                ? stats_open(settings->stats_path, &settings->output, outputs, err)
                                : NULL;
    if (!outputs || (settings->stats_path && !stats))
        return -1;
    bool stats_to_stdout = stats && outfile_is_stdout(stats);
    settings->recorder.timeline |= outputs_need_timeline(outputs);

    session_hold_signals();
    AUTO(recorder_freep) struct recorder *recorder = recorder_new(&settings->recorder, err);
    struct command command = { arguments->after_dashes, settings->as_root,
                               stats_to_stdout || outputs_use_stdout(outputs) };
    struct session_result result;
    if (!recorder)
        return -1;
    AUTO(checkpoints_freep)
    struct checkpoints *checkpoints = checkpoints_new(
        recorder, settings->checkpoint_ns ?: DEFAULT_CHECKPOINT_NS, outputs_first_file(outputs));
    if (record_runs(recorder, settings, checkpoints, command.argv ? &command : NULL, &result, err) <
        0)
        return -1;
    AUTO(profile_freep) struct profile *profile = recorder_take(recorder);
    bool cannot_run = command.argv && result.exec_errno;
    if (cannot_run && !profile->runs.len)
        return refuse_command(command.argv[0], result.exec_errno);
    describe(profile, settings, command.argv);
    if (settings->recorder.target.commands && status_of(&result) != EXIT_OK) {
        AUTO_FREE char *status = alloc_printf("%d", status_of(&result));
        profile_set_fact(profile, FACT_FAILED_STATUS, status);
    }
    if (profile->runs.len && result.end == SESSION_TIME_UP)
        profile_set_fact(profile, FACT_TIME_LIMIT,
                         units_duration((double)settings->run.duration_ns).text);
    if (write_results(outputs, stats, profile, &settings->shaping, err) < 0)
        return -1;
    checkpoints_discard(checkpoints);
    return cannot_run ? refuse_command(command.argv[0], result.exec_errno) : status_of(&result);
}

static void free_settings(void *context)
{
    struct settings *settings = context;
    recording_free_options(&settings->recorder);
    output_settings_free(&settings->output);
    shaping_free(&settings->shaping);
}

const struct subcommand record_subcommand = {
    .name = "record",
    .summary = "Profile a command, processes, a cgroup or the whole machine",
    .usage = "[TARGET] [RECORDING] [OUTPUT] [SHAPING] [-- COMMAND...]",
    .examples = "  sudo hotwalk record -- make -j8\n"
                "  sudo hotwalk record -d 10 -p 1234 -o profile.html\n"
                "  sudo hotwalk record -d 30 --unit nginx --mode cpu,wall -o nginx.pb.gz\n",
    .groups =
        (const struct option_group[]){
            { "Target", target_options, FIELD(recorder) },
            { "Recording (at 999 Hz for a command alone, else 99)", own_options, 0 },
            { "", mode_options, FIELD(recorder) },
            { "", timeline_options, FIELD(recorder) },
            { "", count_options, FIELD(recorder) },
            { "", sampling_options, FIELD(recorder) },
            { "Output", output_options, FIELD(output) },
            { "Shaping", shaping_options, FIELD(shaping) },
            { 0 },
        },
    .settings_size = sizeof(struct settings),
    .passes_status = true,
    .run = run,
    .free_settings = free_settings,
};
