/* Finds the profiles that a command line names, and reads them. */
#include "cli/input.h"

#include "base/clock.h"
#include "base/number.h"
#include "formats/read.h"
#include "formats/windows.h"
#include "profile/measure.h"

static int parse_rate(void *field, const char *value, struct error *err)
{
    uint64_t hz;
    if (number_parse_whole(value, 1, NS_PER_SECOND, &hz, err) < 0)
        return -1;
    *(int64_t *)field = value_round((long double)NS_PER_SECOND / hz);
    return 0;
}

const struct option input_options[] = {
    { "frequency", 'F', "HZ", "the rate of counts that have none, such as folded text's",
      parse_rate, offsetof(struct input_settings, period_ns) },
    { 0 },
};

int input_list_paths(const struct arguments *arguments, vec_text *paths, struct error *err)
{
    vec_append(paths, arguments->operands.items, arguments->operands.len);
    for (char **word = arguments->after_dashes; word && *word; word++)
        vec_push(paths, *word);
    size_t standard_inputs = 0;
    vec_for_each(path, paths)
        standard_inputs += strcmp(*path, "-") == 0;
    return standard_inputs > 1 ? error_set(err, "standard input can be read once; give - only once")
                               : 0;
}

void input_take_range(struct input_settings *settings, const vec_text *paths,
                      struct shaping *shaping)
{
    vec_for_each(path, paths)
        if (!windows_names_folder(*path))
            return;
    settings->from = take_pointer(shaping->from);
    settings->to = take_pointer(shaping->to);
}

struct profile *input_read(const char *path, const struct input_settings *settings,
                           struct error *err)
{
    struct profile *profile = windows_names_folder(path)
                                  ? windows_read(path, settings->from, settings->to, err)
                                  : profile_read_path(path, err);
    if (profile && measure_period_ns(profile) == 0)
        profile->period_ns = settings->period_ns;
    return profile;
}
