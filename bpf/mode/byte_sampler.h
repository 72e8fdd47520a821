/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/*
 * Samples a stream of byte counts at a bounded rate, without bias.
 *
 * While events are few, each is a sample. Past that, the bytes are cut into equal strata, and the
 * event that holds one random byte of a stratum stands for all of it. The stratum follows the flow.
 */
#pragma once

#include "sample.h"

enum {
    WINDOW_NS = 100 * 1000 * 1000,
    SAMPLES_PER_WINDOW = 48, /* aimed at, for each CPU and stream */
    FIRST_BURST =
        512, /* events taken singly before sampling starts, so that short runs are exact */
};

struct byte_sampler {
    __u64 stratum;  /* in bytes; 0 while each event is a sample */
    __s64 position; /* within the stratum whose byte comes next; negative before its start */
    __s64 chosen;
    __u64 window_start_ns, window_bytes, window_events, window_samples;
};

struct byte_samplers {
    struct byte_sampler streams[2];
    __u32 busy; /* these programs can be pre-empted by one another, and share their scratch */
};

DEFINE_PER_CPU(byte_samplers, struct byte_samplers);

static __always_inline void choose_byte(struct byte_sampler *sampler)
{
    __u64 random = (__u64)bpf_get_prandom_u32() << 32 | bpf_get_prandom_u32();
    sampler->chosen = sampler->stratum ? (__s64)(random % sampler->stratum) : 0;
}

static __always_inline void adapt_stratum(struct byte_sampler *sampler)
{
    __u64 now_ns = bpf_ktime_get_ns();
    __u64 elapsed_ns = now_ns - sampler->window_start_ns;
    bool over_budget =
        sampler->window_samples >= (sampler->stratum ? 3 * SAMPLES_PER_WINDOW : FIRST_BURST);
    if (elapsed_ns < WINDOW_NS && !over_budget)
        return;

    __u64 windows = elapsed_ns < WINDOW_NS ? 1 : elapsed_ns / WINDOW_NS;
    __u64 wanted = sampler->window_bytes / windows / SAMPLES_PER_WINDOW + 1;
    if (sampler->window_events / windows <= 2ULL * SAMPLES_PER_WINDOW)
        wanted = 0;
    /* Each change abandons a stratum halfway, which adds variance: change only by much. */
    if (wanted > 2 * sampler->stratum || 2 * wanted < sampler->stratum) {
        sampler->stratum = wanted;
        sampler->position = 0;
        choose_byte(sampler);
    }
    sampler->window_start_ns = now_ns;
    sampler->window_bytes = sampler->window_events = sampler->window_samples = 0;
}

/* The bytes that this event stands for, or 0 if it is not sampled. */
static __always_inline __u64 sampled_weight(struct byte_sampler *sampler, __u64 bytes)
{
    adapt_stratum(sampler);
    sampler->window_bytes += bytes;
    sampler->window_events++;
    __u64 weight = bytes;
    if (bytes < sampler->stratum) {
        sampler->position += (__s64)bytes;
        /* An event shorter than a stratum touches at most two. */
        weight = 0;
        for (int i = 0; i < 2 && sampler->position > sampler->chosen; i++) {
            weight += sampler->stratum;
            sampler->position -= (__s64)sampler->stratum;
            choose_byte(sampler);
        }
    }
    sampler->window_samples += weight != 0;
    return weight;
}

/* Global, so that the ways of sampling do not multiply the verifier's paths. Returns whether to
 * sample. */
__noinline int choose_event(__u32 stream, __u64 bytes, __u64 *weight)
{
    struct byte_samplers *samplers = only_value(&byte_samplers);
    if (!samplers || !weight)
        return 0;
    *weight = sampled_weight(stream ? &samplers->streams[1] : &samplers->streams[0], bytes);
    return *weight != 0;
}

static __always_inline void sample_bytes(void *ctx, void *walkers, const struct control *control,
                                         enum mode_id mode, __u64 first, __u64 second)
{
    struct byte_samplers *samplers = only_value(&byte_samplers);
    struct sample_record *sample = only_value(&sample_scratch);
    if (!samplers || !sample)
        return;
    if (__sync_lock_test_and_set(&samplers->busy, 1)) {
        count_lost_sample(LOST_BUSY);
        return;
    }
    struct task_struct *task = bpf_get_current_task_btf();
    struct capture capture = capture_begin(mode);
    sample_begin(sample, &capture, control, task);
    sample->bytes[0] = first;
    sample->bytes[1] = second;
    sample_set_kernel_size(
        sample, bpf_get_stack(ctx, sample->kernel_addrs, sizeof(sample->kernel_addrs), 0));
    sample_finish(ctx, walkers, sample, &capture, task);
    samplers->busy = 0;
}
