/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* Sends a thread's OpenTelemetry record with its sample. */
#pragma once

#include "arch.h"
#include "capture.h"

#include "abi/otel.h"

struct {
    __uint(type, BPF_MAP_TYPE_LRU_HASH);
    __uint(max_entries, 4096);
    __type(key, __u32);
    __type(value, struct otel_place);
} otel_places SEC(".maps");

struct otel_reading {
    struct otel_place place;
    __u64 thread_pointer, word;
    struct otel_part part;
};

DEFINE_PER_CPU(otel_scratch, struct otel_reading);

/* 0 if it cannot be read. */
static __always_inline __u64 otel_word(const struct capture *capture, struct otel_reading *reading,
                                       __u64 addr)
{
    read_user(capture, &reading->word, sizeof(reading->word), addr);
    return reading->word;
}

/* The address of the variable in this thread, or 0 if the thread has never used it. */
static __always_inline __u64 otel_find_variable(const struct capture *capture,
                                                struct otel_reading *reading)
{
    __u64 addr = reading->place.addr, model = reading->place.model;
    if (model == TLS_OFFSET || model == TLS_DESCRIPTOR)
        addr = otel_word(capture, reading, addr + (model == TLS_DESCRIPTOR ? sizeof(__u64) : 0));
    if (is_thread_pointer_offset(addr))
        return reading->thread_pointer + addr;
    if (model < TLS_MODULE)
        return 0;
    /* glibc's vector has two words for each module, and its length before its start. */
    __u64 step = reading->place.is_musl ? 8 : 16, length_at = reading->place.is_musl ? 0 : -16;
    __u64 module = otel_word(capture, reading, addr);
    __u64 vector = otel_word(capture, reading, reading->thread_pointer + TLS_VECTOR);
    if (!module || module > otel_word(capture, reading, vector + length_at))
        return 0;
    __u64 block = otel_word(capture, reading, vector + module * step);
    return block + 1 > 1 ? block + otel_word(capture, reading, addr + sizeof(__u64)) : 0;
}

DEFINE_STEP(send_otel_record)
{
    const __u64 fixed_size = offsetof(struct otel_record, attributes);
    struct otel_reading *reading = only_value(&otel_scratch);
    if (!reading)
        return 1;
    struct otel_record *record = &reading->part.record;
    __u64 addr = otel_word(capture, reading, otel_find_variable(capture, reading));
    if (!addr || read_user(capture, record, fixed_size, addr) || record->is_valid != 1)
        return 1;
    __u64 size = record->attribute_bytes;
    barrier_var(size);
    /* A later attribute replaces an earlier one, so a part of them would mislead. */
    if (size > OTEL_MAX_ATTRIBUTE_BYTES ||
        read_user(capture, record->attributes, size, addr + fixed_size))
        size = 0;
    send_part(capture, &reading->part, offsetof(struct otel_part, record.attributes) + size,
              RECORD_OTEL_PART);
    return 1;
}

static __always_inline void send_otel_context(struct capture *capture, struct task_struct *task,
                                              const struct process_id *id)
{
    const struct control *control = only_value(&control_map);
    if (!control || !control->has_thread_contexts)
        return;
    const struct otel_place *place = bpf_map_lookup_elem(&otel_places, &id->pid);
    struct otel_reading *reading = only_value(&otel_scratch);
    if (!place || !reading ||
        (place->first_stack_top && place->first_stack_top != id->first_stack_top))
        return;
    reading->place = *place;
    reading->thread_pointer = thread_pointer(task);
    repeat(capture, send_otel_record, 1);
}
