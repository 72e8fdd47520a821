/* hotwalk annotate: shows a function's source or instructions, with the cost of each. */
#include "annotate/annotation.h"
#include "base/identity.h"
#include "base/outfile.h"
#include "cli/input.h"
#include "cli/subcommand.h"
#include "profile/copier.h"
#include "runtime/runtimes.h"
#include "symbols/late_names.h"

struct annotate_settings {
    bool instructions;
    vec_text source_dirs;
    struct symbol_options symbols;
    struct shaping shaping;
};

#define SETTING(field) offsetof(struct annotate_settings, field)
static const struct option options[] = {
    { "instructions", 0, NULL, "show its machine code, below the source lines", option_flag,
      SETTING(instructions) },
    { "source-dir", 0, "DIR", "also look for sources and programs here, even newer ones",
      option_texts, SETTING(source_dirs) },
    { "debug-dir", 0, "DIR", "where else to look for debug files", option_texts,
      SETTING(symbols.debug_dirs) },
    { 0 },
};

static const struct option sample_options[] = {
    { "metric", 0, "NAME", "the value to show, such as cpu, wall or allocated", option_text,
      SETTING(shaping.metric) },
    { "filter", 0, "RE", "keep the stacks whose folded line matches", option_texts,
      SETTING(shaping.filters) },
    { "exclude", 0, "RE", "drop the stacks whose folded line matches", option_texts,
      SETTING(shaping.excludes) },
    { "where", 0, "KEY=VALUE", "keep the samples with that label, such as pid=12", option_texts,
      SETTING(shaping.wheres) },
    { "from", 0, "TIME", "start at 2.5s, '10m ago', 14:05 or an RFC 3339 time", option_text,
      SETTING(shaping.from) },
    { "to", 0, "TIME", "end at such a time", option_text, SETTING(shaping.to) },
    { 0 },
};

static const struct option_group groups[] = {
    { "Listing", options },
    { "Samples", sample_options },
    { 0 },
};

/* Folded text from py-spy or from --lines has a name for each line, and those are one function. */
static struct profile *without_lines_in_names(const struct profile *from)
{
    AUTO(copier_free) struct copier copier = copier_start(from);
    for (uint32_t id = 0; id < interner_count(&from->frames); id++) {
        struct frame frame = copier_translate_frame(&copier, id);
        if (!frame.start_line)
            frame.flags &= ~(uint32_t)FRAME_LINED;
        *copier_slot(&copier.frames, id) = 1 + profile_add_frame(copier.to, &frame);
    }
    for (uint32_t id = 0; id < profile_sample_count(from); id++)
        profile_add_sample(copier.to, copier_sample(&copier, id), profile_values(from, id));
    return copier.to;
}

/* 1 if it was written, and 0 if those frames have no such function. */
static int add_function(const struct profile *profile, const struct annotate_settings *settings,
                        const char *typed, struct annotation annotation, struct error *err)
{
    AUTO(profile_freep) struct profile *shaped = profile_shape(profile, &settings->shaping, err);
    if (!shaped)
        return -1;
    AUTO(profile_freep) struct profile *joined = without_lines_in_names(shaped);
    AUTO(display_freep) struct display *display = display_new(joined, &settings->shaping);
    annotation.display = display;
    int found = annotation_find_name(display, typed, &annotation.name, err);
    if (found <= 0)
        return found;
    int result = settings->instructions ? annotation_add_instructions(&annotation, err)
                                        : annotation_add_source(&annotation, err);
    return result < 0 ? -1 : 1;
}

static int annotate(struct profile **profile, struct annotate_settings *settings, const char *typed,
                    struct annotation annotation, struct error *err)
{
    AUTO(identity_leave) struct identity_scope scope = { 0 };
    if (identity_enter(identity_of_invoker(), &scope) < 0)
        return error_from_errno(err, "cannot take the rights of the user who called sudo");
    late_names_add(profile, ADD_MISSING_LINES, &annotation.sources->files, annotation.symbolizer);
    int result = add_function(*profile, settings, typed, annotation, err);
    if (result)
        return result;
    /* It may be one of an interpreter's own, which a runtime's frames hide. */
    struct error second = { 0 };
    settings->shaping.frames = FRAMES_NATIVE;
    result = add_function(*profile, settings, typed, annotation, &second);
    if (result < 0)
        *err = second;
    return result > 0 ? 0 : -1;
}

static int print(const struct buffer *text, struct error *err)
{
    AUTO(outfile_freep) struct outfile *file = outfile_open("-", err);
    if (!file)
        return -1;
    return outfile_commit(file, text->items, text->len, err) < 0 && err->errno_value != EPIPE
               ? -1
               : EXIT_OK;
}

static int run(void *opaque, const struct arguments *arguments, struct error *err)
{
    struct annotate_settings *settings = opaque;
    AUTO(vec_release) vec_text words = { 0 };
    if (input_list_paths(arguments, &words, err) < 0 || shaping_check(&settings->shaping, err) < 0)
        return -1;
    if (words.len != 2 || !*words.items[1])
        return error_set(err, "annotate takes a profile and a function; name both, as in 'hotwalk "
                              "annotate profile.pb.gz parse'");
    const char *typed = words.items[--words.len];
    AUTO(source_finder_free) struct source_finder sources = { 0 };
    vec_for_each(dir, &settings->source_dirs)
        if (local_files_add_dir(&sources.files, *dir, err) < 0)
            return error_prefix(err, "--source-dir");

    struct input_settings input = { 0 };
    input_take_range(&input, &words, &settings->shaping);
    AUTO(profile_freep) struct profile *profile = input_read(words.items[0], &input, err);
    if (!profile)
        return -1;
    sources.recorded_unix_ns = profile->start_unix_ns ?: input_written_unix_ns(&words);
    settings->symbols.inlines = settings->symbols.lines = true;
    AUTO(buffer_free) struct buffer text = { 0 };
    struct annotation annotation = {
        .sources = &sources,
        .symbolizer = symbolizer_new(&settings->symbols, runtimes_for_symbolizer(), err),
        .out = &text,
    };
    int result = annotation.symbolizer ? annotate(&profile, settings, typed, annotation, err) : -1;
    symbolizer_free(annotation.symbolizer);
    return result < 0 ? -1 : print(&text, err);
}

static void free_settings(void *opaque)
{
    struct annotate_settings *settings = opaque;
    vec_free(&settings->source_dirs);
    vec_free(&settings->symbols.debug_dirs);
    shaping_free(&settings->shaping);
}

const struct subcommand annotate_subcommand = {
    .name = "annotate",
    .summary = "Show the cost of each line or instruction of a function",
    .usage = "FILE FUNCTION [OPTIONS]",
    .examples = "  hotwalk annotate profile.pb.gz parse\n"
                "  hotwalk annotate profile.pb.gz Cart.total --metric wall\n"
                "  hotwalk annotate perf.data deflate_slow --instructions\n",
    .groups = groups,
    .settings_size = sizeof(struct annotate_settings),
    .run = run,
    .free_settings = free_settings,
};
