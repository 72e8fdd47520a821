/* A source file's lines, and which of them belong to a function. */
#pragma once

#include "annotate/line_costs.h"

struct source_file {
    struct buffer text;
    vec_u32 line_starts; /* and the end of the text */
};

/* Returns -1 with errno set, which is EILSEQ for a file that is no text. */
int source_file_load(struct source_file *file, int fd);
void source_file_free(struct source_file *file);

/* Appends a line, which counts from 1, as clean text of a bounded length. */
void source_file_add_line(const struct source_file *file, uint32_t line, struct buffer *out);
/* Whether every line with samples is there, and is not blank. */
bool source_file_has_lines(const struct source_file *file, const struct listing *listing);
/*
 * False if the function has a name of its own, and that is not where the function starts. A macro
 * can make a name, so a file that `predates_build` may also lack it altogether.
 */
bool source_file_may_define(const struct source_file *file, const struct profile *profile,
                            const struct listing *listing, bool predates_build);
/* Appends the function's lines, in order. A long one keeps only those near its samples. */
void source_file_choose_lines(const struct source_file *file, const struct profile *profile,
                              const struct listing *listing, vec_u32 *lines);
