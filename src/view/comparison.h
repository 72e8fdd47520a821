/* The result of diff or compare, and the formats that show it. */
#pragma once

#include "analysis/changes.h"
#include "view/flame.h"
#include "view/output_formats.h"

struct comparison {
    const struct diff *diff;
    const struct changes *changes;
    const struct run_checks *checks;
    const struct cost_input *inputs; /* one for each side */
    const char *titles[SIDE_COUNT];  /* the files or the commands, as clean text */
    bool is_gate;                    /* the verdict sets the exit status */
    size_t columns;                  /* of the terminal, or 0 */
    const struct diff *counts;       /* of calls, where other runs were judged; or NULL */
};

/* Their `write` is not set: comparison_render writes them. The first is the table. */
extern const struct format_list comparison_formats;

void comparison_render(const struct format *format, const struct comparison *comparison,
                       struct buffer *out);

void comparison_add_table(const struct comparison *comparison, struct buffer *out);
void comparison_add_markdown(const struct comparison *comparison, struct buffer *out);
void comparison_add_json(const struct comparison *comparison, struct buffer *out);
void comparison_add_graph(const struct comparison *comparison,
                          void (*draw)(const struct flame_diff *, struct buffer *),
                          struct buffer *out);
