// SPDX-License-Identifier: MIT OR GPL-2.0-only
/*
 * Calls: counts each one by thread, function and caller, and sends the stacks of some.
 * A sample carries the count so far, so one that is left out or lost changes no total.
 */
#include "arch_calls.h"
#include "sample.h"
#include "usdt.h"

#include <bpf/bpf_tracing.h>

#include "abi/calls.h"

char LICENSE[] SEC("license") = "Dual MIT/GPL";

/* An edge gives a stack for each of its first calls, and then ever fewer: about 2,800 each time
 * that its count doubles. Once a CPU has sent many in all, both figures fall to a 64th. */
enum {
    FIRST_STACKS = 4096,
    FIRST_STACKS_WHEN_MANY = 64,
    MANY_STACKS = 100000,
};

struct call_sampler {
    __u32 busy; /* these programs can be pre-empted by one another, and share their scratch */
    __u32 epoch, stacks;
};

DEFINE_MAPPED(call_settings, struct call_settings);
DEFINE_PER_CPU(call_sampler, struct call_sampler);
DEFINE_WALKER_SLOTS(probe_walkers);
DEFINE_WALKER_SLOTS(syscall_walkers);

struct {
    __uint(type, BPF_MAP_TYPE_HASH);
    __uint(max_entries, MAX_EDGES);
    __type(key, struct edge_key);
    __type(value, struct edge_count);
} call_edges SEC(".maps");

static __always_inline struct edge_count *
find_edge(const struct control *control, struct task_struct *task, __u32 counted, __u64 caller_addr)
{
    struct edge_key key = { caller_addr, counted, visible_tid(control, task),
                            (__u32)task->start_time, (__u32)task->self_exec_id };
    struct edge_count *edge = bpf_map_lookup_elem(&call_edges, &key);
    if (edge)
        return edge;
    struct edge_count first = { .pid = visible_pid(control, task) };
    bpf_map_update_elem(&call_edges, &key, &first, BPF_NOEXIST);
    return bpf_map_lookup_elem(&call_edges, &key);
}

/* The gaps are random, or a caller that alternates with another might never be seen. */
static __always_inline void plan_next_sample(struct call_sampler *sampler, struct edge_count *edge)
{
    sampler->stacks = sampler->epoch == edge->epoch ? sampler->stacks + 1 : 0;
    sampler->epoch = edge->epoch;
    __u64 mean_gap = (edge->count - edge->count_before_epoch) /
                     (sampler->stacks < MANY_STACKS ? FIRST_STACKS : FIRST_STACKS_WHEN_MANY);
    edge->next_sample = edge->count + 1 + bpf_get_prandom_u32() % (2 * mean_gap + 1);
}

/* Tells whose the edge is, with neither scratch space nor much of the ring. */
static __always_inline void announce(const struct control *control, void *ring,
                                     const struct capture *capture, struct edge_count *edge,
                                     struct counted_call call)
{
    struct sample_record *sample =
        bpf_ringbuf_reserve(ring, offsetof(struct sample_record, kernel_addrs), 0);
    if (!sample)
        return;
    sample_begin(sample, capture, control, bpf_get_current_task_btf());
    sample->flags = SAMPLE_WITHOUT_STACKS;
    sample->call = call;
    bpf_ringbuf_submit(sample, BPF_RB_NO_WAKEUP);
    edge->is_announced = true;
}

static __always_inline bool is_admitted(const struct control *control,
                                        const struct call_settings *settings,
                                        struct task_struct *task)
{
    if (settings->admission != ADMIT_STARTED)
        return settings->admission == ADMIT_ALL;
    __u32 pid = visible_pid(control, task);
    return settings->started.words[pid % MAX_PID / 64] >> pid % 64 & 1;
}

static __always_inline void count_call(void *ctx, void *walkers, __u32 counted, __u64 caller_addr,
                                       bool is_loop)
{
    const struct control *control = only_value(&control_map);
    struct call_settings *settings = only_value(&call_settings);
    struct task_struct *task = bpf_get_current_task_btf();
    if (!control || !settings || !settings->is_on || !control->recording ||
        !is_target(control, task) || !is_admitted(control, settings, task))
        return;
    struct edge_count *edge = find_edge(control, task, counted, caller_addr);
    if (!edge) {
        __sync_fetch_and_add(&settings->unplaced[counted % MAX_COUNTED], is_loop ? -1 : 1);
        return;
    }
    if (is_loop || edge->is_looping) {
        edge->is_looping = is_loop;
        return;
    }
    if (edge->epoch != settings->epoch) {
        edge->epoch = settings->epoch;
        edge->count_before_epoch = edge->count;
        edge->next_sample = edge->is_announced = 0;
    }
    if (++edge->count < edge->next_sample)
        return;

    struct call_sampler *sampler = only_value(&call_sampler);
    struct sample_record *sample = only_value(&sample_scratch);
    void *ring = ring_of_this_cpu(control);
    if (!sampler || !sample || !ring)
        return;
    struct capture capture = capture_begin(MODE_CALLS);
    struct counted_call call = { edge->count, caller_addr, counted };
    /* Half of the ring is left to other modes' samples, and to each edge's first. */
    __u64 limit = control->wake_at_bytes * (edge->is_announced ? 2 : 3);
    if (bpf_ringbuf_query(ring, BPF_RB_AVAIL_DATA) > limit ||
        __sync_lock_test_and_set(&sampler->busy, 1)) {
        if (!edge->is_announced)
            announce(control, ring, &capture, edge, call);
        return;
    }
    edge->is_announced = true;
    plan_next_sample(sampler, edge);
    sample_begin(sample, &capture, control, task);
    sample->call = call;
    sample_finish(ctx, walkers, sample, &capture, task);
    sampler->busy = 0;
}

SEC("uprobe")
int hotwalk_call(struct pt_regs *ctx)
{
    union call_probe probe = { probe_cookie(ctx) };
    bool is_loop = probe.kind >= PROBE_AT_LOOP;
    if (is_loop && !jump_is_taken(ctx, probe.kind - PROBE_AT_LOOP))
        return 0;
    /* Like a return address, it lies just past the code that it stands for. */
    __u64 caller_addr = probe.kind == PROBE_IN_CALLER ? probed_ip(ctx) + 1
                                                      : probed_return_addr(ctx, probe.return_words);
    count_call(ctx, &probe_walkers, probe.counted, caller_addr, is_loop);
    return 0;
}

SEC("raw_tp/sys_enter")
int BPF_PROG(hotwalk_syscall, const struct pt_regs *saved, unsigned long number)
{
    const struct call_settings *settings = only_value(&call_settings);
    __u32 counted = settings && number < MAX_SYSCALLS ? settings->syscalls[number] : 0;
    if (counted && syscall_is_native(saved))
        count_call(ctx, &syscall_walkers, counted - 1, probed_ip(saved), false);
    return 0;
}
