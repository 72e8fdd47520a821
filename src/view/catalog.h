/* The one table of output formats. */
#pragma once

#include "formats/format.h"

/* The errors list what there is. */
const struct format *format_named(const char *name, struct error *err);
const struct format *format_of_path(const char *path, struct error *err);

/* Shapes the profile, and appends it in the format. */
int format_render(const struct format *format, const struct profile *profile,
                  const struct shaping *shaping, struct buffer *out, struct error *err);
