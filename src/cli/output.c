/* Turns -o and -f into open files with formats, and writes a profile to each. */
#include "cli/output.h"

#include <sys/ioctl.h>
#include <sys/stat.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/hash.h"
#include "base/outfile.h"
#include "base/text.h"
#include "cli/message.h"
#include "view/output_formats.h"
#include "view/tables.h"

struct output {
    const char *path;
    const struct format *format;
    struct outfile *file;
    size_t written_size;
    bool is_written;
};

struct outputs {
    VEC(struct output) all;
    const struct shaping *shaping;
    const struct format_list *formats;
    bool is_recording; /* then the profile exists nowhere else */
    bool with_source;
    struct source_finder sources;
};

size_t terminal_columns(int fd)
{
    struct winsize window;
    return ioctl(fd, TIOCGWINSZ, &window) == 0 ? window.ws_col : 0;
}

static int screen_write(struct display *display, struct buffer *out, struct error *err)
{
    top_add_screen(display, terminal_columns(STDOUT_FILENO), out);
    return 0;
}

static const struct format screen_format = { .name = "top",
                                             .write = screen_write,
                                             .only_sums = true };

static int add_output(struct outputs *outputs, const char *path, const struct format *format,
                      struct error *err)
{
    struct outfile *file = format ? outfile_open(path, err) : NULL;
    if (!file)
        return -1;
    vec_push(&outputs->all, { path, format, file });
    if (format->is_binary && outfile_is_terminal(file))
        return error_set(err, "%s is binary and would garble the terminal; add -o FILE, or a pipe",
                         format->name);
    vec_for_each(other, &outputs->all)
        if (other->file != file && outfile_collides(other->file, file))
            return error_set(err, "-o %s and -o %s are the same file; give each output its own",
                             other->path, path);
    return 0;
}

static bool names_a_stream(const char *path)
{
    return strcmp(path, "-") == 0 || text_starts_with(path, "/proc/self/fd/") ||
           text_starts_with(path, "/dev/fd/") ||
           (text_starts_with(path, "/dev/") && text_basename(path) == path + strlen("/dev/"));
}

/* With one file, -f decides. With several, it is for those whose names do not. */
static int add_named_outputs(struct outputs *outputs, const vec_text *paths,
                             const struct format *given, struct error *err)
{
    bool is_given_used = false;
    vec_for_each(path, paths) {
        const struct format *format = format_list_for_path(outputs->formats, *path, err);
        if (given && (!format || paths->len == 1))
            format = given;
        else if (!format && names_a_stream(*path))
            format = outputs->formats->items;
        is_given_used |= format == given;
        if (add_output(outputs, *path, format, err) < 0)
            return -1;
    }
    if (given && !is_given_used)
        return error_set(err,
                         "-f %s fits none of the files, whose names give their formats; add "
                         "-o - for standard output",
                         given->name);
    return 0;
}

static int add_outputs(struct outputs *outputs, const struct output_settings *settings,
                       enum output_default fallback, struct error *err)
{
    const struct format *given =
        settings->format ? format_list_find(outputs->formats, settings->format, err) : NULL;
    if (settings->format && !given)
        return -1;
    if (settings->paths.len)
        return add_named_outputs(outputs, &settings->paths, given, err);
    if (given)
        return add_output(outputs, "-", given, err);
    if (outputs->formats != &profile_formats)
        return add_output(outputs, "-", outputs->formats->items, err);
    if (fallback == OUTPUT_DEFAULT_TABLE)
        return add_output(outputs, "-",
                          isatty(STDOUT_FILENO) ? &screen_format : format_named("top", err), err);
    if (add_output(outputs, "profile.pb.gz", format_named("pprof", err), err) < 0)
        return -1;
    outfile_keep_earlier(outputs->all.items[0].file, "profile.old.pb.gz");
    return 0;
}

static bool is_page(const struct output *output)
{
    return strcmp(output->format->name, "html") == 0;
}

static int prepare_source(struct outputs *outputs, const struct output_settings *settings,
                          struct error *err)
{
    bool has_page = false;
    vec_for_each(output, &outputs->all)
        has_page |= is_page(output);
    if (settings->source_dirs.len && !settings->source)
        return error_set(err, "--source-dir says where --source looks; add --source");
    if (settings->source && !has_page)
        return error_set(err, "--source is for the page; add -o FILE.html, or use 'hotwalk "
                              "annotate' in a terminal");
    outputs->with_source = settings->source;
    outputs->sources.is_for_others = true;
    outputs->sources.recorded_unix_ns = settings->written_unix_ns;
    vec_for_each(dir, &settings->source_dirs)
        if (local_files_add_dir(&outputs->sources.files, *dir, err) < 0)
            return error_prefix(err, "--source-dir");
    return 0;
}

static struct outputs *open_outputs(const struct output_settings *settings,
                                    const struct shaping *shaping,
                                    const struct format_list *formats, enum output_default fallback,
                                    struct error *err)
{
    AUTO(outputs_freep) struct outputs *outputs = alloc_one(struct outputs);
    outputs->shaping = shaping;
    outputs->formats = formats;
    outputs->is_recording = fallback == OUTPUT_DEFAULT_FILE;
    if (shaping_check(shaping, err) < 0 || add_outputs(outputs, settings, fallback, err) < 0 ||
        prepare_source(outputs, settings, err) < 0)
        return NULL;
    return take_pointer(outputs);
}

struct outputs *outputs_open(const struct output_settings *settings, const struct shaping *shaping,
                             enum output_default fallback, struct error *err)
{
    return open_outputs(settings, shaping, &profile_formats, fallback, err);
}

struct outputs *outputs_open_among(const struct output_settings *settings,
                                   const struct shaping *shaping, const struct format_list *formats,
                                   struct error *err)
{
    return open_outputs(settings, shaping, formats, OUTPUT_DEFAULT_TABLE, err);
}

void outputs_free(struct outputs *outputs)
{
    if (!outputs)
        return;
    vec_for_each(output, &outputs->all)
        outfile_free(output->file);
    vec_free(&outputs->all);
    source_finder_free(&outputs->sources);
    free(outputs);
}

bool outputs_use_stdout(const struct outputs *outputs)
{
    vec_for_each(output, &outputs->all)
        if (outfile_is_stdout(output->file))
            return true;
    return false;
}

const char *outputs_first_file(const struct outputs *outputs)
{
    vec_for_each(output, &outputs->all)
        if (!outfile_is_stream(output->file))
            return output->path;
    return NULL;
}

bool outputs_need_timeline(const struct outputs *outputs)
{
    const struct shaping *shaping = outputs->shaping;
    vec_for_each(output, &outputs->all)
        if (output->format->needs_timeline)
            return true;
    return shaping->from || shaping->to || shaping->threshold_ns || shaping->selects.len;
}

static int add_source(struct outputs *outputs, struct page_profiles profiles, struct buffer *page,
                      struct error *err)
{
    struct source_finder *sources = &outputs->sources;
    sources->recorded_unix_ns = page_profiles_start_unix_ns(profiles) ?: sources->recorded_unix_ns;
    struct page_source_outcome outcome = { 0 };
    if (page_source_add(page, profiles, outputs->shaping, sources, &outcome, err) < 0)
        return -1;
    if (outcome.left_out)
        message_print(
            "the page has the source of %zu of %zu hot functions. The hottest without: %s",
            outcome.shown, outcome.shown + outcome.left_out, outcome.first_refusal.message);
    else if (!outcome.shown)
        message_print("the page has no source, as no hot function has lines; build with -g");
    return 0;
}

static int write_output(struct outputs *outputs, struct output *output, output_renderer *render,
                        const void *subject, struct page_profiles profiles, struct error *err)
{
    AUTO(buffer_free) struct buffer bytes = { 0 };
    if (render(output->format, subject, outputs->shaping, &bytes, err) < 0 ||
        (outputs->with_source && is_page(output) && add_source(outputs, profiles, &bytes, err) < 0))
        return -1;
    /* A reader that leaves early, as head does, has had all that it wanted. */
    if (outfile_commit(output->file, bytes.items, bytes.len, err) < 0 && err->errno_value != EPIPE)
        return -1;
    output->written_size = bytes.len;
    output->is_written = true;
    return 0;
}

/* A recording cannot be made again, so one that reached none of its outputs is put aside. */
static void rescue(const struct profile *profile, struct error *err)
{
    const char *folder = getenv("TMPDIR");
    AUTO_FREE char *path =
        alloc_printf("%s/hotwalk-%08x.pb.gz", folder && *folder ? folder : "/tmp",
                     (unsigned)hash_u64((uint64_t)clock_unix_ns()));
    struct error ignored;
    mode_t mask = umask(S_IRWXG | S_IRWXO);
    AUTO(outfile_freep) struct outfile *file = outfile_open(path, &ignored);
    AUTO(buffer_free) struct buffer bytes = { 0 };
    pprof_encode(profile, &bytes);
    if (file && outfile_commit(file, bytes.items, bytes.len, &ignored) == 0)
        error_format_remedy(err, "the recording is kept in %s", path);
    umask(mask);
}

static bool has_timed_calls(const struct output *output)
{
    return output->format->write == trace_write || output->format->write == blackfire_write;
}

static void warn_if_no_calls_to_choose(const struct outputs *outputs)
{
    vec_for_each(output, &outputs->all)
        if (has_timed_calls(output))
            return;
    if (outputs->shaping->threshold_ns || outputs->shaping->selects.len)
        message_print("--threshold and --select change only the formats trace and blackfire, so "
                      "they are ignored; --filter chooses stacks in any format");
}

int outputs_write_with(struct outputs *outputs, output_renderer *render, const void *subject,
                       struct page_profiles profiles, struct error *err)
{
    size_t failures = 0;
    vec_for_each(output, &outputs->all) {
        struct error failure = { 0 };
        if (write_output(outputs, output, render, subject, profiles, &failure) == 0)
            continue;
        if (failures++ && strcmp(failure.message, err->message) != 0)
            message_print("%s", err->message);
        *err = failure;
    }
    if (failures)
        return -1;
    warn_if_no_calls_to_choose(outputs);
    return 0;
}

static int render_profile(const struct format *format, const void *profile,
                          const struct shaping *shaping, struct buffer *out, struct error *err)
{
    return format_render(format, profile, shaping, out, err);
}

int outputs_write(struct outputs *outputs, const struct profile *profile, struct error *err)
{
    int result = outputs_write_with(outputs, render_profile, profile,
                                    (struct page_profiles){ profile }, err);
    bool is_kept = false;
    vec_for_each(output, &outputs->all)
        is_kept |= output->is_written;
    if (outputs->is_recording && !is_kept && profile_sample_count(profile))
        rescue(profile, err);
    return result;
}

void outputs_print_written(const struct outputs *outputs)
{
    vec_for_each(output, &outputs->all)
        if (output->is_written && !outfile_is_stdout(output->file))
            message_print("wrote %s (%s)", output->path,
                          units_bytes((double)output->written_size).text);
}
