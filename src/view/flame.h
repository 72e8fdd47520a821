/* Draws flame graphs, of one profile or of the difference between two: as a page and as SVG. */
#pragma once

#include "formats/format.h"

format_writer html_write, svg_write;

struct flame_side {
    struct display *display; /* its metric is the one compared, so both have the same quantity */
    const char *name;        /* the file or the command */
    /* Multiplies every value, on top of the measure's own scale: 1 / runs for a cost per run. */
    double scale;
};

struct flame_blame {
    const char *function; /* as the display spells it */
    const char *note;     /* such as "+61 ms, 6.1% of the base" */
};

/* A change as the other outputs state it. It holds wherever the function has just these costs. */
struct flame_figure {
    const char *function; /* "" for the whole */
    double base, new, change;
    struct amount text; /* such as "+6.1% ±0.9" */
};

/* Frames that are spelled alike are compared with each other. Text need not be clean. */
struct flame_diff {
    struct flame_side base, new;
    const struct flame_figure *figures;
    size_t figure_count;
    /* For the changes that have no figure: */
    double drift; /* new costs are divided by it */
    double whole; /* of which they are shares */
    /* For the header. Each of these may be left zero. */
    const char *verdict;              /* "pass", "regression" or "inconclusive" */
    const char *summary;              /* a sentence or two, which state the verdict */
    const struct flame_blame *blamed; /* the worst first */
    size_t blamed_count;
    const char *const *notices; /* shown after the profiles' own */
    size_t notice_count;
};

/* These append the whole file. */
void html_write_diff(const struct flame_diff *diff, struct buffer *out);
void svg_write_diff(const struct flame_diff *diff, struct buffer *out);
