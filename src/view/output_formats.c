/* Lists the output formats. A new one is a file and a row. */
#include "view/output_formats.h"

#include <strings.h>

#include "base/did_you_mean.h"
#include "view/flame.h"
#include "view/tables.h"

#define TEXT "text/plain; charset=utf-8"
#define JSON "application/json"

static const struct format formats[] = {
    { "folded", { ".folded", ".txt" }, TEXT, folded_write, .only_sums = true },
    { "pprof",
      { ".pb.gz", ".pprof" },
      "application/octet-stream",
      pprof_write,
      .is_binary = true,
      .stores = true },
    { "top", { NULL }, TEXT, top_write, .only_sums = true },
    { "tree", { NULL }, TEXT, tree_write, .only_sums = true },
    { "cpuprofile", { ".cpuprofile" }, JSON, cpuprofile_write, .needs_timeline = true },
    { "speedscope", { ".speedscope.json" }, JSON, speedscope_write, .needs_timeline = true },
    { "trace", { ".trace.json" }, JSON, trace_write, .needs_timeline = true },
    { "callgrind", { ".callgrind" }, TEXT, callgrind_write, .only_sums = true },
    { "blackfire", { NULL }, TEXT, blackfire_write },
    { "vprof", { NULL }, JSON, vprof_write, .only_sums = true },
    { "html", { ".html", ".htm" }, "text/html; charset=utf-8", html_write },
    { "svg", { ".svg" }, "image/svg+xml", svg_write },
};

const struct format_list profile_formats = { formats, ARRAY_LEN(formats) };

const struct format *format_list_find(const struct format_list *list, const char *name,
                                      struct error *err)
{
    AUTO(buffer_free) struct buffer names = { 0 };
    struct did_you_mean spelling = did_you_mean_for(name);
    for (size_t i = 0; i < list->len; i++) {
        if (strcmp(list->items[i].name, name) == 0)
            return &list->items[i];
        did_you_mean_consider(&spelling, list->items[i].name);
        buffer_printf(&names, "%s%s", i ? ", " : "", list->items[i].name);
    }
    if (spelling.nearest)
        error_format(err, "unknown format '%.100s'; did you mean %s? The formats are %s", name,
                     spelling.nearest, buffer_text(&names));
    else
        error_format(err, "unknown format '%.100s'; choose one of %s", name, buffer_text(&names));
    return NULL;
}

const struct format *format_list_for_path(const struct format_list *list, const char *path,
                                          struct error *err)
{
    AUTO(buffer_free) struct buffer endings = { 0 };
    size_t length = strlen(path);
    for (size_t i = 0; i < list->len; i++) {
        for (const char *const *ending = list->items[i].endings; *ending; ending++) {
            if (length >= strlen(*ending) &&
                strcasecmp(path + length - strlen(*ending), *ending) == 0)
                return &list->items[i];
            buffer_printf(&endings, " %s", *ending);
        }
    }
    error_format(
        err, "cannot tell the format of %.600s from its name; add -f FORMAT, or end it in one of%s",
        path, buffer_text(&endings));
    return NULL;
}

const struct format *format_named(const char *name, struct error *err)
{
    return format_list_find(&profile_formats, name, err);
}

const struct format *format_of_path(const char *path, struct error *err)
{
    return format_list_for_path(&profile_formats, path, err);
}

int format_render(const struct format *format, const struct profile *profile,
                  const struct shaping *shaping, struct buffer *out, struct error *err)
{
    struct shaping for_format = *shaping;
    for_format.keep_hidden = format->stores;
    for_format.drop_times = format->only_sums;
    AUTO(profile_freep) struct profile *copy = NULL;
    /* The others list all frames, so they need a copy without those that no sample has. */
    const struct profile *shaped = format->stores || format->only_sums
                                       ? profile_shape_if_needed(profile, &for_format, &copy, err)
                                       : (copy = profile_shape(profile, &for_format, err));
    if (!shaped)
        return -1;
    AUTO(display_freep) struct display *display = display_new(shaped, &for_format);
    return format->write(display, out, err);
}
