/* Fits the lines of a table into a terminal. */
#pragma once

#include "base/buffer.h"

/* Ends the line that began at `start`. Its name is cut to fit `columns`, unless that is 0. */
void table_end_line(struct buffer *out, size_t start, size_t name_start, size_t columns);
