/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* Sends records to user space. Neighbouring CPUs share a ring, so no lock is taken by all. */
#pragma once

#include "maps.h"

struct ring_map {
    __uint(type, BPF_MAP_TYPE_RINGBUF);
    __uint(max_entries, 4096);
} first_ring SEC(".maps");

/* Filling a map of maps waits for an RCU grace period, which a machine with one ring is spared. */
struct {
    __uint(type, BPF_MAP_TYPE_ARRAY_OF_MAPS);
    __uint(max_entries, MAX_RINGS);
    __type(key, __u32);
    __array(values, struct ring_map);
} other_rings SEC(".maps");

DEFINE_PER_CPU(cpu_counters, struct cpu_counters);

enum wake {
    WAKE_NEVER,
    WAKE_WHEN_FILLING,
    WAKE_NOW,
};

static __always_inline void *ring_of_this_cpu(const struct control *control)
{
    __u32 index = bpf_get_smp_processor_id() / control->cpus_per_ring % control->ring_count;
    return index ? bpf_map_lookup_elem(&other_rings, &index) : &first_ring;
}

static __always_inline bool ring_is_filling(void *ring, const struct control *control)
{
    return bpf_ringbuf_query(ring, BPF_RB_AVAIL_DATA) >= control->wake_at_bytes;
}

/* Returns 0, or a negative number if the record does not fit. */
static __always_inline long ring_send(void *record, __u64 size, enum wake wake)
{
    const struct control *control = only_value(&control_map);
    if (!control)
        return -1;
    void *ring = ring_of_this_cpu(control);
    if (!ring)
        return -1;
    bool wakes = wake == WAKE_NOW || (wake == WAKE_WHEN_FILLING && ring_is_filling(ring, control));
    return bpf_ringbuf_output(ring, record, size, wakes ? BPF_RB_FORCE_WAKEUP : BPF_RB_NO_WAKEUP);
}

static __always_inline void count_lost_samples(enum loss_cause cause, __u32 count)
{
    struct cpu_counters *counts = only_value(&cpu_counters);
    if (counts)
        __sync_fetch_and_add(&counts->lost[cause], count);
}

static __always_inline void count_lost_sample(enum loss_cause cause)
{
    count_lost_samples(cause, 1);
}
