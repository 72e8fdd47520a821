/* Parses JSON for the readers, and gets values out of it. */
#pragma once

#include <jansson.h>

#include "base/cursor.h"
#include "base/error.h"
#include "profile/profile.h"

enum {
    JSON_MAX_COST = 1 << 30, /* in bytes of jansson's memory */
};

/* Offsets into the text: after the opening bracket, and of the closing one. */
struct long_list {
    size_t start, end;
    size_t len;
    size_t shortened_end; /* where its stand-in ends, in the text that is parsed */
};

/*
 * Parsed JSON takes twenty times the room of its text. So the long lists of samples, nodes and
 * events stay text, and a struct json_list parses one item at a time.
 */
struct json_document {
    json_t *root;
    struct cursor text;
    VEC(struct long_list) long_lists;
    struct error failure; /* of an item that was parsed late; it outranks a reader's complaint */
};

/* Takes a bounded amount of memory, and keeps `text`. Half a character in a name becomes U+FFFD. */
int json_document_parse(struct json_document *document, struct cursor text, struct error *err);
void json_document_free(struct json_document *document);

struct json_list {
    bool is_list; /* any other value has no items */
    size_t len;
    size_t item_cost; /* what keeping the latest item would add to the document's memory */

    struct json_document *document;
    const json_t *array;
    size_t index, at;
    json_t *item;
};

struct json_list json_list_open(struct json_document *document, const json_t *value);
/* Valid until the next call. NULL past the end, and for an item that is corrupt. */
json_t *json_list_next(struct json_list *list);
void json_list_close(struct json_list *list);

/* The member's text, or "" where it is missing or no string. */
const char *member_text(const json_t *object, const char *key);
/* Reads a whole number, also one that is written as 3.0. */
bool member_whole(const json_t *number, int64_t *value);
int64_t member_whole_or_zero(const json_t *object, const char *key);
/* A frame from a name, which may be spelled as in folded text, and a file, which may be "". */
struct frame member_frame(struct profile *profile, const json_t *name, const char *path,
                          double line);
