/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* What the BPF side knows of arm64. Every architecture defines these names. */
#pragma once

#include "arch_syscalls.h"
#include "arch_threads.h"
#include "capture.h"

enum {
    PAGE_SIZE = 4096, /* the least; struct control has this kernel's */
};

#define BREAKPOINT 0xd42000a0U /* brk #5 */

typedef __u32 breakpoint_code; /* as wide as that instruction */

static __always_inline bool is_kernel_addr(__u64 addr)
{
    return (__s64)addr < 0;
}

/* Reading an unmapped address takes a page fault, so numbers and text are turned away first. */
static __always_inline bool may_be_user_addr(__u64 addr)
{
    return addr - 0x10000 < (1ULL << USER_ADDRESS_BITS) - 0x10000;
}

/* Whether these 8 bytes of code end in a call: a direct one, or one through a pointer. */
static __always_inline bool ends_in_call(__u64 code)
{
    return code >> 58 == 0x25 || (code >> 32 & 0xfefff000) == 0xd63f0000;
}

enum {
    SYSTEM_CALL_FUTEX = 98,
};

/* The number of the system call that the task is within, or -1, and its first arguments. */
static __always_inline __s64 unfinished_system_call(struct task_struct *task, __u64 args[4])
{
    const struct pt_regs *saved = (void *)bpf_task_pt_regs(task);
#pragma unroll
    for (int i = 0; i < 4; i++)
        args[i] = syscall_argument(saved, i);
    /* Once it is over, its result has replaced the first. */
    return args[0] == saved_register(saved, PLACE_OF(regs[0])) ? (__s64)syscall_number(saved) : -1;
}

static __always_inline __u64 tick_ip(const struct bpf_perf_event_data *tick)
{
    return tick->regs.pc;
}

static __always_inline __u64 tick_sp(const struct bpf_perf_event_data *tick)
{
    return tick->regs.sp;
}

static __always_inline void read_user_registers(struct task_struct *task,
                                                struct user_snapshot *user)
{
    const struct pt_regs *saved = (void *)bpf_task_pt_regs(task);
    /* The kernel saves them in DWARF's order. */
    bpf_probe_read_kernel(user->registers, sizeof(user->registers), saved);
    user->flags = syscall_is_native(saved) ? 0 : SNAPSHOT_32_BIT;
    if ((__s64)syscall_number(saved) >= 0)
        user->flags |= SNAPSHOT_IN_SYSCALL;
}

/*
 * Never given to another address space, unlike the address of its mm_struct. The kernel's own
 * number for it changes when those run out, so this is made from the process that owns it.
 * Inlined, it would take more of the wall pass's stack than is left.
 */
static __noinline __attribute__((unused)) __u64 address_space_id(struct mm_struct *mm)
{
    const __u64 odd = 0x9e3779b97f4a7c15;
    struct mm_struct___owned *owned = (void *)mm;
    struct task_struct *owner = bpf_core_field_exists(owned->owner)
                                    ? BPF_CORE_READ(owned, owner)
                                    : (struct task_struct *)bpf_get_current_task();
    __u64 id = BPF_CORE_READ(owner, group_leader, start_time);
    id = (id * odd + BPF_CORE_READ(owner, self_exec_id)) * odd;
    return id + (__u64)BPF_CORE_READ(owner, group_leader, thread_pid);
}

/*
 * A signal frame is sought downwards from the top of its stack. Its size varies with the vector
 * registers that it holds, and the first of its records has a mark.
 */
enum {
    SIGNAL_FRAME_STRIDE = 16,
    SIGNAL_FRAME_ROUNDS = 24, /* squared, they cover the 9 KiB that SVE can add */
};

static __always_inline __u64 highest_signal_frame(__u64 stack_top)
{
    const __u64 frame_record_size = 16, min_frame_size = 4688;
    return (stack_top - frame_record_size - min_frame_size) & -(__u64)SIGNAL_FRAME_STRIDE;
}

/* Reads the interrupted stack and frame pointers, if a frame is at `addr`. */
static __always_inline bool read_signal_frame(const struct capture *capture, __u64 addr, __u64 *sp,
                                              __u64 *fp)
{
    const __u64 records_offset = 592, vector_record = 528ULL << 32 | 0x46508001;
    __u64 mark;
    if (read_user(capture, &mark, sizeof(mark), addr + records_offset))
        mark = 0;
    if (mark != vector_record)
        return false;
    read_user(capture, sp, sizeof(*sp), addr + SIGNAL_SP_OFFSET);
    read_user(capture, fp, sizeof(*fp), addr + SIGNAL_SP_OFFSET - 2 * sizeof(__u64));
    return true;
}
