/* The one table of output formats. */
#pragma once

#include "formats/format.h"

/* The first is for a stream whose name tells nothing. */
struct format_list {
    const struct format *items;
    size_t len;
};

extern const struct format_list profile_formats;

/* The errors list what there is. */
const struct format *format_list_find(const struct format_list *list, const char *name,
                                      struct error *err);
const struct format *format_list_for_path(const struct format_list *list, const char *path,
                                          struct error *err);
/* The same among profile_formats. */
const struct format *format_named(const char *name, struct error *err);
const struct format *format_of_path(const char *path, struct error *err);

/* Shapes the profile, and appends it in the format. */
int format_render(const struct format *format, const struct profile *profile,
                  const struct shaping *shaping, struct buffer *out, struct error *err);
