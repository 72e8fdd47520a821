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
    const char *note;     /* its change, the cause and its callers */
    const char *frame;    /* the function to show for it, or "" if the graph has none */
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
    double whole; /* of which they are shares; 0 to give them as amounts */
    /* For the header. */
    const char *per;                  /* what costs are per, such as "run" */
    const char *verdict;              /* "pass", "regression" or "inconclusive" */
    bool is_partial;                  /* a pass beside growth that was not judged */
    const char *summary;              /* a sentence or two, which state the verdict */
    const struct flame_blame *blamed; /* the worst first */
    size_t blamed_count;
    vec_text totals;        /* such as "Peak memory: 2 MiB → 3 MiB (+50.0% ±0.1)" */
    vec_text notices;       /* shown before the profiles' own */
    vec_text own_functions; /* the program's, as against a library's or an interpreter's */
};

/* These append the whole file. */
void html_write_diff(const struct flame_diff *diff, struct buffer *out);
void svg_write_diff(const struct flame_diff *diff, struct buffer *out);
