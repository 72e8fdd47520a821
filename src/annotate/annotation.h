/* Writes one function's source or instructions, with the cost of each. */
#pragma once

#include "annotate/source_finder.h"
#include "symbols/symbolizer.h"

struct annotation {
    struct display *display;
    uint32_t name; /* of the function */
    struct source_finder *sources;
    struct symbolizer *symbolizer;
    struct buffer *out;

    /* annotation_begin sets these. */
    struct cost cost;
    double whole; /* of which shares are given: its total, with negative values by their size */
    int amount_width;
};

/* 1 with the function that `typed` means, 0 if there is none, or -1 if several fit. */
int annotation_find_name(struct display *display, const char *typed, uint32_t *name,
                         struct error *err);

int annotation_add_source(struct annotation *annotation, struct error *err);
int annotation_add_instructions(struct annotation *annotation, struct error *err);

/* What those two share. The first adds the heading. */
void annotation_begin(struct annotation *annotation);
void annotation_add_titles(const struct annotation *annotation, const char *rest);
/* Begins a row. NULL leaves its figures blank. */
void annotation_add_cost(const struct annotation *annotation, const struct cost *cost,
                         bool is_hottest);
/* A large negative value matters as much as a large positive one. */
bool annotation_is_hotter(int64_t value, int64_t other);
/* Ends a row, without blanks at its end. */
void annotation_end_row(const struct annotation *annotation);
/* Adds a line with the fault, cleaned, since it can quote the name that a link leads to. */
void annotation_add_note(const struct annotation *annotation, const char *start,
                         const struct error *fault);
