/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/*
 * The kernel types that the BPF programs use, with only the members that they read.
 * libbpf relocates each access against the running kernel's BTF, so order and gaps do not matter.
 * It follows a member that changes its width, as on_cpu has, only if it is unsigned here.
 *
 * Start-up pays a search through all the kernel's types for each struct here, and several more each
 * time that the verifier meets a direct load of a pointer member. Read those with BPF_CORE_READ.
 */
#pragma once

/* Tells libbpf that struct pt_regs has the kernel's own names. */
#define __VMLINUX_H__

#include "arch_vmlinux.h"
#include "uapi.h"

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

struct xarray {
    void *xa_head;
};

struct xa_node {
    unsigned char shift;
    void *slots[1];
};

struct idr {
    struct xarray idr_rt;
};

struct pid_namespace {
    struct idr idr;
};

struct hlist_node {
    struct hlist_node *next;
};

struct hlist_head {
    struct hlist_node *first;
};

struct upid {
    int nr;
    struct pid_namespace *ns;
};

struct pid {
    unsigned int level;
    struct hlist_head tasks[1];
    struct upid numbers[1];
};

struct kernfs_node {
    __u64 id;
};

struct cgroup_root {
    int hierarchy_id;
};

struct cgroup_subsys_state {
    struct cgroup *cgroup;
    struct cgroup_subsys_state *parent;
};

struct cgroup {
    struct cgroup_subsys_state self;
    struct kernfs_node *kn;
    struct cgroup_root *root;
};

struct css_set {
    struct cgroup_subsys_state *subsys[1];
    struct cgroup *dfl_cgrp;
};

struct inode {
    unsigned long i_ino;
    __u32 i_generation;
    long long i_size;
};

struct file {
    struct inode *f_inode;
};

struct percpu_counter {
    __s64 count;
};

struct mm_struct {
    unsigned long start_code, end_code, end_data, start_stack, hiwater_rss;
    struct percpu_counter rss_stat[4];
    mm_context_t context;
    struct file *exe_file;
};

/* Before 6.2. */
struct mm_rss_stat {
    struct {
        __s64 counter;
    } count[4];
};

struct mm_struct___atomic_rss {
    struct mm_rss_stat rss_stat;
};

struct dentry;

struct path {
    struct dentry *dentry;
};

struct fs_struct {
    struct path root;
};

struct sched_entity {
    __u64 sum_exec_runtime;
};

struct sched_info {
    unsigned long long run_delay, last_arrival, last_queued;
};

typedef struct {
    int counter;
} atomic_t;

struct signal_struct {
    atomic_t live;
    unsigned long long sum_sched_runtime;
};

struct return_instance {
    unsigned long stack, orig_ret_vaddr;
    struct return_instance *next;
};

struct uprobe_task {
    unsigned long vaddr, xol_vaddr;
    struct return_instance *return_instances, *ri_pool;
};

struct task_struct {
    unsigned int __state, flags;
    void *stack;
    unsigned int on_cpu, wake_cpu, exit_state;
    struct sched_entity se;
    struct sched_info sched_info;
    struct mm_struct *mm;
    unsigned int in_execve : 1, in_iowait : 1;
    unsigned int pid, tgid;
    struct task_struct *group_leader;
    struct pid *thread_pid;
    struct hlist_node pid_links[1];
    int *clear_child_tid;
    unsigned long nvcsw, nivcsw;
    __u64 start_time, self_exec_id;
    char comm[16];
    struct fs_struct *fs;
    struct signal_struct *signal;
    unsigned long sas_ss_sp, sas_ss_size;
    struct css_set *cgroups;
    struct uprobe_task *utask;
    struct thread_struct thread;
};

struct hrtimer {
    __s64 _softexpires; /* NOLINT: the kernel's name */
};

struct hw_perf_event {
    struct hrtimer hrtimer;
};

struct perf_event {
    struct hw_perf_event hw;
};

/* What the context of a perf_event program really points to. */
struct bpf_perf_event_data_kern {
    struct perf_event *event;
};

struct seq_file;

struct bpf_iter_meta {
    struct seq_file *seq;
};

struct bpf_iter__task {
    struct bpf_iter_meta *meta;
    struct task_struct *task;
};

#pragma clang attribute pop

/* Macros of the kernel, which BTF does not carry. */
enum {
    PF_EXITING = 0x4,
    PF_IO_WORKER = 0x10,
    PF_KTHREAD = 0x200000,
};

enum {
    TASK_RUNNING = 0,
    TASK_INTERRUPTIBLE = 0x1,
    TASK_UNINTERRUPTIBLE = 0x2,
    TASK_WAKING = 0x200,
    TASK_NOLOAD = 0x400,
    TASK_NEW = 0x800,
};

enum {
    MM_FILEPAGES = 0,
    MM_ANONPAGES = 1,
    MM_SHMEMPAGES = 3,
};
