/* The table of counted functions and their callers. */
#pragma once

#include "profile/display.h"

/* Adds nothing for a profile without calls. With a limit, each function shows only a few callers.
 */
void call_table_add(struct display *display, size_t max_functions, size_t columns,
                    struct buffer *out);
