/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* OpenTelemetry's thread context (OTEP 4947): a thread-local pointer to a record. */
#pragma once

#include "abi/records.h"
#include "abi/thread_local.h"

enum {
    OTEL_MAX_ATTRIBUTE_BYTES = 2020, /* writers are advised to keep to 612 */
};

/* By PID. */
struct otel_place {
    __u64 addr;
    __u64 first_stack_top; /* of the program that has it; 0 until that is known */
    __u32 model, is_musl;
};

struct otel_record {
    __u8 trace_id[16], span_id[8];
    __u8 is_valid, trace_flags;
    __u16 attribute_bytes;
    __u8 attributes[OTEL_MAX_ATTRIBUTE_BYTES]; /* each is a key's index, a length and a text */
};

struct otel_part {
    struct record_header header;
    struct otel_record record; /* sent only as far as it is used */
};
