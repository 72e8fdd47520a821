// SPDX-License-Identifier: MIT OR GPL-2.0-only
/*
 * Hears what programs say through clients/; see abi/client.h.
 *
 * The kernel skips a program on a CPU where a call of it was preempted. So each hook has two, and
 * whichever runs first takes the call.
 */
#include "arch_kernels.h"
#include "client_context.h"
#include "target.h"

#include <bpf/bpf_tracing.h>

char LICENSE[] SEC("license") = "Dual MIT/GPL";

struct {
    __uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
    __uint(max_entries, 2);
    __type(key, __u32);
    __type(value, struct client_record);
} client_records SEC(".maps");

/* By the kernel's TID. */
struct {
    __uint(type, BPF_MAP_TYPE_LRU_HASH);
    __uint(max_entries, 4096);
    __type(key, __u32);
    __type(value, __u64);
} last_calls SEC(".maps");

static __always_inline bool is_taken(struct task_struct *task, __u64 serial)
{
    __u32 tid = task->pid;
    __u64 call = serial + (task->start_time + task->self_exec_id) * 0x9e3779b97f4a7c15;
    __u64 *last = bpf_map_lookup_elem(&last_calls, &tid);
    if (last)
        return __sync_lock_test_and_set(last, call) == call;
    bpf_map_update_elem(&last_calls, &tid, &call, BPF_ANY);
    return false;
}

/* Returns true if it is news. */
static __always_inline bool note_place(struct control *control, const struct client_record *record)
{
    struct client_place place = { record->root_addr, record->id.first_stack_top };
    const struct client_place *known = bpf_map_lookup_elem(&client_places, &record->id.pid);
    if (known && known->root_addr == place.root_addr &&
        known->first_stack_top == place.first_stack_top)
        return false;
    bpf_map_update_elem(&client_places, &record->id.pid, &place, BPF_ANY);
    if (!control->has_clients)
        control->has_clients = true;
    return true;
}

static __always_inline bool is_served(const struct control *control, __u64 kind)
{
    return kind < CLIENT_START || control->served_requests >> kind & 1;
}

/* Spans and markers leave half of the ring to the samples. */
static __always_inline bool has_room(const struct control *control, __u64 kind)
{
    void *ring = ring_of_this_cpu(control);
    __u64 quarters = kind == CLIENT_BEGIN || kind == CLIENT_MARK ? 2 : 3;
    return ring && bpf_ringbuf_query(ring, BPF_RB_AVAIL_DATA) < quarters * control->wake_at_bytes;
}

/* Under --tid, the other threads still ask and request for their process. */
static __always_inline bool is_heard(const struct control *control, struct task_struct *task,
                                     __u64 kind)
{
    if (is_target(control, task))
        return true;
    __u32 pid = visible_pid(control, task);
    return control->target_kind == TARGET_THREADS && (kind == CLIENT_ASK || kind >= CLIENT_START) &&
           bpf_map_lookup_elem(&client_places, &pid);
}

__noinline int hear_client(__u32 copy, __u64 word, __u64 root_addr, __u64 event_addr, __u64 serial)
{
    struct task_struct *task = bpf_get_current_task_btf();
    struct control *control = only_value(&control_map);
    struct client_record *record = bpf_map_lookup_elem(&client_records, &copy);
    __u64 kind = word & 0xff, size = word >> 8;
    if (!control || !record || kind >= CLIENT_KIND_COUNT || !is_served(control, kind) ||
        !is_heard(control, task, kind) || is_taken(task, serial))
        return 0;
    identify(control, task, &record->id);
    record->root_addr = root_addr;
    if (kind == CLIENT_ASK)
        bpf_send_signal_thread(CLIENT_ANSWER);
    if (!note_place(control, record) && kind == CLIENT_ASK)
        return 0;

    record->header = (struct record_header){ RECORD_CLIENT, .time_ns = bpf_ktime_get_ns() };
    record->kind = kind;
    record->serial = serial;
    record->cgroup_id = cgroup_id_of(task);
    record->v1_cgroup_id = v1_cgroup_id_of(control, task);
    struct task_struct *leader = BPF_CORE_READ(task, group_leader);
    bpf_core_read(record->process_name, TASK_NAME_SIZE, &leader->comm);
    bpf_core_read(record->thread_name, TASK_NAME_SIZE, &task->comm);
    barrier_var(size);
    if (size > sizeof(record->event) || !has_room(control, kind) ||
        bpf_probe_read_user(&record->event, size, (const void *)event_addr) ||
        ring_send(record, offsetof(struct client_record, event) + size,
                  kind >= CLIENT_START ? WAKE_NOW : WAKE_WHEN_FILLING)) {
        __sync_fetch_and_add(kind == CLIENT_BEGIN  ? &control->lost_spans
                             : kind == CLIENT_MARK ? &control->lost_markers
                                                   : &control->lost_client_calls,
                             kind != CLIENT_ASK);
    } else if (kind >= CLIENT_START) {
        bpf_send_signal_thread(CLIENT_ANSWER);
    }
    return 0;
}

#define DEFINE_HOOK(section, name, copy)                                                        \
    SEC(section)                                                                                \
    int BPF_PROG(name, int option, __u64 word, __u64 root_addr, __u64 event_addr, __u64 serial) \
    {                                                                                           \
        if (option == CLIENT_PRCTL)                                                             \
            hear_client(copy, word, root_addr, event_addr, serial);                             \
        return 0;                                                                               \
    }

DEFINE_HOOK("raw_tp/task_prctl_unknown", hotwalk_client, 0)
DEFINE_HOOK("raw_tp/task_prctl_unknown", hotwalk_client2, 1)
/* Before Linux 6.14. Every prctl passes this function, with or without security modules. */
DEFINE_HOOK("fentry/cap_task_prctl", hotwalk_prctl, 0)
DEFINE_HOOK("fentry/cap_task_prctl", hotwalk_prctl2, 1)

#if ARCH_MAY_NEED_KPROBES
/* It cannot be pre-empted, so one copy will do. */
SEC("kprobe/security_task_prctl")
int BPF_KPROBE(hotwalk_kprobe, int option, __u64 word, __u64 root_addr, __u64 event_addr,
               __u64 serial)
{
    if (option == CLIENT_PRCTL)
        hear_client(0, word, root_addr, event_addr, serial);
    return 0;
}
#endif
