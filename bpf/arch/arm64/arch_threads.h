/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/*
 * Where the C libraries keep a thread's data on arm64: the struct pthread ends at the thread
 * pointer, and thread-local data follows.
 *
 * A program sets that pointer without a system call, and the kernel copies it only when it switches
 * tasks. So a new program's main thread has a stale copy until it has first given up its CPU.
 */
#pragma once

#include "capture.h"

#define TLS_LIES_BELOW_PTHREAD 0

/* Within glibc's private struct pthread, whose size varies with the release. */
enum {
    PTHREAD_ROBUST_LIST = 0xe0,
    PTHREAD_FIRST_KEYS = 0x110,
    PTHREAD_KEY_BLOCKS = 0x310,
    PTHREAD_SEARCH_START = 0x400, /* the stack's address and size move between releases */
    PTHREAD_LEAST_SIZE = 0x600,
    PTHREAD_SIZE_RANGE = 0x400,
    PTHREAD_TO_BLOCK_END = 16 << 20, /* at most */

    MUSL_KEY_VALUES = 0x70, /* within musl's */
    MUSL_PTHREAD_SIZE = 0xc8,
};

/* Where struct pthread has the thread's number: in glibc, and in musl. */
#define PTHREAD_TID_OFFSETS 0xd0, 0x20

/* From the thread pointer to the pointer to the vector of the modules' blocks. */
#define TLS_VECTOR(is_musl) ((is_musl) ? -8 : 0)

/* glibc tells the kernel of two members of each struct pthread. 0 with any other library. */
static __always_inline __u64 glibc_pthread_of(struct task_struct *task)
{
    __u64 list = (__u64)BPF_CORE_READ((struct task_struct___futex *)task, robust_list);
    __u64 tid = (__u64)BPF_CORE_READ(task, clear_child_tid);
    __u64 pthread = list - PTHREAD_ROBUST_LIST;
    return list && tid - pthread < PTHREAD_LEAST_SIZE ? pthread : 0;
}

/* The end of glibc's struct: the word there leads to a vector whose first block lies just above. */
__noinline __u64 find_end_of_pthread(__u64 pthread)
{
    const __u64 alignment = 16, first_block = 16, max_padding = 4096;
#pragma nounroll
    for (__u64 size = PTHREAD_LEAST_SIZE; size < PTHREAD_LEAST_SIZE + PTHREAD_SIZE_RANGE;
         size += alignment) {
        __u64 word = 0;
        bpf_probe_read_user(&word, sizeof(word), (void *)(pthread + size));
        if (word && !bpf_probe_read_user(&word, sizeof(word), (void *)(word + first_block)) &&
            word - (pthread + size + first_block) < max_padding)
            return pthread + size;
    }
    return 0;
}

static __always_inline __u64 thread_pointer(struct task_struct *task)
{
    __u64 copy = BPF_CORE_READ(task, thread.uw.tp_value), pthread = glibc_pthread_of(task);
    if (!pthread || copy - pthread - PTHREAD_LEAST_SIZE < PTHREAD_SIZE_RANGE)
        return copy;
#ifdef CAPTURE_OTHER_TASK
    return 0;
#else
    return find_end_of_pthread(pthread);
#endif
}

/* Whether it is an offset of static thread-local data, and no address. No program lies so low. */
static __always_inline bool is_thread_pointer_offset(__u64 word)
{
    return word - 1 < 0x200000;
}

/* What pthread_self returns: the address of the struct pthread, below which the stack lies. */
static __always_inline __u64 pthread_of(struct task_struct *task)
{
    __u64 pthread = glibc_pthread_of(task), copy = BPF_CORE_READ(task, thread.uw.tp_value);
    return pthread || !copy ? pthread : copy - MUSL_PTHREAD_SIZE;
}

/* The same for a task that is only an address to the verifier. */
static __always_inline __u64 pthread_of_address(struct task_struct *task)
{
    return pthread_of(task);
}

static __always_inline __u64 tls_vector_slot(struct task_struct *task)
{
    return thread_pointer(task) + TLS_VECTOR(!glibc_pthread_of(task));
}
