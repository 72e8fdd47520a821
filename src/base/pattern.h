/* Matches Perl-style regular expressions against UTF-8, with a bound on the work of each match. */
#pragma once

#include <stddef.h>

#include "base/buffer.h"
#include "base/error.h"
#include "base/scope.h"

struct pattern;

struct pattern *pattern_new(const char *expression, struct error *err);
void pattern_free(struct pattern *pattern);
DEFINE_FREEP(pattern)

/* 1 if it matches anywhere in the text, 0 if not, and -1 if finding out takes too much work. */
int pattern_match(struct pattern *pattern, const char *text, size_t size, struct error *err);
/* Appends bytes, with plain text in place of every match. That must be no longer than a match. */
int pattern_replace(const char *expression, const struct buffer *text, const char *replacement,
                    struct buffer *out, struct error *err);
