/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* What the BPF side knows of x86-64. Every architecture defines these names. */
#pragma once

#include "capture.h"

enum {
    PAGE_SIZE = 4096,
    BREAKPOINT = 0xcc,
};

typedef __u8 breakpoint_code; /* as wide as that instruction */

static __always_inline bool is_kernel_addr(__u64 addr)
{
    return (__s64)addr < 0;
}

/* Reading an unmapped address takes a page fault, so numbers and text are turned away first. */
static __always_inline bool may_be_user_addr(__u64 addr)
{
    return addr - 0x10000 < (1ULL << USER_ADDRESS_BITS) - 0x10000;
}

/* Whether these 8 bytes of code may end in a call: a direct one, or one through a pointer. */
static __always_inline bool ends_in_call(__u64 code)
{
    const __u64 mask = 0x38ff, indirect = 0x10ff;
    return (__u8)(code >> 24) == 0xe8 || (code >> 48 & mask) == indirect ||
           (code >> 40 & mask) == indirect || (code >> 32 & mask) == indirect ||
           (code >> 16 & mask) == indirect;
}

#define TLS_LIES_BELOW_PTHREAD 1

/* From the thread pointer to the pointer to the vector of the modules' blocks. */
#define TLS_VECTOR(is_musl) 8

/* Within glibc's private struct pthread. */
enum {
    PTHREAD_CLEANUP_BUFFER = 0x300, /* the outermost lies in start_thread's frame */
    PTHREAD_FIRST_KEYS = 0x310,
    PTHREAD_KEY_BLOCKS = 0x510,
    MUSL_KEY_VALUES = 0x80,       /* within musl's */
    PTHREAD_SEARCH_START = 0x600, /* the stack's address and size move between releases */
    PTHREAD_TO_BLOCK_END = 8192,  /* at most */
};

struct pthread_header {
    __u64 tcb, dtv, self, unused[3], pointer_guard;
};

struct cleanup_buffer {
    __u64 registers[6], mangled_sp, mangled_ip, mask_was_saved, previous;
};

/* Undoes what glibc does to the pointers in a jmp_buf. */
static __always_inline __u64 glibc_demangle(__u64 pointer, __u64 guard)
{
    return (pointer >> 17 | pointer << 47) ^ guard;
}

static __always_inline __u64 thread_pointer(struct task_struct *task)
{
    return task->thread.fsbase;
}

/* Whether it is an offset of static thread-local data, which lies below, and no address. */
static __always_inline bool is_thread_pointer_offset(__u64 word)
{
    return (__s64)word < 0;
}

/* What pthread_self returns: the address of the struct pthread, below which the stack lies. */
static __always_inline __u64 pthread_of(struct task_struct *task)
{
    return thread_pointer(task);
}

/* The same for a task that is only an address to the verifier. */
static __always_inline __u64 pthread_of_address(struct task_struct *task)
{
    return BPF_CORE_READ(task, thread.fsbase);
}

static __always_inline __u64 tls_vector_slot(struct task_struct *task)
{
    return thread_pointer(task) + TLS_VECTOR(false);
}

/* Where struct pthread has the thread's number: in glibc, in musl, and in musl before 1.2.1. */
#define PTHREAD_TID_OFFSETS 0x2d0, 0x30, 0x38

enum {
    SYSTEM_CALL_FUTEX = 202,
};

/* The number of the system call that the task is within, or -1, and its first arguments. */
static __always_inline __s64 unfinished_system_call(struct task_struct *task, __u64 args[4])
{
    const __s64 no_result_yet = -38; /* ENOSYS */
    struct pt_regs *saved = (void *)bpf_task_pt_regs(task);
    args[0] = saved->di;
    args[1] = saved->si;
    args[2] = saved->dx;
    args[3] = saved->r10;
    return (__s64)saved->ax == no_result_yet ? (__s64)saved->orig_ax : -1;
}

static __always_inline __u64 tick_ip(const struct bpf_perf_event_data *tick)
{
    return tick->regs.ip;
}

static __always_inline __u64 tick_sp(const struct bpf_perf_event_data *tick)
{
    return tick->regs.sp;
}

static __always_inline void read_user_registers(struct task_struct *task,
                                                struct user_snapshot *user)
{
    struct pt_regs *saved = (void *)bpf_task_pt_regs(task);
    __u64 *registers = user->registers;
    registers[REGISTER_AX] = saved->ax;
    registers[REGISTER_DX] = saved->dx;
    registers[REGISTER_CX] = saved->cx;
    registers[REGISTER_BX] = saved->bx;
    registers[REGISTER_SI] = saved->si;
    registers[REGISTER_DI] = saved->di;
    registers[REGISTER_BP] = saved->bp;
    registers[REGISTER_SP] = saved->sp;
    registers[REGISTER_R8] = saved->r8;
    registers[REGISTER_R9] = saved->r9;
    registers[REGISTER_R10] = saved->r10;
    registers[REGISTER_R11] = saved->r11;
    registers[REGISTER_R12] = saved->r12;
    registers[REGISTER_R13] = saved->r13;
    registers[REGISTER_R14] = saved->r14;
    registers[REGISTER_R15] = saved->r15;
    registers[REGISTER_IP] = saved->ip;

    const __u16 user_code_segment_32 = 0x23;
    /* The verifier of newer kernels refuses a direct load of this member, which became a union. */
    __u16 code_segment = 0;
    bpf_probe_read_kernel(&code_segment, sizeof(code_segment),
                          (void *)saved + offsetof(struct pt_regs, cs));
    user->flags = code_segment == user_code_segment_32 ? SNAPSHOT_32_BIT : 0;
    /* The syscall instruction leaves its return address in cx. */
    if ((__s64)saved->orig_ax >= 0 && saved->cx == saved->ip)
        user->flags |= SNAPSHOT_IN_SYSCALL;
}

/* Never given to another address space, unlike the address of its mm_struct. */
static __always_inline __u64 address_space_id(struct mm_struct *mm)
{
    return mm->context.ctx_id;
}

/*
 * A signal frame is sought downwards from the top of its stack. It lies below the saved vector
 * registers, whose size varies, and points to them. Their address stands for the frame here.
 */
enum {
    SIGNAL_FRAME_STRIDE = 64,
    SIGNAL_FRAME_ROUNDS = 14, /* squared, they cover over 12 KiB; AMX needs 11 */
};

static __always_inline __u64 highest_signal_frame(__u64 stack_top)
{
    const __u64 min_vector_state_size = 512;
    return (stack_top - min_vector_state_size) & -(__u64)SIGNAL_FRAME_STRIDE;
}

/* Reads the interrupted stack and frame pointers, if a frame is at `addr`. */
static __always_inline bool read_signal_frame(const struct capture *capture, __u64 addr, __u64 *sp,
                                              __u64 *fp)
{
    const __u64 pointer_distance = 224, sp_distance = 288, fp_distance = 328;
    __u64 pointer;
    if (read_user(capture, &pointer, sizeof(pointer), addr - pointer_distance))
        pointer = 0;
    if (pointer != addr)
        return false;
    read_user(capture, sp, sizeof(*sp), addr - sp_distance);
    read_user(capture, fp, sizeof(*fp), addr - fp_distance);
    return true;
}
