/* Makes text that others control safe to show: valid UTF-8 on one line. */
#pragma once

#include <stdbool.h>

#include "base/buffer.h"

/* The length of the valid UTF-8 character at `text`, or 0. */
size_t text_decode(const char *text, size_t size, uint32_t *code_point);
void text_encode(struct buffer *out, uint32_t code_point);
/* How wide the character is in a fixed-width font, whatever the locale: 0, 1 or 2. */
size_t text_columns(uint32_t code_point);
/* Appends the text with U+FFFD for each invalid byte. */
void text_add_valid(struct buffer *out, const char *text, size_t size);

/* Clean text is valid UTF-8 with no control character, line separator or direction override. */
bool text_is_clean(const char *text, size_t size);
/* Appends the text with U+FFFD for each invalid byte, and "?" for each other unclean character. */
void text_add_clean(struct buffer *out, const char *text, size_t size);

/* Appends "a, b or c", where `conjunction` is "or". */
void text_add_list(struct buffer *out, const vec_text *words, const char *conjunction);

static inline bool text_starts_with(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

static inline bool text_ends_with(const char *text, const char *suffix)
{
    size_t length = strlen(text), suffix_length = strlen(suffix);
    return length >= suffix_length && strcmp(text + length - suffix_length, suffix) == 0;
}

/* Whether the text is the suffix with something before it. */
static inline bool text_has_suffix(const char *text, size_t size, const char *suffix)
{
    size_t length = strlen(suffix);
    return size > length && memcmp(text + size - length, suffix, length) == 0;
}

static inline const char *text_basename(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}
