/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/*
 * Sends the pprof labels of a thread's goroutine. A set of labels never changes once a goroutine
 * has it. Go's frames need no walker, as they lie on the machine stack.
 */
#pragma once

#include "labels.h"
#include "runtime/go/stacks.h"

enum {
    GO_MAX_LABELS = 64,
    GO_BUCKET_SLOTS = 8,
    GO_MAX_BUCKETS = 48,
    GO_LEAST_TOP_HASH = 5, /* those below mark a slot as empty or moved */
};

struct go_string {
    __u64 addr, size;
};

struct go_map {
    __u64 count;
    __u8 flags, bucket_bits, unused[6];
    __u64 buckets, old_buckets;
};

/* Of a map[string]string. */
struct go_bucket {
    __u8 top_hashes[GO_BUCKET_SLOTS];
    struct go_string keys[GO_BUCKET_SLOTS], values[GO_BUCKET_SLOTS];
    __u64 overflow;
};

struct go_label_walk {
    struct go_label_layout layout;
    struct go_thread thread;
    __u64 thread_pointer, g_guess, has_found_thread;
    struct go_string pair[2];
    __u64 next, left; /* in an array of pairs or of buckets */
    struct go_map map;
    struct go_bucket bucket;
    __u64 slot;
};

DEFINE_PER_CPU(go_label_scratch, struct go_label_walk);

struct {
    __uint(type, BPF_MAP_TYPE_LRU_HASH);
    __uint(max_entries, 1024);
    __type(key, __u64);
    __type(value, struct go_label_layout);
} go_layouts SEC(".maps");

DEFINE_STEP(go_send_pair)
{
    const struct go_label_walk *walk = only_value(&go_label_scratch);
    struct label_part *label = only_value(&label_scratch);
    return !walk || !label ||
           label_read_key(capture, label, walk->pair[0].addr, walk->pair[0].size) ||
           label_send_from(capture, label, LABEL_AS_UTF8, walk->pair[1].addr, walk->pair[1].size);
}

DEFINE_STEP(go_send_element)
{
    struct go_label_walk *walk = only_value(&go_label_scratch);
    if (!walk || !walk->left-- || read_user(capture, walk->pair, sizeof(walk->pair), walk->next))
        return 1;
    walk->next += sizeof(walk->pair);
    repeat(capture, go_send_pair, 1);
    return 0;
}

DEFINE_STEP(go_send_slot)
{
    struct go_label_walk *walk = only_value(&go_label_scratch);
    if (!walk)
        return 1;
    __u64 slot = walk->slot++ % GO_BUCKET_SLOTS;
    if (walk->bucket.top_hashes[slot] < GO_LEAST_TOP_HASH)
        return 0;
    walk->pair[0] = walk->bucket.keys[slot];
    walk->pair[1] = walk->bucket.values[slot];
    repeat(capture, go_send_pair, 1);
    return 0;
}

/* Each bucket is followed by those that it has overflowed into. A map that has grown may have
 * entries left in its old buckets. */
DEFINE_STEP(go_send_bucket)
{
    struct go_label_walk *walk = only_value(&go_label_scratch);
    if (!walk)
        return 1;
    __u64 addr = walk->bucket.overflow;
    if (!addr) {
        if (!walk->left) {
            walk->next = walk->map.old_buckets;
            walk->left = (1U << walk->map.bucket_bits % 8) / 2;
            walk->map.old_buckets = 0;
        }
        if (!walk->next || !walk->left--)
            return 1;
        addr = walk->next;
        walk->next += sizeof(walk->bucket);
    }
    if (read_user(capture, &walk->bucket, sizeof(walk->bucket), addr))
        return 1;
    repeat(capture, go_send_slot, GO_BUCKET_SLOTS);
    return 0;
}

DEFINE_STEP(go_send_labels)
{
    struct go_label_walk *walk = only_value(&go_label_scratch);
    __u64 labels = 0, head[2] = { 0, 0 };
    if (!walk || !read_go_thread(capture, &walk->thread, walk->g_guess, walk->thread_pointer))
        return 1;
    walk->has_found_thread = true;
    if (walk->thread.goroutine_addr)
        read_user(capture, &labels, sizeof(labels),
                  walk->thread.goroutine_addr + walk->layout.g_labels);
    if (!may_be_go_pointer(labels) ||
        read_user(capture, head, walk->layout.is_slice ? sizeof(head) : sizeof(*head), labels) ||
        !head[0])
        return 1;
    if (walk->layout.is_slice) {
        walk->next = head[0];
        walk->left = head[1];
        repeat(capture, go_send_element, GO_MAX_LABELS);
    } else if (!read_user(capture, &walk->map, sizeof(walk->map), head[0])) {
        walk->next = walk->map.buckets;
        walk->left = 1U << walk->map.bucket_bits % 8;
        walk->bucket.overflow = 0;
        repeat(capture, go_send_bucket, GO_MAX_BUCKETS);
    }
    return 1;
}

static __always_inline bool go_find_layout(const struct capture *capture,
                                           struct go_label_walk *walk, __u64 key, __u64 base_addr)
{
    const struct go_label_layout *layout = bpf_map_lookup_elem(&go_layouts, &key);
    if (!layout)
        return false;
    walk->layout = *layout;
    return !read_user(capture, &walk->next, sizeof(walk->next), base_addr + layout->store_addr) &&
           walk->next == walk->layout.store_bytes;
}

static __always_inline bool send_go_stack(struct capture *capture, struct task_struct *task,
                                          const struct sample_record *sample)
{
    struct go_label_walk *walk = only_value(&go_label_scratch);
    __u64 code_addr = BPF_CORE_READ(task, mm, start_code);
    if (!walk ||
        !(go_find_layout(capture, walk, BPF_CORE_READ(task, mm, end_code) - code_addr, code_addr) ||
          go_find_layout(capture, walk, go_process_key(sample->id.pid), 0)))
        return true;
    /* The g is sought where runtime/go/stacks.h seeks it. */
    walk->thread_pointer = thread_pointer(task);
    read_user(capture, &walk->g_guess, sizeof(walk->g_guess),
              walk->thread_pointer + GO_G_THREAD_OFFSET);
    walk->has_found_thread = false;
    repeat(capture, go_send_labels, 1);
    walk->g_guess = sample->user.registers[GO_G_REGISTER];
    if (!walk->has_found_thread)
        repeat(capture, go_send_labels, 1);
    return true;
}
