/* hotwalk diff: compares two stored profiles. */
#include "analysis/waiting.h"
#include "cli/gate.h"
#include "cli/input.h"
#include "cli/subcommand.h"
#include "profile/architecture.h"

struct diff_settings {
    struct gate_settings gate;
    struct input_settings input;
};

#define SETTING(field) offsetof(struct diff_settings, field)
static const struct option_group groups[] = {
    { "Gate", gate_options, SETTING(gate) },
    { "Input", input_options, SETTING(input) },
    { "Output", gate_output_options, SETTING(gate) },
    { "Shaping", shaping_options, SETTING(gate.shaping) },
    { 0 },
};

/* A run that fails has usually done less, so a gate must not take it for a faster one. */
static struct profile *read_side(const char *path, const struct diff_settings *settings,
                                 struct error *err)
{
    AUTO(profile_freep) struct profile *profile = input_read(path, &settings->input, err);
    const char *status = profile ? profile_fact(profile, FACT_FAILED_STATUS) : NULL;
    if (status && gate_is_set(&settings->gate)) {
        error_format(err,
                     "%.300s holds a run that failed with status %.40s; record a command that "
                     "succeeds, or leave out --fail-above",
                     path, status);
        return NULL;
    }
    if (status)
        profile_add_notice(profile, "a recorded run failed, so it may have done less work");
    if (profile)
        waiting_drop_waits_for_children(profile);
    return take_pointer(profile);
}

static void note_architectures(const struct profile *base, struct profile *new)
{
    const char *before = profile_architecture(base), *after = profile_architecture(new);
    if (!before || !after || strcmp(before, after) == 0)
        return;
    AUTO(buffer_free) struct buffer text = { 0 };
    buffer_printf(
        &text,
        "the base was recorded on %.40s and the new profile on %.40s, so costs and native "
        "functions differ even for the same source; record both on one architecture",
        before, after);
    profile_add_notice(new, buffer_text(&text));
}

static int run_diff(void *opaque, const struct arguments *arguments, struct error *err)
{
    struct diff_settings *settings = opaque;
    AUTO(vec_release) vec_text paths = { 0 };
    if (input_list_paths(arguments, &paths, err) < 0)
        return -1;
    if (paths.len > SIDE_COUNT)
        return error_set(err,
                         "unexpected argument '%.300s'; diff takes two profiles, and 'hotwalk "
                         "report FILE... -o SUM.pb.gz' joins several into one",
                         paths.items[SIDE_COUNT]);
    if (paths.len < SIDE_COUNT)
        return error_set(err, "diff needs two profiles; write 'hotwalk diff BASE NEW'");

    settings->gate.output.written_unix_ns = input_written_unix_ns(&paths);
    AUTO(outputs_freep) struct outputs *outputs = gate_open_outputs(&settings->gate, err);
    input_take_range(&settings->input, &paths, &settings->gate.shaping);
    AUTO(profile_freep)
    struct profile *base = outputs ? read_side(paths.items[SIDE_BASE], settings, err) : NULL;
    AUTO(profile_freep)
    struct profile *new = base ? read_side(paths.items[SIDE_NEW], settings, err) : NULL;
    if (!new)
        return -1;
    note_architectures(base, new);
    AUTO(trial_free) struct trial trial = { { paths.items[SIDE_BASE], paths.items[SIDE_NEW] } };
    if (trial_judge(&trial, &settings->gate, (struct profile *[]){ base, new }, false,
                    DIFF_FALSE_ALARM_RATE, err) < 0)
        return -1;
    return trial_report(&trial, &settings->gate, outputs, err);
}

static void free_settings(void *settings)
{
    gate_settings_free(&((struct diff_settings *)settings)->gate);
}

const struct subcommand diff_subcommand = {
    .name = "diff",
    .summary = "Compare two stored profiles, and name what got slower",
    .usage = "BASE NEW [GATE] [OUTPUT] [SHAPING]",
    .examples = "  sudo hotwalk record --repeat 5 -o new.pb.gz -- ./bench\n"
                "  hotwalk diff base.pb.gz new.pb.gz --fail-above 2% -o summary.md\n"
                "  hotwalk diff before.folded after.folded -o diff.html\n"
                "  hotwalk diff /var/lib/hotwalk@13:50..14:00 /var/lib/hotwalk@14:05..14:15\n"
                "  # For a gate, prefer hotwalk compare: diff misses many more slowdowns, and\n"
                "  # raises more false alarms. docs/ci.md has the measured rates.\n",
    .groups = groups,
    .settings_size = sizeof(struct diff_settings),
    .run = run_diff,
    .free_settings = free_settings,
};
