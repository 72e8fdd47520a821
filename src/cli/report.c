/* hotwalk report: reads profiles, merges them, and writes them in any format. */
#include "base/clock.h"
#include "base/number.h"
#include "cli/output.h"
#include "cli/subcommand.h"
#include "formats/read.h"
#include "profile/measure.h"
#include "profile/merge.h"
#include "profile/selection.h"

struct report_settings {
    struct output_settings output;
    struct shaping shaping;
    int64_t period_ns;
};

static int parse_rate(void *field, const char *value, struct error *err)
{
    uint64_t hz;
    if (number_parse_whole(value, 1, NS_PER_SECOND, &hz, err) < 0)
        return -1;
    *(int64_t *)field = value_round((long double)NS_PER_SECOND / hz);
    return 0;
}

static const struct option input_options[] = {
    { "frequency", 'F', "HZ", "the rate of counts that have none, such as folded text's",
      parse_rate, offsetof(struct report_settings, period_ns) },
    { 0 },
};

static const struct option_group groups[] = {
    { "Input", input_options, 0 },
    { "Output", output_options, offsetof(struct report_settings, output) },
    { "Shaping", shaping_options, offsetof(struct report_settings, shaping) },
    { 0 },
};

static int list_inputs(const struct arguments *arguments, vec_text *paths, struct error *err)
{
    vec_append(paths, arguments->operands.items, arguments->operands.len);
    for (char **word = arguments->after_dashes; word && *word; word++)
        vec_push(paths, *word);
    if (!paths->len)
        return error_set(err, "no profile given; name one, as in 'hotwalk report profile.pb.gz', "
                              "or - for standard input");
    size_t standard_inputs = 0;
    vec_for_each(path, paths)
        standard_inputs += strcmp(*path, "-") == 0;
    return standard_inputs > 1 ? error_set(err, "standard input can be read once; give - only once")
                               : 0;
}

static struct profile *read_input(const char *path, const struct report_settings *settings,
                                  struct error *err)
{
    struct profile *profile = profile_read_path(path, err);
    if (profile && measure_period_ns(profile) == 0)
        profile->period_ns = settings->period_ns;
    return profile;
}

static struct profile *read_inputs(const vec_text *paths, const struct report_settings *settings,
                                   struct error *err)
{
    AUTO(profile_freep) struct profile *sum = NULL;
    vec_for_each(path, paths) {
        AUTO(profile_freep) struct profile *more = read_input(*path, settings, err);
        if (!more)
            return NULL;
        /* Once merged, nothing would tell which samples a --label belonged to. */
        if (sum && !selection_admits_facts(more, &settings->shaping))
            continue;
        if (!sum || !selection_admits_facts(sum, &settings->shaping)) {
            profile_free(sum);
            sum = take_pointer(more);
        } else if (profile_merge(sum, more, err) < 0) {
            error_format_prefix(err, "cannot merge %.300s", *path);
            return NULL;
        }
    }
    return take_pointer(sum);
}

static int run(void *opaque, const struct arguments *arguments, struct error *err)
{
    const struct report_settings *settings = opaque;
    AUTO(vec_release) vec_text paths = { 0 };
    if (list_inputs(arguments, &paths, err) < 0)
        return -1;
    AUTO(outputs_freep)
    struct outputs *outputs =
        outputs_open(&settings->output, &settings->shaping, OUTPUT_DEFAULT_TABLE, err);
    if (!outputs)
        return -1;
    AUTO(profile_freep) struct profile *profile = read_inputs(&paths, settings, err);
    if (!profile || outputs_write(outputs, profile, err) < 0)
        return -1;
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
                "  hotwalk report profile.pb.gz --from 2s --to 3s -o spike.trace.json\n",
    .groups = groups,
    .settings_size = sizeof(struct report_settings),
    .run = run,
    .free_settings = free_settings,
};
