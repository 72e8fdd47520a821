/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/*
 * Finds a task by the number that a target knows it by. The kernel's helper for that is newer than
 * wall mode, and knows only the first PID namespace. What is found may end at any time, so it is
 * only an address, to be read with BPF_CORE_READ.
 */
#pragma once

#include "arch.h"
#include "target.h"

enum {
    MAX_PID_TABLE_DEPTH = 6,
    XARRAY_TAG_MASK = 3,
    XARRAY_NODE_TAG = 2,
};

/* Takes a step down from a node of the table. Global, as is the next, to be verified once. */
__noinline __u64 pid_table_child(__u64 entry, __u32 number)
{
    struct xa_node *node = (void *)(entry - XARRAY_NODE_TAG);
    if ((entry & XARRAY_TAG_MASK) != XARRAY_NODE_TAG)
        return entry;
    __u32 slot_count = bpf_core_field_size(node->slots) / sizeof(entry);
    __u32 slot = number >> BPF_CORE_READ(node, shift) & (slot_count - 1);
    bpf_probe_read_kernel(&entry, sizeof(entry),
                          (void *)node + bpf_core_field_offset(node->slots) + slot * sizeof(entry));
    return entry;
}

/* The task that has `tid` in the innermost namespace of the task at `asker_addr`; or 0. */
__noinline __u64 find_task(__u64 asker_addr, __u32 tid)
{
    struct task_struct *task = (void *)asker_addr;
    struct pid *pid = BPF_CORE_READ(task, thread_pid);
    __u32 level = BPF_CORE_READ(pid, level);
    struct own_upid own;
    if (tid - 1 >= MAX_PID || read_upid(pid, level, &own))
        return 0;
    struct pid_namespace *namespace = (void *)own.ns;
    if (!bpf_core_field_exists(namespace->idr.idr_rt.xa_head))
        return 0;
    __u64 entry = (__u64)BPF_CORE_READ(namespace, idr.idr_rt.xa_head);
#pragma unroll
    for (int depth = 0; depth < MAX_PID_TABLE_DEPTH; depth++)
        entry = pid_table_child(entry, tid);
    /* The table can change under us, and a number beyond its end wraps round. */
    if (number_in_namespace(entry, level, own.ns) != tid)
        return 0;
    __u64 link = (__u64)BPF_CORE_READ((struct pid *)entry, tasks[0].first);
    return link ? link - bpf_core_field_offset(task->pid_links) : 0;
}

/* The C library keeps a thread's number in its struct pthread, and the kernel confirms it. */
static __always_inline struct task_struct *find_task_of_pthread(const struct capture *capture,
                                                                __u64 task_addr, __u64 pthread)
{
    const __u32 offsets[] = { PTHREAD_TID_OFFSETS };
#pragma unroll
    for (__u32 i = 0; i < sizeof(offsets) / sizeof(*offsets); i++) {
        __u32 tid = 0;
        read_user(capture, &tid, sizeof(tid), pthread + offsets[i]);
        struct task_struct *task = (void *)find_task(task_addr, tid);
        if (task && pthread_of_address(task) == pthread)
            return task;
    }
    return NULL;
}
