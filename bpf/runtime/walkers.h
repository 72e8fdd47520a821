/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/*
 * Calls the walkers: those of the runtimes whose frames lie off the machine stack. Verifying them
 * takes longer than all the rest, so user space loads each when it is needed; see kernel/walkers.h.
 */
#pragma once

#include "capture.h"

static __always_inline __u32 active_walkers(void)
{
    const struct control *control = only_value(&control_map);
    return control ? control->active_walkers : 0;
}

#ifdef CAPTURE_OTHER_TASK

/*
 * A program that sleeps can make no tail call, so it has every walker compiled in. The verifier
 * skips those that this constant leaves out, and the program is loaded again to get another.
 */
const volatile __u32 loaded_walkers SEC(".rodata.walkers") = 0;

static __always_inline bool has_walker(enum runtime_id runtime)
{
    return loaded_walkers & 1U << runtime && active_walkers() & 1U << runtime;
}

#include "walker_sources.h"

/* Returns false if the ring had no room for what a walker must send. */
static __always_inline bool run_walkers(struct capture *capture, struct task_struct *task,
                                        const struct sample_record *sample)
{
#define WALKER(id, name)                                               \
    if (has_walker(id) && !send_##name##_stack(capture, task, sample)) \
        return false;
#include "abi/walkers.def"
#undef WALKER
    return true;
}

#else

/*
 * Declares a kind of program that takes stacks. The kernel lets programs share slots only if they
 * have one type, and for tp_btf and fexit one hook. User space fills them with walkers of that
 * type.
 */
#define DEFINE_WALKER_SLOTS(name)              \
    struct {                                   \
        __uint(type, BPF_MAP_TYPE_PROG_ARRAY); \
        __uint(max_entries, RUNTIME_COUNT);    \
        __uint(key_size, sizeof(__u32));       \
        __uint(value_size, sizeof(__u32));     \
    } name SEC(".maps")

/*
 * A tail call replaces only the frame of the function that makes it, so the walker returns to this
 * one's caller. The frames above must take less than 256 bytes.
 */
static __noinline __attribute__((unused)) int call_walker(void *ctx, void *slots, __u32 runtime)
{
    bpf_tail_call(ctx, slots, runtime);
    return 0;
}

/* The same as above. The walkers find the sample in sample_scratch. */
static __always_inline bool run_walkers(void *ctx, void *slots, const struct sample_record *sample)
{
    __u32 active = active_walkers();
#define WALKER(id, name)     \
    if (active & 1U << (id)) \
        call_walker(ctx, slots, id);
#include "abi/walkers.def"
#undef WALKER
    return !(sample->flags & SAMPLE_WALKER_FAILED);
}

#endif
