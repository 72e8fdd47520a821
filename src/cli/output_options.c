/* The rows of the OUTPUT and SHAPING options, and the parsers of their values. */
#include "cli/output_options.h"

#include "base/number.h"
#include "profile/shape.h"

static bool has_chosen_frames;

bool shaping_options_chose_frames(void)
{
    return has_chosen_frames;
}

static int parse_frames(void *field, const char *value, struct error *err)
{
    has_chosen_frames = true;
    return frame_choice_parse(value, field, err);
}

static void describe_frames(struct buffer *help)
{
    buffer_add_text(help, "show ");
    frame_choice_list(help);
    buffer_add_text(help, " frames");
}

static int parse_threshold(void *field, const char *value, struct error *err)
{
    if (number_parse_duration(value, field, err) < 0)
        return -1;
    /* Every call lasts this long, and it still tells that a timeline was asked for. */
    if (*(int64_t *)field == 0)
        *(int64_t *)field = 1;
    return 0;
}

#define OUTPUT(field) offsetof(struct output_settings, field)
const struct option output_options[] = {
    { "output", 'o', "FILE", "write this file, in the format of its name; - is standard output",
      option_texts, OUTPUT(paths) },
    { "format", 'f', "FORMAT",
      "folded, pprof, top, tree, html, svg, cpuprofile, speedscope, trace, callgrind, blackfire or "
      "vprof",
      option_text, OUTPUT(format) },
    { "source", 0, NULL, "put the source of hot functions into the page", option_flag,
      OUTPUT(source) },
    { "source-dir", 0, "DIR", "also look for sources here, even private or newer ones",
      option_texts, OUTPUT(source_dirs) },
    { 0 },
};

#define SHAPING(field) offsetof(struct shaping, field)
const struct option shaping_options[] = {
    { "filter", 0, "RE", "keep the stacks whose folded line matches", option_texts,
      SHAPING(filters) },
    { "exclude", 0, "RE", "drop the stacks whose folded line matches", option_texts,
      SHAPING(excludes) },
    { "where", 0, "KEY=VALUE", "keep the samples with that label, such as pid=12", option_texts,
      SHAPING(wheres) },
    { "from", 0, "TIME", "start at 2.5s, '10m ago', 14:05 or an RFC 3339 time", option_text,
      SHAPING(from) },
    { "to", 0, "TIME", "end at such a time", option_text, SHAPING(to) },
    { "threshold", 0, "DURATION", "in a timeline, keep the calls that last this long",
      parse_threshold, SHAPING(threshold_ns) },
    { "select", 0, "RE", "in a timeline, always keep the functions that match", option_texts,
      SHAPING(selects) },
    { "group-by", 0, "KEY", "split the profile by that label, such as span, and total each value",
      option_texts, SHAPING(groups) },
    { "by-thread", 0, NULL, "add the thread's name below the process", option_flag,
      SHAPING(by_thread) },
    { "show-ids", 0, NULL, "add ids to processes and threads", option_flag, SHAPING(show_ids) },
    { "lines", 0, NULL, "add file:line to frames", option_flag, SHAPING(lines) },
    { "no-inline", 0, NULL, "leave inlined frames out", option_flag, SHAPING(no_inline) },
    { "frames", 0, "KIND", NULL, parse_frames, SHAPING(frames), describe_frames },
    { "collapse-recursion", 0, NULL, "one frame for a run of the same function", option_flag,
      SHAPING(collapse_recursion) },
    { "frame-format", 0, "TEMPLATE",
      "format frames with {function} {module} {file} {path} {line} {thread}", option_text,
      SHAPING(frame_format) },
    { "metric", 0, "NAME", "the value to show, such as cpu, wall, await, blocking, peak or sent",
      option_text, SHAPING(metric) },
    { 0 },
};

void output_settings_free(struct output_settings *settings)
{
    vec_free(&settings->paths);
    vec_free(&settings->source_dirs);
}
