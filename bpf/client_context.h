/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* Reads a sample's span and labels from the program's memory, so lost events do no harm. */
#pragma once

#include "arch.h"
#include "capture.h"

#include "abi/client.h"

struct {
    __uint(type, BPF_MAP_TYPE_LRU_HASH);
    __uint(max_entries, 8192);
    __type(key, __u32);
    __type(value, struct client_place);
} client_places SEC(".maps");

struct client_reading {
    struct client_directory directory;
    __u64 pthread, addr;
    struct client_part part;
};

DEFINE_PER_CPU(client_scratch, struct client_reading);

/* The scratch space with the directory of the process, or NULL if that is no client. */
static __always_inline struct client_reading *client_open(const struct capture *capture, __u32 pid,
                                                          __u64 first_stack_top)
{
    const struct control *control = only_value(&control_map);
    if (!control || !control->has_clients)
        return NULL;
    const struct client_place *place = bpf_map_lookup_elem(&client_places, &pid);
    struct client_reading *reading = only_value(&client_scratch);
    if (!place || !reading || place->first_stack_top != first_stack_top ||
        read_user(capture, &reading->directory, sizeof(reading->directory),
                  place->root_addr + CLIENT_MAILBOX_ROOM))
        return NULL;
    return reading;
}

/* Sends the context at `addr`. Of two, the later is the outer one. */
static __always_inline void client_send_context(const struct capture *capture,
                                                struct client_reading *reading, __u64 addr)
{
    struct client_context *context = &reading->part.context;
    const __u64 fixed_size = offsetof(struct client_context, texts);
    if (read_user(capture, context, fixed_size, addr) || context->magic != CLIENT_MAGIC)
        return;
    __u64 size = context->size;
    barrier_var(size);
    if (size <= CLIENT_TEXTS_SIZE && !read_user(capture, context->texts, size, addr + fixed_size))
        send_part(capture, &reading->part, offsetof(struct client_part, context.texts) + size,
                  RECORD_CLIENT_PART);
}

/* Replaces `addr` with the pointer that lies `offset` bytes after it. A failure leaves 0. */
static __always_inline void client_follow(const struct capture *capture,
                                          struct client_reading *reading, __u64 offset)
{
    read_user(capture, &reading->addr, sizeof(reading->addr), reading->addr + offset);
}

/* Does what pthread_getspecific does. */
DEFINE_STEP(send_thread_context)
{
    struct client_reading *reading = only_value(&client_scratch);
    if (!reading || !reading->directory.libc)
        return 1;
    __u64 key = reading->directory.thread_key;
    bool is_glibc = reading->directory.libc == CLIENT_GLIBC;
    reading->addr = reading->pthread;
    /* glibc has blocks of 32 keys, each with a serial number before its value. */
    client_follow(capture, reading, is_glibc ? PTHREAD_KEY_BLOCKS + key / 32 * 8 : MUSL_KEY_VALUES);
    client_follow(capture, reading, is_glibc ? key % 32 * 16 + 8 : key * 8);
    if (!reading->addr)
        return 1;
    client_follow(capture, reading, 0);
    client_send_context(capture, reading, reading->addr);
    return 1;
}

static __always_inline void send_client_context(struct capture *capture, struct task_struct *task,
                                                const struct process_id *id)
{
    struct client_reading *reading = client_open(capture, id->pid, id->first_stack_top);
    if (!reading)
        return;
    reading->pthread = pthread_of(task);
    repeat(capture, send_thread_context, 1);
}
