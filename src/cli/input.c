/* Finds the profiles that a command line names, and reads them. */
#include "cli/input.h"

#include <sys/stat.h>

#include "base/clock.h"
#include "base/number.h"
#include "formats/read.h"
#include "formats/windows.h"
#include "profile/measure.h"
#include "runtime/runtimes.h"
#include "symbols/late_names.h"

static int parse_rate(void *field, const char *value, struct error *err)
{
    uint64_t hz;
    if (number_parse_whole(value, 1, NS_PER_SECOND, &hz, err) < 0)
        return -1;
    *(int64_t *)field = value_round((long double)NS_PER_SECOND / hz);
    return 0;
}

const struct option input_options[] = {
    { "frequency", 'F', "HZ", "the sampling rate of inputs that lack one, such as folded text",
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

static struct profile *read_file(const char *path, struct error *err)
{
    struct read_context context = { .may_run_perf = true };
    AUTO(profile_freep) struct profile *profile = profile_read_with(path, &context, err);
    if (!profile || !context.has_bare_addresses)
        return take_pointer(profile);
    const struct symbol_options options = { .inlines = true, .lines = true };
    struct symbolizer *symbolizer = symbolizer_new(&options, runtimes_for_symbolizer(), err);
    if (!symbolizer)
        return NULL;
    AUTO(local_files_free) struct local_files files = { 0 };
    late_names_add(&profile, NAME_BARE_ADDRESSES, &files, symbolizer);
    symbolizer_free(symbolizer);
    return take_pointer(profile);
}

struct profile *input_read(const char *path, const struct input_settings *settings,
                           struct error *err)
{
    struct profile *profile = windows_names_folder(path)
                                  ? windows_read(path, settings->from, settings->to, err)
                                  : read_file(path, err);
    if (profile && measure_period_ns(profile) == 0)
        profile->period_ns = settings->period_ns;
    return profile;
}

int64_t input_written_unix_ns(const vec_text *paths)
{
    int64_t oldest_ns = 0;
    vec_for_each(path, paths) {
        struct stat status;
        if (strcmp(*path, "-") == 0 || stat(*path, &status) < 0 || !S_ISREG(status.st_mode))
            continue;
        int64_t written_ns = value_round((long double)status.st_mtim.tv_sec * NS_PER_SECOND +
                                         status.st_mtim.tv_nsec);
        if (!oldest_ns || written_ns < oldest_ns)
            oldest_ns = written_ns;
    }
    return oldest_ns;
}
