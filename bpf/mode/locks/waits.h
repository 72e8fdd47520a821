/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* Tells which lock a thread waits for, who holds it, and who ends the wait. */
#pragma once

#include <bpf/bpf_tracing.h>

#include "mode/locks/find_task.h"
#include "mode/locks/shapes.h"
#include "runtime/lock.h"

/* Only a thread that a pass has found at a futex has one. */
struct lock_look {
    struct futex_call call; /* all zero if it was elsewhere at the last look */
    struct runtime_lock of_runtime;
    struct lock_wait wait;
    struct lock_wake last_wake;
    __u32 awaits_waker; /* user space has heard of `wait`, and not of its end */
};

struct {
    __uint(type, BPF_MAP_TYPE_TASK_STORAGE);
    __uint(map_flags, BPF_F_NO_PREALLOC);
    __type(key, int);
    __type(value, struct lock_look);
} lock_looks SEC(".maps");

struct lock_scratch {
    union lock_bytes bytes;
    struct lock_owner owner;
    struct task_struct *waiter, *holder; /* only addresses */
    struct lock_piece piece;
};

DEFINE_PER_CPU(lock_scratch, struct lock_scratch);

/* A step that has the thread's look and the scratch space at hand. */
#define DEFINE_LOCK_STEP(name)                                                              \
    static __always_inline void name##_of(struct capture *capture, struct lock_look *look,  \
                                          struct lock_scratch *scratch);                    \
    DEFINE_STEP(name)                                                                       \
    {                                                                                       \
        struct lock_look *look = bpf_task_storage_get(&lock_looks, capture->task, NULL, 0); \
        struct lock_scratch *scratch = only_value(&lock_scratch);                           \
        if (look && scratch)                                                                \
            name##_of(capture, look, scratch);                                              \
        return 1;                                                                           \
    }                                                                                       \
    static __always_inline void name##_of(struct capture *capture, struct lock_look *look,  \
                                          struct lock_scratch *scratch)

/* A global function takes no pointer into the kernel, so it is made a plain number. */
static __always_inline __u64 task_address(struct task_struct *task)
{
    __u64 addr = 0;
    bpf_probe_read_kernel(&addr, sizeof(addr), &task);
    return addr;
}

/* Global, so that the verifier walks it once. */
__noinline int describe_thread(__u64 task_addr, struct other_thread *thread)
{
    const struct control *control = only_value(&control_map);
    struct task_struct *task = (void *)task_addr;
    if (!control || !thread)
        return 0;
    struct task_struct *leader = BPF_CORE_READ(task, group_leader);
    thread->pid = nested_tid(control, leader);
    thread->tid = nested_tid(control, task);
    bpf_core_read(thread->name, TASK_NAME_SIZE, &task->comm);
    bpf_core_read(thread->process_name, TASK_NAME_SIZE, &leader->comm);
    return 0;
}

static __always_inline void find_runtime_owner(const struct capture *capture,
                                               const struct runtime_lock *lock,
                                               struct lock_owner *owner)
{
    __u32 locked = 0;
    __u64 state = 0;
    read_user(capture, &locked, sizeof(locked), lock->addr + lock->locked_offset);
    read_user(capture, &state, sizeof(state), lock->addr + lock->state_offset);
    if (locked == 1 && may_be_user_addr(state))
        read_user(capture, &owner->pthread, sizeof(owner->pthread), state + lock->pthread_offset);
    owner->kind = LOCK_OF_RUNTIME;
    owner->watch =
        (struct lock_watch){ lock->addr, state, 1, lock->state_offset, lock->locked_offset };
}

DEFINE_LOCK_STEP(lock_read_owner)
{
    struct lock_owner *owner = &scratch->owner;
    *owner = (struct lock_owner){ .watch.addr = look->call.addr, .kind = LOCK_FUTEX };
    if (look->of_runtime.addr)
        find_runtime_owner(capture, &look->of_runtime, owner);
    else if (may_show_owner(&look->call))
        find_lock_owner(capture, &look->call, &scratch->bytes, owner);
}

/*
 * A lock in shared memory may be another process's. Its owner's number may then be of another
 * namespace, or of a process that is gone, so only one that runs the same program is believed.
 */
static __always_inline bool may_hold(struct task_struct *holder, struct task_struct *waiter,
                                     bool is_shared)
{
    struct mm_struct *theirs = BPF_CORE_READ(holder, mm), *ours = BPF_CORE_READ(waiter, mm);
    return theirs == ours ||
           (is_shared && theirs &&
            BPF_CORE_READ(theirs, exe_file, f_inode) == BPF_CORE_READ(ours, exe_file, f_inode));
}

DEFINE_LOCK_STEP(lock_find_holder)
{
    struct lock_owner *owner = &scratch->owner;
    __u64 waiter = (__u64)scratch->waiter;
    struct task_struct *holder = owner->pthread
                                     ? find_task_of_pthread(capture, waiter, owner->pthread)
                                     : (void *)find_task(waiter, owner->tid);
    scratch->holder =
        holder && may_hold(holder, scratch->waiter, look->call.is_shared) ? holder : NULL;
    /* A join expects the number of the thread, whose end has the kernel clear it. */
    if (owner->kind == LOCK_FUTEX && look->call.is_shared) {
        struct task_struct *joined = (void *)find_task(waiter, look->call.value);
        if (joined && (__u64)BPF_CORE_READ(joined, clear_child_tid) == look->call.addr)
            owner->kind = LOCK_JOIN;
    }
}

static __always_inline bool is_preempted_by_pass(struct task_struct *task)
{
    /* One reading of the clock serves both sides of a switch. */
    return bpf_core_field_exists(task->sched_info.last_queued) &&
           BPF_CORE_READ(task, sched_info.last_queued) ==
               bpf_get_current_task_btf()->sched_info.last_arrival;
}

/*
 * For a waiter whose lock names it as the owner. If it has been woken, it may have taken the lock
 * by now, and the kernel hands over a priority-inheriting futex before it wakes. In shared memory
 * the number may be that of a thread in another PID namespace.
 */
static __always_inline bool has_locked_twice(struct task_struct *waiter,
                                             const struct lock_look *look, enum lock_kind kind)
{
    return kind == LOCK_OF_LIBC && !look->call.is_shared && waiter->__state & TASK_INTERRUPTIBLE &&
           !waiter->on_cpu && waiter->nvcsw == look->wait.sleep_count;
}

DEFINE_LOCK_STEP(lock_describe_wait)
{
    struct lock_wait *wait = &scratch->piece.wait;
    struct task_struct *holder = scratch->holder;
    *wait = (struct lock_wait){ .addr = scratch->owner.watch.addr,
                                .sleep_count = look->wait.sleep_count,
                                .kind = scratch->owner.kind,
                                .has_timeout = look->call.has_timeout };
    __builtin_memcpy(wait->name, look->of_runtime.name, sizeof(wait->name));
    if (!holder ||
        (holder == scratch->waiter && !has_locked_twice(capture->task, look, wait->kind)))
        return;
    wait->holder_is_on_cpu = BPF_CORE_READ_BITFIELD_PROBED(holder, on_cpu) != 0;
    wait->holder_runs = wait->holder_is_on_cpu || is_preempted_by_pass(holder);
    wait->holder_run_ns = BPF_CORE_READ(holder, se.sum_exec_runtime);
    describe_thread((__u64)holder, &wait->holder);
    watch_lock(BPF_CORE_READ(holder, pid), &scratch->owner.watch);
}

/* Leaves the wait as it is now in the scratch space. */
static __always_inline void examine_wait(struct capture *capture, struct lock_scratch *scratch)
{
    scratch->waiter = capture->task;
    repeat(capture, lock_read_owner, 1);
    repeat(capture, lock_find_holder, 1);
    repeat(capture, lock_describe_wait, 1);
}

/*
 * For a thread that has not run since the last look: whether its lock has changed hands, or the
 * holder has moved.
 */
static __always_inline bool lock_has_news(struct capture *capture)
{
    const struct lock_look *look = bpf_task_storage_get(&lock_looks, capture->task, NULL, 0);
    struct lock_scratch *scratch = only_value(&lock_scratch);
    if (!look || !scratch || !(look->of_runtime.addr || may_show_owner(&look->call)))
        return false;
    examine_wait(capture, scratch);
    const struct lock_wait *now = &scratch->piece.wait;
    return now->holder_runs || now->holder.tid != look->wait.holder.tid ||
           now->holder_run_ns != look->wait.holder_run_ns;
}

/* For one that has, before its stacks are walked. */
static __always_inline void lock_begin_look(struct task_struct *task)
{
    struct futex_call call = futex_call_of(task);
    bool waits = !task->on_cpu && futex_is_awaited(&call);
    struct lock_look *look =
        bpf_task_storage_get(&lock_looks, task, NULL, waits ? BPF_LOCAL_STORAGE_GET_F_CREATE : 0);
    struct runtime_lock *of_runtime = only_value(&runtime_lock);
    if (!look || !of_runtime)
        return;
    look->call = waits ? call : (struct futex_call){ 0 };
    look->of_runtime = *of_runtime = (struct runtime_lock){ 0 };
    look->wait.sleep_count = task->nvcsw;
    look->awaits_waker = waits;
}

static __always_inline void send_lock_piece(struct lock_piece *piece, __u32 tid, __u64 time_ns,
                                            enum lock_news news)
{
    piece->header = (struct record_header){ .type = RECORD_LOCK_PIECE, .time_ns = time_ns };
    piece->tid = tid;
    piece->news = news;
    ring_send(piece, sizeof(*piece), WAKE_NEVER);
}

/* Call before a sample with stacks, or with the same stacks, is sent. */
static __always_inline void lock_send_wait(struct capture *capture,
                                           const struct sample_record *sample)
{
    struct lock_look *look = bpf_task_storage_get(&lock_looks, capture->task, NULL, 0);
    struct lock_scratch *scratch = only_value(&lock_scratch);
    const struct runtime_lock *of_runtime = only_value(&runtime_lock);
    if (!look || !scratch || !of_runtime || !look->call.addr)
        return;
    if (!(sample->flags & SAMPLE_SAME_STACKS))
        look->of_runtime = *of_runtime;
    examine_wait(capture, scratch);
    look->wait = scratch->piece.wait;
    send_lock_piece(&scratch->piece, sample->id.tid, capture->time_ns, LOCK_AWAITED);
    if (look->last_wake.waker.tid && look->last_wake.sleep_count == look->wait.sleep_count) {
        scratch->piece.wake = look->last_wake;
        send_lock_piece(&scratch->piece, sample->id.tid, capture->time_ns, LOCK_WOKEN);
    }
}

/* A timeout or a signal is raised under whichever task is on the CPU, which is not its cause. */
static __always_inline bool wakes_futex(struct task_struct *waker, __u64 addr)
{
    if (waker->flags & PF_EXITING)
        return (__u64)BPF_CORE_READ(waker, clear_child_tid) == addr;
    struct futex_call call = futex_call_of(waker);
    return call.addr == addr && !futex_is_awaited(&call);
}

/* Sends at most one record for each wait that a pass has seen. */
SEC("tp_btf/sched_waking")
int BPF_PROG(hotwalk_waking, struct task_struct *task)
{
    struct lock_look *look = bpf_task_storage_get(&lock_looks, task, NULL, 0);
    const struct control *control = only_value(&control_map);
    if (!look || !control || !control->recording)
        return 0;
    bool is_awaited = look->awaits_waker && look->wait.sleep_count == task->nvcsw;
    look->awaits_waker = false;
    struct task_struct *waker = bpf_get_current_task_btf();
    struct futex_call call = futex_call_of(task);
    if (!task->on_cpu && futex_is_awaited(&call) && wakes_futex(waker, call.addr) &&
        (call.is_shared || BPF_CORE_READ(waker, mm) == BPF_CORE_READ(task, mm))) {
        struct lock_piece piece;
        __builtin_memset(&piece, 0, sizeof(piece));
        piece.wake.sleep_count = task->nvcsw;
        describe_thread(task_address(waker), &piece.wake.waker);
        look->last_wake = piece.wake;
        if (is_awaited)
            send_lock_piece(&piece, visible_tid(control, task), bpf_ktime_get_ns(), LOCK_WOKEN);
    }
    return 0;
}
