// SPDX-License-Identifier: MIT OR GPL-2.0-only
/*
 * Heap: takes the stacks of sampled allocations, and pairs frees with them. A block is in
 * heap_blocks exactly while it lives, so user space can make up for any record that was lost.
 */
#include "mode/heap_calls.h"
#include "sample.h"
#include "usdt.h"

#include <bpf/bpf_tracing.h>

char LICENSE[] SEC("license") = "Dual MIT/GPL";

struct {
    __uint(type, BPF_MAP_TYPE_HASH);
    __uint(max_entries, MAX_HEAP_BLOCKS);
    __type(key, struct heap_key);
    __type(value, __u64);
} heap_blocks SEC(".maps");

/* A probe's program can be pre-empted by another, and they share their scratch. */
DEFINE_PER_CPU(heap_busy, __u32);
DEFINE_WALKER_SLOTS(heap_walkers);

static __always_inline __u64 own_space(void)
{
    return address_space_id(bpf_get_current_task_btf()->mm);
}

static __always_inline long send_event(enum heap_event event, __u32 pid, __u64 space, __u64 id)
{
    struct heap_record record = {
        { .type = RECORD_MODE_PIECE + MODE_HEAP, .time_ns = bpf_ktime_get_ns() },
        event,
        pid,
        space,
        id,
    };
    return ring_send(&record, sizeof(record), WAKE_WHEN_FILLING);
}

/* Any thread's free counts, target or not, and also during a pause. */
__noinline int end_block(__u64 addr, __u32 event)
{
    struct heap_control *heap = only_value(&heap_control);
    struct heap_key key = { own_space(), addr };
    const __u64 *known = bpf_map_lookup_elem(&heap_blocks, &key);
    if (!heap || !known || heap->is_frozen)
        return 0;
    __u64 id = *known;
    bpf_map_delete_elem(&heap_blocks, &key);
    if (send_event(event, 0, key.space, id))
        __sync_fetch_and_add(&heap->lost_frees, 1);
    return 0;
}

/* Older verifiers do not let a global function have a probe's context. */
struct hit {
    __u64 hook;
    __u64 arguments[3];
    __u64 ip, sp, result;
};

static __always_inline void read_hit(struct pt_regs *ctx, struct hit *hit)
{
    *hit = (struct hit){ probe_cookie(ctx),
                         { PT_REGS_PARM1(ctx), PT_REGS_PARM2(ctx), PT_REGS_PARM3(ctx) },
                         PT_REGS_IP(ctx),
                         PT_REGS_SP(ctx),
                         PT_REGS_RC(ctx) };
    /* Only a USDT probe has a spec. */
    if (!(bpf_get_attach_cookie(ctx) >> 32))
        return;
    usdt_argument(ctx, 0, &hit->arguments[0]);
    usdt_argument(ctx, 1, &hit->arguments[1]);
    usdt_argument(ctx, 2, &hit->arguments[2]);
}

/* Global, so that the kinds of hook do not multiply the verifier's paths. Returns whether the
 * block is a sample. */
__noinline int follow_hit(const struct hit *hit, struct heap_sample *block)
{
    const struct control *control = only_value(&control_map);
    if (!control || !hit || !block)
        return 0;
    __u64 hook = hit->hook;
    __u64 first = hit->arguments[0], second = hit->arguments[1], third = hit->arguments[2];
    if (hook == HEAP_FREE || hook == HEAP_TEARDOWN || hook == HEAP_CALL_ADDRESS_SIZE)
        end_block(first, hook == HEAP_TEARDOWN ? HEAP_EVENT_TEARDOWN : HEAP_EVENT_FREE);
    if (hook == HEAP_FREE || hook == HEAP_TEARDOWN)
        return 0;
    struct task_struct *task = bpf_get_current_task_btf();
    bool is_of_target = is_target(control, task), counts = control->recording && is_of_target;
    if (hook == HEAP_BLIND) {
        if (is_of_target)
            send_event(HEAP_EVENT_BLIND, visible_pid(control, task), 0, first);
        return 0;
    }
    if (hook == HEAP_RETURN)
        return end_call(hit->sp, hit->result, block) && counts;
    if (hook == HEAP_CLEARING)
        return (__u32)second == 0 && end_call(hit->sp, first, block) && counts;
    if (!counts)
        return 0;
    if (hook == HEAP_ALLOC)
        *block = (struct heap_sample){ .addr = first, .size = second, .weight = third };
    else if (hook == HEAP_UNFOLLOWED)
        *block = (struct heap_sample){ .size = first, .weight = second };
    else if (hook == HEAP_CALL_RESULT_ALIGNMENT_SIZE)
        begin_call(hit->ip, hit->sp, third, first);
    else if (hook == HEAP_CALL_COUNT_SIZE)
        begin_call(hit->ip, hit->sp, first * second, 0);
    else
        begin_call(hit->ip, hit->sp, hook == HEAP_CALL_SIZE ? first : second, 0);
    return block->weight != 0;
}

/* Gives the block its id, unless it cannot be followed. */
__noinline int begin_block(struct heap_sample *block)
{
    struct heap_control *heap = only_value(&heap_control);
    if (!heap || !block)
        return 0;
    struct heap_key key = { block->space = own_space(), block->addr };
    if (!block->addr)
        return 0;
    /* The address has been given out again, so its last block is gone. */
    end_block(block->addr, HEAP_EVENT_FREE);
    __u64 id = __sync_fetch_and_add(&heap->last_id, 1) + 1;
    if (bpf_map_update_elem(&heap_blocks, &key, &id, BPF_ANY) == 0)
        block->id = id;
    else
        __sync_fetch_and_add(&heap->crowded_bytes, block->weight);
    return 0;
}

__noinline int lose_block(struct heap_sample *block)
{
    struct heap_control *heap = only_value(&heap_control);
    if (!heap || !block)
        return 0;
    struct heap_key key = { block->space, block->addr };
    bpf_map_delete_elem(&heap_blocks, &key);
    __sync_fetch_and_add(&heap->lost_bytes, block->weight);
    return 0;
}

SEC("uprobe")
int hotwalk_heap(struct pt_regs *ctx)
{
    struct heap_sample block = { 0 };
    struct hit hit;
    read_hit(ctx, &hit);
    if (!follow_hit(&hit, &block))
        return 0;
    const struct control *control = only_value(&control_map);
    struct sample_record *sample = only_value(&sample_scratch);
    __u32 *busy = only_value(&heap_busy);
    if (!control || !sample || !busy)
        return 0;
    begin_block(&block);
    if (__sync_lock_test_and_set(busy, 1)) {
        count_lost_sample(LOST_BUSY);
        lose_block(&block);
        return 0;
    }
    struct task_struct *task = bpf_get_current_task_btf();
    struct capture capture = capture_begin(MODE_HEAP);
    sample_begin(sample, &capture, control, task);
    sample->heap = block;
    if (!sample_finish(ctx, &heap_walkers, sample, &capture, task))
        lose_block(&block);
    *busy = 0;
    return 0;
}

/* The side-band tells of an exit too, but only later, when the next process may have begun. */
SEC("raw_tp/sched_process_exit")
int hotwalk_heap_end(void *ctx)
{
    struct task_struct *task = bpf_get_current_task_btf();
    const struct control *control = only_value(&control_map);
    if (control && !BPF_CORE_READ(task, signal, live.counter) && is_target(control, task))
        send_event(HEAP_EVENT_EXIT, visible_pid(control, task), 0, 0);
    return 0;
}
