/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* Decides whether a task is a target, before any of its memory is read. */
#pragma once

#include "maps.h"

enum {
    MAX_CGROUP_DEPTH = 48,
    MAX_CGROUP_CONTROLLERS = 16,
};

/* The kernel's struct upid, as a local variable that libbpf does not relocate. */
struct own_upid {
    __u32 nr;
    __u64 ns;
};

static __always_inline long read_upid(struct pid *pid, __u32 level, struct own_upid *upid)
{
    void *numbers = (void *)pid + bpf_core_field_offset(pid->numbers);
    return bpf_probe_read_kernel(upid, sizeof(*upid), numbers + level * sizeof(*upid));
}

/* Global, so that the verifier walks it once. The pointer passes as a number. */
__noinline __u32 number_in_namespace(__u64 pid_addr, __u32 level, __u64 namespace)
{
    struct pid *pid = (void *)pid_addr;
    struct own_upid upid;
    if (!pid || BPF_CORE_READ(pid, level) < level || read_upid(pid, level, &upid))
        return 0;
    return upid.ns == namespace ? upid.nr : 0;
}

/* The task's number in our PID namespace, or 0 if it is not visible there. */
static __always_inline __u32 nested_tid(const struct control *control, struct task_struct *task)
{
    return number_in_namespace((__u64)BPF_CORE_READ(task, thread_pid), control->pid_level,
                               control->pid_namespace);
}

static __always_inline __u32 visible_tid(const struct control *control, struct task_struct *task)
{
    return control->pid_level ? nested_tid(control, task) : task->pid;
}

static __always_inline __u32 visible_pid(const struct control *control, struct task_struct *task)
{
    return control->pid_level ? nested_tid(control, BPF_CORE_READ(task, group_leader)) : task->tgid;
}

static __always_inline __u64 *target_word(__u32 id)
{
    struct target_bits *bits = only_value(&target_map);
    return bits ? &bits->words[id % MAX_PID / 64] : NULL;
}

static __always_inline bool has_target_bit(__u32 id)
{
    const __u64 *word = target_word(id);
    return word && (*word >> id % 64 & 1);
}

static __always_inline void set_target_bit(__u32 id, bool value)
{
    __u64 *word = target_word(id);
    __u64 bit = 1ULL << id % 64;
    if (word && value)
        __sync_fetch_and_or(word, bit);
    else if (word && (*word & bit))
        __sync_fetch_and_and(word, ~bit);
}

/* The next four are global, so that the verifier walks each only once. */

/* The group of one controller if that is in the v1 hierarchy, else 0. */
__noinline __u64 cgroup_of_controller(__u64 css_set_addr, __u32 index, __u32 hierarchy)
{
    struct css_set *set = (void *)css_set_addr;
    struct cgroup_subsys_state **states = (void *)set + bpf_core_field_offset(set->subsys), *state;
    if (index >= bpf_core_field_size(set->subsys) / sizeof(*states) ||
        bpf_probe_read_kernel(&state, sizeof(state), states + index))
        return 0;
    struct cgroup *cgroup = BPF_CORE_READ(state, cgroup);
    return BPF_CORE_READ(cgroup, root, hierarchy_id) == hierarchy ? (__u64)cgroup : 0;
}

enum {
    PAST_ROOT = 0,
    AT_ANCESTOR = 1,
};

/* One of the above, or the parent. A cgroup starts with its own state, so the parent state's
 * address is the parent's. */
__noinline __u64 climb_cgroup(__u64 cgroup_addr, __u64 ancestor_id)
{
    struct cgroup *cgroup = (void *)cgroup_addr;
    return BPF_CORE_READ(cgroup, kn, id) == ancestor_id ? AT_ANCESTOR
                                                        : (__u64)BPF_CORE_READ(cgroup, self.parent);
}

__noinline __u64 cgroup_in_hierarchy(__u64 css_set_addr, __u32 hierarchy)
{
    struct css_set *set = (void *)css_set_addr;
    __u64 cgroup = hierarchy ? 0 : (__u64)BPF_CORE_READ(set, dfl_cgrp);
    /* Each try misses the cache. Samples are labelled by the pids controller, one of the last. */
#pragma nounroll
    for (__u32 i = 0; i < MAX_CGROUP_CONTROLLERS && !cgroup; i++)
        cgroup = cgroup_of_controller(css_set_addr, MAX_CGROUP_CONTROLLERS - 1 - i, hierarchy);
    return cgroup;
}

__noinline int is_in_cgroup(__u64 css_set_addr, __u32 hierarchy, __u64 ancestor_id)
{
    __u64 cgroup = cgroup_in_hierarchy(css_set_addr, hierarchy);
#pragma nounroll
    for (int depth = 0; depth < MAX_CGROUP_DEPTH && cgroup > AT_ANCESTOR; depth++)
        cgroup = climb_cgroup(cgroup, ancestor_id);
    return cgroup == AT_ANCESTOR;
}

static __always_inline bool is_target(const struct control *control, struct task_struct *task)
{
    __u32 id = control->target_kind == TARGET_THREADS ? visible_tid(control, task)
                                                      : visible_pid(control, task);
    if (!id)
        return false;
    if (control->target_kind == TARGET_CGROUP)
        return is_in_cgroup((__u64)BPF_CORE_READ(task, cgroups), control->cgroup_hierarchy,
                            control->cgroup_id);
    return control->target_kind == TARGET_ALL || has_target_bit(id);
}

static __always_inline __u32 innermost_pid(struct task_struct *task)
{
    struct pid *pid = BPF_CORE_READ(task, group_leader, thread_pid);
    struct own_upid upid;
    return read_upid(pid, BPF_CORE_READ(pid, level), &upid) ? 0 : upid.nr;
}

static __always_inline void identify(const struct control *control, struct task_struct *task,
                                     struct process_id *id)
{
    id->pid = visible_pid(control, task);
    id->tid = visible_tid(control, task);
    id->own_pid = innermost_pid(task);
    id->start_ns = BPF_CORE_READ(task, group_leader, start_time);
    id->exec_count = task->self_exec_id;
    id->first_stack_top = BPF_CORE_READ(task, mm, start_stack);
}

static __always_inline __u64 cgroup_id_of(struct task_struct *task)
{
    return BPF_CORE_READ(task, cgroups, dfl_cgrp, kn, id);
}

static __always_inline __u64 v1_cgroup_id_of(const struct control *control,
                                             struct task_struct *task)
{
    __u32 hierarchy = control->label_hierarchy;
    if (!hierarchy)
        return 0;
    struct cgroup *cgroup =
        (void *)cgroup_in_hierarchy((__u64)BPF_CORE_READ(task, cgroups), hierarchy);
    return BPF_CORE_READ(cgroup, kn, id);
}
