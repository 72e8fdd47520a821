/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/*
 * Samples the calls of an allocator that has no sampler in front of it. A call is chosen at its
 * start, where the size is known, and becomes a sample at a return with the same stack pointer.
 */
#pragma once

#include "maps.h"

#include "abi/heap.h"

enum {
    SIZE_CLASSES = 32,
    MIN_INTERVAL_BITS = 12,
    MAX_INTERVAL_DOUBLINGS = 7,
    CALL_WINDOW_NS = 100 * 1000 * 1000,
    CALLS_PER_WINDOW = 128, /* sampled, in each class and on each CPU */
};

struct chosen_call {
    __u64 ip, sp, size, weight;
    __u64 result_addr; /* where the call stores its block, or 0 if it returns it */
};

/* By thread. If one allocating function calls another, the inner call takes the outer's place. */
struct {
    __uint(type, BPF_MAP_TYPE_LRU_HASH);
    __uint(max_entries, 4096);
    __type(key, __u64);
    __type(value, struct chosen_call);
} chosen_calls SEC(".maps");

/* Each power of two has its own interval, so that large blocks do not crowd out small ones. */
struct size_class {
    __u64 window_start_ns;
    __u32 samples, doublings;
};

struct size_classes {
    struct size_class items[SIZE_CLASSES];
};

DEFINE_PER_CPU(size_classes, struct size_classes);
DEFINE_MAPPED(heap_control, struct heap_control);

__noinline __u32 class_of_size(__u64 size)
{
    __u32 bits = 0;
#pragma nounroll
    while (bits < SIZE_CLASSES - 1 && size >> (bits + 1))
        bits++;
    return bits;
}

/* The bytes that a call stands for, or 0 if it is not sampled. */
__noinline __u64 weight_of_call(__u64 size)
{
    struct size_classes *classes = only_value(&size_classes);
    __u64 index = class_of_size(size);
    barrier_var(index);
    if (!classes || index >= SIZE_CLASSES)
        return 0;
    struct size_class *class = &classes->items[index];
    __u64 now_ns = bpf_ktime_get_ns();
    if (class->samples >= CALLS_PER_WINDOW || now_ns - class->window_start_ns >= CALL_WINDOW_NS) {
        if (class->samples >= CALLS_PER_WINDOW)
            class->doublings += class->doublings < MAX_INTERVAL_DOUBLINGS;
        else if (class->samples < CALLS_PER_WINDOW / 2)
            class->doublings -= class->doublings > 0;
        class->window_start_ns = now_ns;
        class->samples = 0;
    }
    __u64 interval = 1ULL << (MIN_INTERVAL_BITS + class->doublings);
    if ((bpf_get_prandom_u32() & (interval - 1)) >= size)
        return 0;
    class->samples++;
    return size > interval ? size : interval;
}

static __always_inline void begin_call(__u64 ip, __u64 sp, __u64 size, __u64 result_addr)
{
    __u64 thread = bpf_get_current_pid_tgid();
    const struct chosen_call *last = bpf_map_lookup_elem(&chosen_calls, &thread);
    struct heap_control *heap = only_value(&heap_control);
    /* It is over, as this one is neither called by it nor its tail call. */
    if (heap && last && (sp > last->sp || ip == last->ip))
        __sync_fetch_and_add(&heap->missed_bytes, last->weight);
    struct chosen_call call = { ip, sp, size, weight_of_call(size), result_addr };
    if (call.weight)
        bpf_map_update_elem(&chosen_calls, &thread, &call, BPF_ANY);
    else
        bpf_map_delete_elem(&chosen_calls, &thread);
}

/* Fills in the address, the size and the weight, if a chosen call has returned a block. */
static __always_inline bool end_call(__u64 sp, __u64 result, struct heap_sample *block)
{
    __u64 thread = bpf_get_current_pid_tgid();
    const struct chosen_call *call = bpf_map_lookup_elem(&chosen_calls, &thread);
    if (!call || call->sp != sp)
        return false;
    block->size = call->size;
    block->weight = call->weight;
    block->addr = call->result_addr ? 0 : result;
    if (call->result_addr && (__u32)result == 0)
        bpf_probe_read_user(&block->addr, sizeof(block->addr), (void *)call->result_addr);
    bpf_map_delete_elem(&chosen_calls, &thread);
    return block->addr != 0;
}
