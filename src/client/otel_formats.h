/* Reads where a file keeps OpenTelemetry's thread context, and what the two contexts say. */
#pragma once

#include "abi/otel.h"
#include "base/buffer.h"
#include "binary/binary.h"

/* False if the file exports none. A slot's `addr` is a vaddr. */
bool otel_find_place(const struct binary *binary, struct otel_place *place);

/* What is used of a ProcessContext message (OTEP 4719). A zeroed one is empty. */
struct otel_description {
    bool has_unknown_schema;
    VEC(struct cursor) keys;     /* of the threads' attributes, by index */
    VEC(struct cursor) resource; /* keys and values in turn */
};

/* The description points into the message. */
void otel_describe(struct cursor message, struct otel_description *description);
void otel_description_free(struct otel_description *description);

/* What a struct otel_record says (OTEP 4947). It points into the bytes that it was read from. */
struct otel_thread {
    struct cursor trace_id, span_id, attributes;
    bool is_whole; /* all of its attributes were copied */
};

struct otel_attribute {
    uint8_t key_index; /* into a description's keys */
    struct cursor value;
};

struct otel_thread otel_read_thread(struct cursor bytes);
/* False at the end, and for an attribute that is cut short. */
bool otel_next_attribute(struct cursor *attributes, struct otel_attribute *attribute);
