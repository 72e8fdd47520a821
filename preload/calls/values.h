/* Reads Python's strings and other plain values, without running any of its code. */
#pragma once

#include "calls/cpython.h"

/* Writes as much as fits of a str, as valid UTF-8 with a NUL. Anything else gives "". Returns the
 * byte after the NUL. */
char *string_to_utf8(const PyObject *string, char *out, size_t room);
/* The same, but the undecodable bytes of a file's name are restored. */
char *path_to_bytes(const PyObject *string, char *out, size_t room);

struct value_record {
    struct python_value_record head;
    uint8_t bytes[LABEL_VALUE_ROOM];
};

/* Sets the encoding, the bytes and the size, as the BPF walker would for that object. */
void value_encode(struct value_record *record, const PyObject *object);
/* The same for an object of that type that has no text. */
void value_encode_type(struct value_record *record, const void *type);
