/* Adds up the index's entries into the bars of the history, and writes those as JSON. */
#pragma once

#include "base/json.h"
#include "serve/hour_index.h"

struct chart_options {
    struct stretch range;
    size_t most_bars;
    vec_text wheres; /* KEY=VALUE, where those of one key are alternatives */
    const char *by;  /* the key whose values are stacked */
};

struct chart;

/* `windows` are those that overlap the range, in order. It keeps them, and the options. */
struct chart *chart_new(const struct chart_options *options, const struct stretch *windows,
                        size_t count);
void chart_free(struct chart *chart);
DEFINE_FREEP(chart)

/* The entries that follow are of this index. */
void chart_begin_index(struct chart *chart, const struct hour_index *index);
/* `place` is the window's among `windows`. A window that gets neither call is a gap. */
void chart_add(struct chart *chart, size_t place, const struct index_entry *entry);
/* The window is there, but has yet to be read. */
void chart_put_off(struct chart *chart, size_t place);

/* Adds members to an open object. Times are milliseconds since 1970. */
void chart_add_json(const struct chart *chart, struct json *json);
void chart_add_stretch_json(struct stretch stretch, struct json *json);
