/* What a subcommand gives to main. */
#pragma once

#include "cli/options.h"

enum exit_status {
    EXIT_OK = 0,
    EXIT_REGRESSION = 1,
    EXIT_ERROR = 2,
    EXIT_INCONCLUSIVE = 3,
    EXIT_OWN_FAILURE = 125, /* in place of EXIT_ERROR where a command's status is passed on */
    EXIT_CANNOT_RUN = 126,
    EXIT_NOT_FOUND = 127,
    EXIT_SIGNAL_BASE = 128,
};

struct subcommand {
    const char *name;
    const char *summary;
    const char *usage;    /* what follows the name */
    const char *examples; /* indented lines */
    const struct option_group *groups;
    size_t settings_size; /* the settings start zeroed */
    bool passes_status;   /* its failure is EXIT_OWN_FAILURE when a command follows "--" */
    /* Returns the exit status, or -1 for main to print `err`. */
    int (*run)(void *settings, const struct arguments *arguments, struct error *err);
    void (*free_settings)(void *settings); /* or NULL */
};

#define SUBCOMMAND(name) extern const struct subcommand name##_subcommand;
#include "cli/subcommands.def"
#undef SUBCOMMAND
