/* Talks to the user on standard error. */
#pragma once

#include <stdbool.h>

/* Prints "hotwalk: TEXT" as one clean line, in place of the progress line if there is one. */
__attribute__((format(printf, 1, 2))) void message_print(const char *format, ...);

/* Rewrites the one live line. Does nothing unless standard error is a terminal. */
__attribute__((format(printf, 1, 2))) void message_progress(const char *format, ...);
void message_clear_progress(void);
