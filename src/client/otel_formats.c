/* The file and the message are the target's, so both go through cursors. */
#include "client/otel_formats.h"

#include "formats/protobuf.h"
#include "tally/lasting_labels.h"
#include "unwind/thread_local.h"

#define VARIABLE_NAME "otel_thread_ctx_v1"

enum {
    MAX_KEYS = 256,

    /* Fields of ProcessContext, Resource, KeyValue, AnyValue and ArrayValue. */
    CONTEXT_RESOURCE = 1,
    CONTEXT_ATTRIBUTES = 2,
    RESOURCE_ATTRIBUTES = 1,
    PAIR_KEY = 1,
    PAIR_VALUE = 2,
    VALUE_STRING = 1,
    VALUE_ARRAY = 5,
    ARRAY_VALUES = 1,
};

bool otel_find_place(const struct binary *binary, struct otel_place *place)
{
    struct tls_place found;
    if (!tls_find_place(binary, VARIABLE_NAME, &found))
        return false;
    place->addr = found.addr;
    place->model = found.model;
    place->is_musl = found.is_musl;
    return true;
}

static bool next_with(struct cursor *in, uint64_t number, struct cursor *body)
{
    for (struct wire_field field; wire_next(in, &field);) {
        *body = field.body;
        if (field.number == number && field.type == WIRE_BYTES)
            return true;
    }
    return false;
}

/* Empty if the message has none. */
static struct cursor field_of(struct cursor message, uint64_t number)
{
    struct cursor body;
    return next_with(&message, number, &body) ? body : cursor_over("", 0);
}

static bool is_text(struct cursor bytes, const char *text)
{
    return bytes.left == strlen(text) && cursor_starts_with(bytes, text);
}

static void read_attribute(struct cursor pair, struct otel_description *description)
{
    struct cursor key = field_of(pair, PAIR_KEY), value = field_of(pair, PAIR_VALUE);
    if (is_text(key, "threadlocal.schema_version")) {
        struct cursor schema = field_of(value, VALUE_STRING);
        description->has_unknown_schema =
            !is_text(schema, "tls_v1") && !is_text(schema, "tlsdesc_v1_dev");
    } else if (is_text(key, "threadlocal.attribute_key_map")) {
        struct cursor array = field_of(value, VALUE_ARRAY), item;
        while (description->keys.len < MAX_KEYS && next_with(&array, ARRAY_VALUES, &item))
            vec_push(&description->keys, field_of(item, VALUE_STRING));
    }
}

/* A resource may have dozens of attributes, such as the command line with its secrets. */
static void read_resource(struct cursor resource, struct otel_description *description)
{
    for (const char *const *key = resource_label_keys; *key; key++) {
        for (struct cursor in = resource, pair; next_with(&in, RESOURCE_ATTRIBUTES, &pair);) {
            if (!is_text(field_of(pair, PAIR_KEY), *key))
                continue;
            vec_push(&description->resource, field_of(pair, PAIR_KEY));
            vec_push(&description->resource, field_of(field_of(pair, PAIR_VALUE), VALUE_STRING));
            break;
        }
    }
}

void otel_describe(struct cursor message, struct otel_description *description)
{
    read_resource(field_of(message, CONTEXT_RESOURCE), description);
    for (struct cursor pair; next_with(&message, CONTEXT_ATTRIBUTES, &pair);)
        read_attribute(pair, description);
}

void otel_description_free(struct otel_description *description)
{
    vec_free(&description->keys);
    vec_free(&description->resource);
    description->has_unknown_schema = false;
}

struct otel_thread otel_read_thread(struct cursor bytes)
{
    struct otel_record layout;
    struct otel_thread thread;
    thread.trace_id = cursor_take(&bytes, sizeof(layout.trace_id));
    thread.span_id = cursor_take(&bytes, sizeof(layout.span_id));
    cursor_skip(&bytes, sizeof(layout.is_valid) + sizeof(layout.trace_flags));
    size_t attributes_size = cursor_u16(&bytes);
    thread.attributes = bytes;
    thread.is_whole = attributes_size == bytes.left;
    return thread;
}

bool otel_next_attribute(struct cursor *attributes, struct otel_attribute *attribute)
{
    attribute->key_index = cursor_u8(attributes);
    attribute->value = cursor_take(attributes, cursor_u8(attributes));
    return !attributes->failed;
}
