// SPDX-License-Identifier: MIT OR GPL-2.0-only
/*
 * Stops a target that forks, executes a program or maps code, until user space has set its probes.
 * The kernel binds a probe to one process or to all, and only a stop keeps the first calls.
 */
#include "arch_syscalls.h"
#include "ring.h"
#include "target.h"

#include "abi/probes.h"

#include <bpf/bpf_tracing.h>

char LICENSE[] SEC("license") = "Dual MIT/GPL";

enum {
    SIGSTOP = 19,
    SIGTSTP = 20,
    SIG_IGN = 1,
    PROT_EXEC = 4,
    MAP_ANONYMOUS = 0x20,
    WAIT_FOR_STOPS = 2,
    PIDTYPE_PGID = 2,
    MAX_ERRNO = 4095,
};

/* As in vmlinux.h. They are kept here so that no other object pays for them. */
#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

struct inode___6_6 {
    struct {
        __s64 tv_sec;
        long tv_nsec;
    } i_mtime, __i_mtime; /* NOLINT: the kernel's name until 6.11 */
};

struct inode___held {
    void *i_sb;
    __s64 i_mtime_sec;
    __u32 i_mtime_nsec;
};

struct fdtable {
    struct file **fd;
};

struct files_struct {
    struct fdtable *fdt;
};

struct sighand_struct {
    struct {
        struct {
            void *sa_handler;
        } sa;
    } action[64];
};

struct signal_struct___held {
    struct pid *pids[4];
};

struct task_struct___held {
    unsigned int ptrace;
    struct task_struct *real_parent;
    struct files_struct *files;
    struct sighand_struct *sighand;
};

#pragma clang attribute pop

DEFINE_MAPPED(hold_settings, struct hold_settings);

#if !CHILD_PASSES_SYSCALL_EXIT
/* A bit for each child that is to be held after its first system call, which C libraries make
 * before `fork` returns. */
DEFINE_MAPPED(new_children, struct target_bits);
#endif

struct {
    __uint(type, BPF_MAP_TYPE_HASH);
    __uint(max_entries, MAX_HOLDS);
    __type(key, __u32); /* a TID */
    __type(value, struct hold);
} holds SEC(".maps");

/* Those in which user space has found nothing to probe. */
struct {
    __uint(type, BPF_MAP_TYPE_LRU_HASH);
    __uint(max_entries, 8192);
    __type(key, __u64);
    __type(value, __u8);
} plain_files SEC(".maps");

static __always_inline __u64 mix(__u64 hash, __u64 value)
{
    return (hash ^ hash >> 29) * 0x9e3779b97f4a7c15 + value;
}

static __always_inline __u64 modified_time(struct inode *inode)
{
    struct inode___held *current = (void *)inode;
    struct inode___6_6 *old = (void *)inode;
    if (bpf_core_field_exists(current->i_mtime_sec))
        return mix(BPF_CORE_READ(current, i_mtime_sec), BPF_CORE_READ(current, i_mtime_nsec));
    if (bpf_core_field_exists(old->i_mtime))
        return mix(BPF_CORE_READ(old, i_mtime.tv_sec), BPF_CORE_READ(old, i_mtime.tv_nsec));
    return mix(BPF_CORE_READ(old, __i_mtime.tv_sec), BPF_CORE_READ(old, __i_mtime.tv_nsec));
}

/* It changes when the file is written anew. */
static __always_inline __u64 key_of_file(struct file *file)
{
    struct inode *inode = BPF_CORE_READ(file, f_inode);
    __u64 key = (__u64)BPF_CORE_READ((struct inode___held *)inode, i_sb);
    key = mix(mix(key, BPF_CORE_READ(inode, i_ino)), BPF_CORE_READ(inode, i_generation));
    return mix(mix(key, BPF_CORE_READ(inode, i_size)), modified_time(inode));
}

static __always_inline bool has_job_control(struct task_struct *task)
{
    struct task_struct___held *more = (void *)task;
    struct signal_struct___held *process = (void *)BPF_CORE_READ(task, signal);
    return BPF_CORE_READ(more, sighand, action[SIGTSTP - 1].sa.sa_handler) == (void *)SIG_IGN &&
           BPF_CORE_READ(process, pids[PIDTYPE_PGID]) == BPF_CORE_READ(task, thread_pid);
}

/* These stop themselves when their child stops. After a fork they may not be waiting yet. */
static __always_inline bool is_known_to_mirror_stops(struct task_struct *task)
{
    static const char names[][sizeof(__u64)] = { "su",      "sudo",    "runuser",
                                                 "nsenter", "unshare", "script" };
    __u64 name = 0;
    bpf_core_read_str(&name, sizeof(name), &task->comm);
    bool is_known = false;
#pragma unroll
    for (__u32 i = 0; i < sizeof(names) / sizeof(*names); i++) {
        __u64 known;
        __builtin_memcpy(&known, names[i], sizeof(known));
        is_known |= name == known;
    }
    return is_known;
}

/* Whether a debugger or the parent would take a stop for the user's, and act on it. */
static __always_inline bool stop_is_watched(const struct control *control, __u32 own_pid,
                                            struct task_struct *task)
{
    struct task_struct___held *more = (void *)task;
    if (BPF_CORE_READ(more, ptrace))
        return true;
    struct task_struct *parent = BPF_CORE_READ(more, real_parent);
    parent = BPF_CORE_READ(parent, group_leader);
    if (nested_tid(control, parent) == own_pid)
        return false;
    /* Every kernel stack has the saved registers at the same place. Copying makes a number of the
     * pointer, for the verifier. */
    long own_saved = bpf_task_pt_regs(task), own_addr = 0;
    bpf_probe_read_kernel(&own_addr, sizeof(own_addr), &own_saved);
    const struct pt_regs *saved =
        BPF_CORE_READ(parent, stack) + (own_addr - (long)BPF_CORE_READ(task, stack));
    __u64 number = syscall_number(saved);
    __u64 options = number == SYSCALL_WAIT4    ? syscall_argument(saved, 2)
                    : number == SYSCALL_WAITID ? syscall_argument(saved, 3)
                                               : 0;
    return options & WAIT_FOR_STOPS || has_job_control(parent) || is_known_to_mirror_stops(parent);
}

static __always_inline void hold_thread(enum hold_cause cause, __u64 file_key, __u64 addr)
{
    const struct control *control = only_value(&control_map);
    struct hold_settings *settings = only_value(&hold_settings);
    struct task_struct *task = bpf_get_current_task_btf();
    if (!control || !settings || !settings->is_on || !is_target(control, task) ||
        (file_key && bpf_map_lookup_elem(&plain_files, &file_key)))
        return;
    __u32 pid = visible_pid(control, task), tid = visible_tid(control, task);
    if (pid == settings->own_pid)
        return;
    /* Room is made first, so that none is stopped unlisted. The PID 0 means "not ready". */
    struct hold unready = { 0 };
    struct hold *listed = bpf_map_update_elem(&holds, &tid, &unready, BPF_ANY)
                              ? NULL
                              : bpf_map_lookup_elem(&holds, &tid);
    if (!listed) {
        __sync_fetch_and_add(&settings->unlisted, 1);
        return;
    }
    listed->file_key = file_key;
    listed->addr = addr;
    listed->cause = cause;
    listed->is_stopped = settings->may_stop && !stop_is_watched(control, settings->own_pid, task) &&
                         !bpf_send_signal_thread(SIGSTOP);
    barrier();
    listed->pid = pid;
    struct record_header bell = { .type = RECORD_WAKE_UP, .time_ns = bpf_ktime_get_ns() };
    ring_send(&bell, sizeof(bell), WAKE_NOW);
}

static __always_inline bool is_probed(const struct hold_settings *settings, __u32 pid)
{
    return settings->probed.words[pid % MAX_PID / 64] >> pid % 64 & 1;
}

SEC("raw_tp/sched_process_fork")
int BPF_PROG(hotwalk_inherit, struct task_struct *parent, struct task_struct *child)
{
    const struct control *control = only_value(&control_map);
    struct hold_settings *settings = only_value(&hold_settings);
    if (!control || !settings)
        return 0;
    __u32 id = nested_tid(control, child);
    __u64 *word = &settings->probed.words[id % MAX_PID / 64], bit = 1ULL << id % 64;
    if (id && BPF_CORE_READ(child, pid) == BPF_CORE_READ(child, tgid) &&
        is_probed(settings, visible_pid(control, bpf_get_current_task_btf())))
        __sync_fetch_and_or(word, bit);
    else if (*word & bit)
        __sync_fetch_and_and(word, ~bit);
#if !CHILD_PASSES_SYSCALL_EXIT
    struct target_bits *children = only_value(&new_children);
    if (children && *word & bit)
        __sync_fetch_and_or(&children->words[id % MAX_PID / 64], bit);
#endif
    return 0;
}

SEC("raw_tp/sched_process_exec")
int BPF_PROG(hotwalk_hold_exec, struct task_struct *task, int former_tid)
{
    /* The key stands for the program with its loader, which depends on the root. */
    __u64 key = mix(key_of_file(BPF_CORE_READ(task, mm, exe_file)),
                    (__u64)BPF_CORE_READ(task, fs, root.dentry));
    bool by_thread = BPF_CORE_READ(task, pid) != (__u32)former_tid;
    hold_thread(by_thread ? HOLD_EXEC_BY_THREAD : HOLD_EXEC, by_thread ? 0 : key, 0);
    return 0;
}

static __always_inline struct file *open_file(__u32 fd)
{
    struct task_struct___held *task = (void *)bpf_get_current_task();
    struct file *file = NULL;
    bpf_probe_read_kernel(&file, sizeof(void *), BPF_CORE_READ(task, files, fdt, fd) + fd);
    return file;
}

/* Whether this may be the first time that a child passes the end of a system call. */
static __always_inline bool is_first_return(const struct pt_regs *saved, __u64 number, long result)
{
#if CHILD_PASSES_SYSCALL_EXIT
    return !result && syscall_forks(number) && syscall_is_native(saved);
#else
    const struct control *control = only_value(&control_map);
    struct target_bits *children = only_value(&new_children);
    if (!control || !children)
        return false;
    __u32 id = visible_tid(control, bpf_get_current_task_btf());
    __u64 *word = &children->words[id % MAX_PID / 64], bit = 1ULL << id % 64;
    return *word & bit && __sync_fetch_and_and(word, ~bit) & bit && syscall_is_native(saved);
#endif
}

SEC("raw_tp/sys_exit")
int BPF_PROG(hotwalk_hold, const struct pt_regs *saved, long result)
{
    __u64 number = syscall_number(saved);
    if (number == SYSCALL_MMAP) {
        if (syscall_argument(saved, 2) & PROT_EXEC && (__u64)result < (__u64)-MAX_ERRNO &&
            !(syscall_argument(saved, 3) & MAP_ANONYMOUS) && syscall_is_native(saved))
            hold_thread(HOLD_MAPPING, key_of_file(open_file(syscall_argument(saved, 4))), result);
    } else if (is_first_return(saved, number, result)) {
        const struct control *control = only_value(&control_map);
        const struct hold_settings *settings = only_value(&hold_settings);
        if (control && settings &&
            is_probed(settings, visible_tid(control, bpf_get_current_task_btf())))
            hold_thread(HOLD_FORK, 0, 0);
    }
    return 0;
}
