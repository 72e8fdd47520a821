/* Decides for each stack, as one profile can hold a script and a native program side by side. */
#include "profile/own_frames.h"

#include "base/alloc.h"
#include "profile/copier.h"

struct rules {
    const struct profile *profile;
    bool is_cpu_time;
    bool *runs_scripts; /* by module: it shares a stack with a runtime's frames */
};

static void find_interpreters(const struct rules *rules)
{
    const struct profile *profile = rules->profile;
    for (uint32_t id = 0; id < interner_count(&profile->stacks); id++) {
        struct stack stack = profile_stack(profile, id);
        if (!profile_stack_has_runtime(profile, stack))
            continue;
        for (size_t i = 0; i < stack.len; i++)
            rules->runs_scripts[profile_frame(profile, stack.frames[i])->module] = true;
    }
}

static bool is_own(const struct rules *rules, const struct frame *frame, bool has_runtime)
{
    enum code_level level = language_of(frame->kind)->level;
    if (frame->flags & FRAME_HEAD)
        return true;
    /* Every wait, page fault and socket call ends in the same few functions of the kernel. */
    if (level == LEVEL_KERNEL)
        return !has_runtime && rules->is_cpu_time;
    if (level != LEVEL_NATIVE)
        return true;
    return !has_runtime &&
           !((frame->flags & FRAME_UNNAMED) && frame->module && rules->runs_scripts[frame->module]);
}

/* A stack that has none of its own, such as a kernel thread's, stays whole. */
static void choose_frames(const struct rules *rules, struct stack stack, vec_u32 *kept)
{
    bool has_runtime = profile_stack_has_runtime(rules->profile, stack), has_code = false;
    kept->len = 0;
    for (size_t i = 0; i < stack.len; i++) {
        const struct frame *frame = profile_frame(rules->profile, stack.frames[i]);
        if (is_own(rules, frame, has_runtime)) {
            vec_push(kept, stack.frames[i]);
            has_code |= frame->kind != FRAME_TRUNCATED;
        }
    }
    if (!has_code) {
        kept->len = 0;
        vec_append(kept, stack.frames, stack.len);
    }
}

/* Returns whether any stack lost a frame. */
static bool copy_samples(const struct rules *rules, struct copier *copier)
{
    const struct profile *from = copier->from;
    AUTO(vec_release) vec_u32 kept = { 0 };
    bool has_changed = false;
    for (uint32_t id = 0; id < profile_sample_count(from); id++) {
        struct sample sample = *profile_sample(from, id);
        uint32_t *stack = copier_slot(&copier->stacks, sample.stack);
        if (!*stack) {
            choose_frames(rules, profile_stack(from, sample.stack), &kept);
            has_changed |= kept.len < profile_stack(from, sample.stack).len;
            vec_for_each(frame, &kept)
                *frame = copier_frame(copier, *frame);
            *stack = 1 + profile_add_stack(copier->to, kept.items, kept.len);
        }
        profile_add_sample(copier->to, copier_sample(copier, id), profile_values(from, id));
    }
    return has_changed;
}

struct profile *profile_own_frames(const struct profile *profile)
{
    const char *metric =
        profile_string(profile, profile->metrics.items[profile->default_metric].name);
    /* A count of calls would pass for that of the caller. */
    if (strcmp(metric, METRIC_CALLS) == 0)
        return NULL;
    AUTO_FREE bool *runs_scripts = alloc_zeroed(interner_count(&profile->modules), sizeof(bool));
    struct rules rules = { profile, strcmp(metric, "samples") == 0 || strcmp(metric, "cpu") == 0,
                           runs_scripts };
    find_interpreters(&rules);

    AUTO(copier_free) struct copier copier = copier_start(profile);
    AUTO(profile_freep) struct profile *own = copier.to;
    return copy_samples(&rules, &copier) ? take_pointer(own) : NULL;
}
