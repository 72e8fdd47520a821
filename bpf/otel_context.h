/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* Sends a thread's OpenTelemetry record with its sample. */
#pragma once

#include "capture.h"
#include "thread_local.h"

#include "abi/otel.h"

struct {
    __uint(type, BPF_MAP_TYPE_LRU_HASH);
    __uint(max_entries, 4096);
    __type(key, __u32);
    __type(value, struct otel_place);
} otel_places SEC(".maps");

struct otel_reading {
    struct tls_search search;
    struct otel_part part;
};

DEFINE_PER_CPU(otel_scratch, struct otel_reading);

DEFINE_STEP(send_otel_record)
{
    const __u64 fixed_size = offsetof(struct otel_record, attributes);
    struct otel_reading *reading = only_value(&otel_scratch);
    if (!reading)
        return 1;
    struct otel_record *record = &reading->part.record;
    __u64 addr = tls_word(capture, &reading->search, tls_find(capture, &reading->search));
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
    reading->search =
        (struct tls_search){ thread_pointer(task), place->addr, place->model, place->is_musl };
    repeat(capture, send_otel_record, 1);
}
