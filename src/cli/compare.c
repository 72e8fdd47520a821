/* hotwalk compare: runs two commands in turn until it is clear whether the second is slower. */
#include <sys/param.h>

#include "cli/compare_run_pair.h"
#include "cli/gate.h"
#include "cli/message.h"
#include "cli/recording.h"
#include "cli/stats.h"
#include "cli/subcommand.h"
#include "profile/merge.h"

enum {
    COUNTED_RUNS = 3,
};

struct compare_settings {
    struct gate_settings gate;
    struct recorder_options recorder;
    struct compare_runs_settings runs;
    const char *stats_path;
    bool judges_waiting;
};

#define SETTING(field) offsetof(struct compare_settings, field)
static const struct option stats_options[] = {
    { "stats", 0, "FILE", "write the counts of kept, lost and truncated samples as JSON",
      option_text, SETTING(stats_path) },
    { 0 },
};

static const struct option_group groups[] = {
    { "Gate", gate_options, SETTING(gate) },
    { "Runs", compare_runs_options, SETTING(runs) },
    { "", stats_options, 0 },
    { "Recording", sampling_options, SETTING(recorder) },
    { "", mode_options, SETTING(recorder) },
    { "", timeline_options, SETTING(recorder) },
    { "", count_options, SETTING(recorder) },
    { "Output", gate_output_options, SETTING(gate) },
    { "Shaping", shaping_options, SETTING(gate.shaping) },
    { 0 },
};

static int report_interruption(const struct compare_settings *settings,
                               const struct compare_runs *runs, struct trial *trial,
                               struct outputs *outputs, struct error *err)
{
    if (!trial->diff)
        return error_set(err, "interrupted before both commands had run; nothing was compared");
    if (trial->diff->verdict == VERDICT_PASS) {
        trial->diff->verdict = VERDICT_INCONCLUSIVE;
        trial->diff->obstacle = OBSTACLE_INTERRUPTED;
    }
    if (trial_report(trial, &settings->gate, outputs, err) < 0)
        return -1;
    return error_set(err,
                     "interrupted after %zu of at most %zu runs of each command; the report "
                     "holds those, and --max-runs sets a lower limit",
                     compare_runs_main_series(runs)->pairs, runs->schedule.limit);
}

static bool judges_calls(const struct compare_settings *settings)
{
    const struct mode_list *modes = &settings->recorder.modes;
    const char *metric = settings->gate.shaping.metric;
    return metric ? strcmp(metric, METRIC_CALLS) == 0 : modes->len && modes->items[0] == MODE_CALLS;
}

static int run_both(const struct compare_settings *settings, struct compare_runs *runs,
                    struct outputs *outputs, struct error *err)
{
    bool tells_counts = settings->recorder.counts.len && !judges_calls(settings);
    if (tells_counts)
        recorder_choose_run(runs->recorder, RUN_FOR_TIMES);
    if (compare_runs_warm_up(runs, err) < 0 ||
        (tells_counts && compare_run_counted_pair(runs, err) < 0))
        return -1;
    const struct series *judged = compare_runs_main_series(runs);
    for (bool has_open_checks = settings->judges_waiting;;) {
        int is_last = compare_runs_to_next_look(runs, has_open_checks, err);
        const struct session_options *run = &settings->runs.run;
        AUTO(trial_free)
        struct trial trial = {
            .titles = { runs->commands[SIDE_BASE], runs->commands[SIDE_NEW] },
            .timed_profiles = settings->judges_waiting ? runs->alone.sums : NULL,
            .counted_profiles = runs->counted[SIDE_NEW] ? runs->counted : NULL,
            .runs_are_cut = run->delay_ns || run->duration_ns || run->paused,
            .checks.surveyed_waiting = compare_runs_surveyed_waiting(runs),
        };
        if (is_last < 0 ||
            (judged->pairs && trial_judge(&trial, &settings->gate, judged->sums, true,
                                          schedule_alpha(&runs->schedule, is_last), err) < 0))
            return -1;
        if (runs->is_interrupted || !judged->pairs)
            return report_interruption(settings, runs, &trial, outputs, err);
        if (is_last || schedule_stops(trial.diff))
            return trial_report(&trial, &settings->gate, outputs, err);
        has_open_checks = settings->judges_waiting && trial.diff->has_open_checks;
        if (!isatty(STDERR_FILENO))
            message_print("still open after %zu runs of each command; going on to %zu",
                          judged->pairs, schedule_next_look(&runs->schedule, judged->pairs));
    }
}

static int plan_recording(struct compare_settings *settings, struct error *err)
{
    const struct shaping *shaping = &settings->gate.shaping;
    if (shaping->from || shaping->to)
        return error_set(err, "--from and --to cannot cut each of many runs; use --delay and -d");
    struct recorder_options *options = &settings->recorder;
    options->target.commands = options->counts_apart = true;
    if (judges_calls(settings)) {
        if (!options->counts.len)
            return error_set(err, "there are no calls to compare; add --count RE");
        options->modes = (struct mode_list){ { MODE_CALLS }, 1 };
    }
    if (!options->ring_bytes)
        options->ring_bytes = compare_runs_default_ring_bytes(&settings->runs);
    options->symbols.inlines = !shaping->no_inline;
    options->symbols.lines = options->symbols.inlines || shaping->lines || shaping->frame_format ||
                             settings->gate.output.source;
    return recording_finish_options(options, compare_runs_default_hz(&settings->runs), err);
}

static void add_mode(struct mode_list *modes, enum mode_id mode)
{
    if (!mode_list_has(modes, mode))
        modes->items[modes->len++] = mode;
}

/* Adds the modes that the verdict needs to those that were asked for. */
static int start_runs(struct compare_settings *settings, struct compare_runs *runs,
                      struct error *err)
{
    struct recorder_options *options = &settings->recorder;
    const char *metric = settings->gate.shaping.metric;
    bool together = settings->runs.together;
    if (together && (options->modes.len > 1 || !mode_list_has(&options->modes, MODE_CPU) ||
                     (metric && strcmp(metric, "cpu") != 0)))
        return error_set(err, "--together sharpens only the comparison of CPU time; leave out "
                              "either it, or --mode and --metric");
    settings->judges_waiting = !options->modes.len && !metric;
    runs->waiting = (struct waiting_options){ .keeps_times = options->timeline,
                                              .keeps_all_threads = gate_narrows(&settings->gate) };
    if (!options->modes.len)
        options->modes = (struct mode_list){ { MODE_CPU }, 1 };
    if (settings->gate.fail_memory_above.is_given && (!together || settings->judges_waiting))
        add_mode(&options->modes, MODE_MEMORY);
    options->modes.is_brief = settings->judges_waiting && !gate_needs_details(&settings->gate);
    recording_add_counts(options);
    /* More runs would make exact counts no surer. A few show whether they vary. */
    if (judges_calls(settings) && !runs->schedule.is_fixed)
        runs->schedule =
            (struct schedule){ .limit = MIN(runs->schedule.limit, COUNTED_RUNS), .is_fixed = true };
    const struct recorder_options without_waiting = *options;
    if (settings->judges_waiting)
        add_mode(&options->modes, MODE_WALL);
    options->timeline |= mode_list_has(&options->modes, MODE_WALL);
    int result = compare_runs_start(runs, options, err);
    if (result == 0 || !settings->judges_waiting)
        return result;
    /* Where the kernel refuses wall mode, the length of the runs is still judged. */
    *options = without_waiting;
    return compare_runs_start(runs, options, err);
}

static int write_stats(const struct compare_runs *runs, struct outfile *file, struct error *err)
{
    AUTO(profile_freep) struct profile *both = profile_new();
    for_each_side(side)
        if (profile_merge(both, compare_runs_main_series(runs)->sums[side], err) < 0)
            return -1;
    return stats_write(file, both, err);
}

static int run_compare(void *opaque, const struct arguments *arguments, struct error *err)
{
    struct compare_settings *settings = opaque;
    AUTO(compare_runs_free) struct compare_runs runs = { 0 };
    if (compare_runs_plan(&runs, &settings->runs, arguments, err) < 0 ||
        plan_recording(settings, err) < 0)
        return -1;
    AUTO(outputs_freep) struct outputs *outputs = gate_open_outputs(&settings->gate, err);
    if (!outputs)
        return -1;
    AUTO(outfile_freep) struct outfile *stats = NULL;
    if (settings->stats_path &&
        !(stats = stats_open(settings->stats_path, &settings->gate.output, outputs, err)))
        return -1;

    if (start_runs(settings, &runs, err) < 0)
        return -1;
    int status = run_both(settings, &runs, outputs, err);
    return status >= 0 && stats && write_stats(&runs, stats, err) < 0 ? -1 : status;
}

static void free_settings(void *opaque)
{
    struct compare_settings *settings = opaque;
    gate_settings_free(&settings->gate);
    recording_free_options(&settings->recorder);
}

const struct subcommand compare_subcommand = {
    .name = "compare",
    .summary = "Run two commands in turn, and name what got slower",
    .usage = "[OPTIONS] 'BASE COMMAND' 'NEW COMMAND'",
    .examples = "  sudo hotwalk compare './old input.txt' './new input.txt'\n"
                "  sudo hotwalk compare --together --fail-above 1% base/bench new/bench\n"
                "  sudo hotwalk compare --mode memory --metric peak ./old ./new\n",
    .groups = groups,
    .settings_size = sizeof(struct compare_settings),
    .run = run_compare,
    .free_settings = free_settings,
};
