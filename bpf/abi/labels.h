/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* A label that BPF has read from the target, as a part of a sample. */
#pragma once

#include "abi/records.h"

enum {
    /* In bytes of UTF-8. What is longer is cut. */
    LABEL_MAX_KEY_SIZE = 64,
    LABEL_MAX_VALUE_SIZE = 256,
    /* Enough to show that a text is longer than that, in any encoding. */
    LABEL_KEY_ROOM = LABEL_MAX_KEY_SIZE + 4,
    LABEL_VALUE_ROOM = 4 * LABEL_MAX_VALUE_SIZE + 8,
};

enum label_encoding {
    LABEL_AS_UTF8 = 0,
    /* Code points of so many bytes each. */
    LABEL_AS_LATIN1 = 1,
    LABEL_AS_UCS2 = 2,
    LABEL_AS_UCS4 = 4,
    LABEL_AS_HEX,    /* bytes, to be shown as two digits each */
    LABEL_AS_NUMBER, /* a struct label_number, then UTF-8 to put before it, such as a sign */
    LABEL_AS_UUID,   /* a struct label_number */
    LABEL_AS_DOUBLE,
    LABEL_AS_TYPE,    /* the name of the type of a value that has no plain text */
    LABEL_UNREADABLE, /* there is a value, but its memory is absent */
    LABEL_AMBIGUOUS,  /* there are several */
};

struct label_number {
    __u64 low, high;
};

/* Of two with one key, the later counts. One without a key is a value for its runtime. */
struct label_part {
    struct record_header header;
    __u16 encoding;
    __u16 key_size;
    char key[LABEL_KEY_ROOM];     /* UTF-8 */
    __u8 value[LABEL_VALUE_ROOM]; /* sent only as far as it is used */
};

_Static_assert(__builtin_offsetof(struct label_part, value) % 8 == 0, "a value may hold words");
