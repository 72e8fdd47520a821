/* Parses a subcommand's arguments from tables, which also give its help. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdio.h>

#include "base/buffer.h"
#include "base/error.h"
#include "base/vec.h"

/* Stores `value`, which is NULL for a flag, in `field`. The caller adds the option's name to an
 * error. */
typedef int option_parser(void *field, const char *value, struct error *err);

option_parser option_flag;     /* bool */
option_parser option_text;     /* const char *, not empty */
option_parser option_texts;    /* vec_text, not empty; the option can be repeated */
option_parser option_duration; /* int64_t nanoseconds, above zero */
option_parser option_size;     /* uint64_t bytes, above zero */

struct option {
    const char *name;       /* without its dashes; NULL ends a table */
    char letter;            /* or 0 */
    const char *value_name; /* NULL for a flag */
    const char *help;
    option_parser *parse;
    size_t offset;                         /* of the field within the group's settings */
    void (*describe)(struct buffer *help); /* in place of `help`, where a table decides it */
};

/* A table, and where its settings lie within the subcommand's. */
struct option_group {
    const char *title; /* "" continues the group before it in the help; NULL ends a list */
    const struct option *options;
    size_t offset;
};

struct arguments {
    vec_text operands;   /* the words that are not options, in order */
    char **after_dashes; /* the words after "--", ending in NULL; NULL if there is no "--" */
    bool wants_help;
};

/* `argv` starts after the subcommand's name and ends in NULL. */
int options_parse(const struct option_group *groups, void *settings, char **argv,
                  struct arguments *arguments, struct error *err);
void options_print_help(const struct option_group *groups, FILE *out);
void arguments_free(struct arguments *arguments);
