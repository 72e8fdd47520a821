/* Starts a command as the user who asked for it. */
#pragma once

#include <stdbool.h>

struct command {
    char *const *argv;
    bool as_root;          /* under sudo, keep root and sudo's environment */
    bool stdout_to_stderr; /* our standard output carries a profile */
    bool quiet;            /* no input, and its standard output is dropped */
};
