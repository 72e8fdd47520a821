/* hotwalk report: reads profiles, merges them, and writes them in any format. */
#include "cli/checkpoints.h"
#include "cli/input.h"
#include "cli/message.h"
#include "cli/output.h"
#include "cli/subcommand.h"
#include "cli/summary.h"
#include "profile/coverage.h"
#include "profile/grouping.h"
#include "profile/measure.h"
#include "profile/merge.h"
#include "profile/selection.h"

struct report_settings {
    struct output_settings output;
    struct shaping shaping;
    struct input_settings input;
};

static const struct option_group groups[] = {
    { "Input", input_options, offsetof(struct report_settings, input) },
    { "Output", output_options, offsetof(struct report_settings, output) },
    { "Shaping", shaping_options, offsetof(struct report_settings, shaping) },
    { 0 },
};

/* A recording that was killed has left no file, or an earlier recording's. */
static struct profile *read_input(const char *path, const struct input_settings *settings,
                                  struct error *err)
{
    AUTO_FREE char *partial = checkpoints_find(path);
    if (partial && access(path, F_OK) < 0) {
        error_format(err,
                     "the recording of %s has not ended, or was killed; read its checkpoints "
                     "with 'hotwalk report %s'",
                     path, partial);
        return NULL;
    }
    if (partial)
        message_print("%s is from before a recording that has not ended, or was killed; read that "
                      "one's checkpoints with 'hotwalk report %s'",
                      path, partial);
    return input_read(path, settings, err);
}

/* In a sum, a fact such as the host would pass for that of every input, so --where is asked first.
 */
static bool is_unwanted(const struct profile *profile, const struct profile *other,
                        const struct shaping *shaping)
{
    return !selection_admits_facts(profile, shaping) ||
           selection_lacks_fact_of(profile, other, shaping);
}

/* Takes over `more`, which `path` names in an error. */
static int add_input(struct profile **sum, struct profile *more, const char *path,
                     const struct shaping *shaping, struct error *err)
{
    AUTO(profile_freep) struct profile *owned = more;
    if (*sum && is_unwanted(more, *sum, shaping))
        return 0;
    if (!*sum || is_unwanted(*sum, more, shaping)) {
        profile_free(*sum);
        *sum = take_pointer(owned);
        return 0;
    }
    return profile_merge(*sum, more, err) < 0 ? error_prefix(err, "cannot merge %.300s", path) : 0;
}

/*
 * Inputs with a sampling rate and those without are summed apart, and joined last. In one sum,
 * counts without a rate would be scaled along with it whenever a higher rate came.
 */
static struct profile *read_inputs(const vec_text *paths, const struct report_settings *settings,
                                   struct error *err)
{
    AUTO(profile_freep) struct profile *like_first = NULL;
    AUTO(profile_freep) struct profile *others = NULL;
    const char *others_path = NULL;
    bool first_has_rate = false;
    vec_for_each(path, paths) {
        struct profile *more = read_input(*path, &settings->input, err);
        if (!more)
            return NULL;
        bool has_rate = measure_period_ns(more) > 0;
        if (!like_first)
            first_has_rate = has_rate;
        if (has_rate != first_has_rate && !others)
            others_path = *path;
        if (add_input(has_rate == first_has_rate ? &like_first : &others, more, *path,
                      &settings->shaping, err) < 0)
            return NULL;
    }
    if (others &&
        add_input(&like_first, take_pointer(others), others_path, &settings->shaping, err) < 0)
        return NULL;
    return take_pointer(like_first);
}

static int run(void *opaque, const struct arguments *arguments, struct error *err)
{
    struct report_settings *settings = opaque;
    AUTO(vec_release) vec_text paths = { 0 };
    if (input_list_paths(arguments, &paths, err) < 0)
        return -1;
    if (!paths.len)
        return error_set(err, "no profile given; name one, as in 'hotwalk report profile.pb.gz', "
                              "or - for standard input");
    settings->output.written_unix_ns = input_written_unix_ns(&paths);
    AUTO(outputs_freep)
    struct outputs *outputs =
        outputs_open(&settings->output, &settings->shaping, OUTPUT_DEFAULT_TABLE, err);
    if (!outputs)
        return -1;
    input_take_range(&settings->input, &paths, &settings->shaping);
    AUTO(profile_freep) struct profile *profile = read_inputs(&paths, settings, err);
    if (!profile ||
        grouping_check_occurrence(&settings->shaping.groups, (const struct profile *[]){ profile },
                                  1, err) < 0 ||
        outputs_write(outputs, profile, err) < 0)
        return -1;
    summary_warn_if_emptied(profile, &settings->shaping);
    summary_warn_if_incomplete(profile, &settings->shaping);
    /* The table states the gaps itself, and most other formats have no place for that. */
    const char *format = settings->output.format;
    AUTO(buffer_free) struct buffer gaps = { 0 };
    if ((settings->output.paths.len || (format && strcmp(format, "top") != 0)) &&
        !settings->shaping.from && !settings->shaping.to && coverage_describe(profile, &gaps))
        message_print("%s", buffer_text(&gaps));
    return EXIT_OK;
}

static void free_settings(void *opaque)
{
    struct report_settings *settings = opaque;
    output_settings_free(&settings->output);
    shaping_free(&settings->shaping);
}

const struct subcommand report_subcommand = {
    .name = "report",
    .summary = "Show, merge or convert profiles, also those of other tools",
    .usage = "FILE... [OPTIONS]",
    .examples = "  hotwalk report profile.pb.gz\n"
                "  hotwalk report profile.pb.gz -o profile.html\n"
                "  hotwalk report a.pb.gz b.pb.gz -f tree --filter parse --lines\n"
                "  hotwalk report profile.pb.gz --from 2s --to 3s -o spike.trace.json\n"
                "  hotwalk report /var/lib/hotwalk --from '15m ago' --to '5m ago'\n",
    .groups = groups,
    .settings_size = sizeof(struct report_settings),
    .run = run,
    .free_settings = free_settings,
};
