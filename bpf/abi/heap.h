/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* What both sides know of heap mode. */
#pragma once

#include "abi/records.h"

enum {
    MAX_HEAP_BLOCKS = 1 << 17, /* sampled and not freed, in all processes */
};

/* What a probed place is, as its cookie says. */
enum heap_hook {
    /* The USDT probes of a sampler in the target. */
    HEAP_ALLOC,      /* address, size, weight */
    HEAP_UNFOLLOWED, /* size, weight */
    HEAP_TEARDOWN,   /* address */
    HEAP_BLIND,      /* bits of enum heap_blindness */
    HEAP_FREE,       /* address; also the start of a function that frees */
    /* The start of an allocator's function, by its parameters. */
    HEAP_CALL_SIZE,
    HEAP_CALL_COUNT_SIZE,
    HEAP_CALL_ALIGNMENT_SIZE,
    HEAP_CALL_ADDRESS_SIZE,
    HEAP_CALL_RESULT_ALIGNMENT_SIZE,
    HEAP_RETURN,   /* an instruction by which one of those returns */
    HEAP_CLEARING, /* calloc's tail call of memset, which returns its first argument */
};

/* Of the map heap_blocks, whose value is the block's id. */
struct heap_key {
    __u64 space, addr;
};

/* Mapped into user space. */
struct heap_control {
    __u64 last_id;
    __u64 lost_frees;
    __u64 lost_bytes;    /* that lost samples stood for */
    __u64 crowded_bytes; /* that samples stood for which heap_blocks had no room for */
    __u64 missed_bytes;  /* that sampled calls stood for whose returns had no probe */
    __u64 is_frozen;     /* set by user space: frees do not count */
};

enum heap_event {
    HEAP_EVENT_FREE,
    HEAP_EVENT_TEARDOWN,
    HEAP_EVENT_EXIT,
    HEAP_EVENT_BLIND, /* `id` has the bits */
};

struct heap_record {
    struct record_header header;
    __u32 event;
    __u32 pid; /* unless it is about a block */
    __u64 space, id;
};
