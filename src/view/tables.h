/* Shows a profile as text for people. */
#pragma once

#include "formats/format.h"

format_writer top_write, tree_write;

/* What top_write gives, within one screen: few rows, and names cut to `columns`. */
void top_add_screen(struct display *display, size_t columns, struct buffer *out);
/* Only the `max_rows` hottest functions and groups, with names cut to `columns` unless it is 0. */
/* `own`, unless it is NULL, is of profile_own_frames, and gives the functions. */
void top_add_table(struct display *display, struct display *own, size_t max_rows, size_t columns,
                   struct buffer *out);
