/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/*
 * What the code that copies a sample's stacks is written against. It is compiled in two ways:
 * for the current task, or, with CAPTURE_OTHER_TASK, for any task from a program that may sleep.
 */
#pragma once

#include "ring.h"

DEFINE_PER_CPU(sample_scratch, struct sample_record);

/*
 * Fixed for one sample. State that changes belongs in a DEFINE_PER_CPU value, not on the stack.
 * Older verifiers refuse to pass stack bytes that were never written, so it has no padding.
 */
struct capture {
    __u64 time_ns;
    __u64 stream;
#ifdef CAPTURE_OTHER_TASK
    struct task_struct *task;
#endif
};

/*
 * A step is a loop's body, which the verifier checks once however often it runs. It returns 0 to
 * go on. Steps may repeat other steps, but older verifiers allow only 8 frames in all.
 *     DEFINE_STEP(next_frame) { ... capture ... }
 *     repeat(capture, next_frame, 100);
 *
 * A global function cannot be handed a task, so the two ways need different means. bpf_loop is
 * older than the helper that reads another task, but newer than the oldest kernel that takes ticks.
 */
#ifdef CAPTURE_OTHER_TASK

#define STEP_ENTRY(name)                                              \
    static __noinline long name(__u32 index, struct capture *capture) \
    {                                                                 \
        return name##_body(capture) ? 1 : 0;                          \
    }
#define repeat(capture, step, count) bpf_loop((count), (step), (capture), 0)

#else

#define STEP_ENTRY(name)                           \
    __noinline int name(struct capture *capture)   \
    {                                              \
        return capture ? name##_body(capture) : 1; \
    }
#define repeat(capture, step, count)                                 \
    ({                                                               \
        _Pragma("nounroll") for (int round_ = 0; round_ < (count);   \
                                 round_++) if (step(capture)) break; \
    })

#endif

#define DEFINE_STEP(name)                                            \
    static __always_inline int name##_body(struct capture *capture); \
    STEP_ENTRY(name)                                                 \
    static __always_inline int name##_body(struct capture *capture)

/* Returns 0, or a negative number if any of the bytes is absent. */
static __always_inline long read_user(const struct capture *capture, void *to, __u32 size,
                                      __u64 addr)
{
#ifdef CAPTURE_OTHER_TASK
    return bpf_copy_from_user_task(to, size, (const void *)addr, capture->task, 0);
#else
    return bpf_probe_read_user(to, size, (const void *)addr);
#endif
}

static __always_inline void fill_header(const struct capture *capture, struct record_header *header,
                                        enum record_type type)
{
    header->type = type;
    header->stream = capture->stream;
    header->time_ns = capture->time_ns;
}

/* Sends a record that starts with a header, as a part of the sample. Returns as ring_send does. */
static __always_inline long send_part(const struct capture *capture, void *part, __u64 size,
                                      enum record_type type)
{
    fill_header(capture, part, type);
    return ring_send(part, size, WAKE_NEVER);
}
