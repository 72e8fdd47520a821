/*
 * Writes compact JSON onto a buffer, and puts the commas in. The output is valid UTF-8 and holds no
 * "<", ">" or "&", so it can also stand inside a <script> element.
 *
 *     struct json json = json_onto(&out);
 *     json_open_object(&json);
 *     json_add_int(json_key(&json, "kept"), 12);
 *     json_close_object(&json);
 */
#pragma once

#include <stdbool.h>

#include "base/buffer.h"

struct json {
    struct buffer *out;
    bool follows_value;
};

static inline struct json json_onto(struct buffer *out)
{
    return (struct json){ .out = out };
}

void json_open_object(struct json *json);
void json_close_object(struct json *json);
void json_open_array(struct json *json);
void json_close_array(struct json *json);
/* Starts a member of an object. Returns `json`, for the call that adds the value. */
struct json *json_key(struct json *json, const char *key);

/* Bytes that are not UTF-8 become U+FFFD. */
void json_add_text(struct json *json, const char *text);
void json_add_bytes(struct json *json, const char *text, size_t size);
void json_add_int(struct json *json, int64_t value);
/* Exactly `value` / 10^decimals. */
void json_add_fixed(struct json *json, int64_t value, unsigned decimals);
/* null for a number that is not finite. */
void json_add_double(struct json *json, double value);
void json_add_bool(struct json *json, bool value);
void json_add_null(struct json *json);
/* A whole value that this writer made earlier. */
void json_add_encoded(struct json *json, const char *value);
