/* Parses the short spellings of labels and stacks. */
#include "slices.h"

#include "base/alloc.h"

struct profile *slice_new(int64_t start_unix_ns, int64_t duration_ns)
{
    struct profile *slice = profile_new();
    profile_add_metric(slice, "samples", "count");
    profile_add_metric(slice, "cpu", "nanoseconds");
    slice->start_unix_ns = start_unix_ns;
    slice->duration_ns = duration_ns;
    slice->period_ns = SLICE_PERIOD_NS;
    slice->has_timeline = true;
    return slice;
}

static uint32_t add_labels(struct profile *slice, const char *text)
{
    AUTO(vec_release) VEC(struct label) labels = { 0 };
    AUTO_FREE char *copy = alloc_string(text);
    for (char *rest = copy, *value; (value = strsep(&rest, " "));) {
        uint32_t key = profile_add_string(slice, strsep(&value, "="));
        vec_push(&labels, { key, profile_add_string(slice, value) });
    }
    return profile_add_label_set(slice, labels.items, labels.len);
}

static uint32_t add_stack(struct profile *slice, const char *text, uint32_t line)
{
    AUTO(vec_release) vec_u32 frames = { 0 };
    AUTO_FREE char *copy = alloc_string(text);
    for (char *rest = copy, *file; (file = strsep(&rest, ";"));) {
        struct frame frame = { .function = profile_add_string(slice, strsep(&file, "@")),
                               .line = line };
        if (file) {
            frame.kind = FRAME_PYTHON;
            frame.file = profile_add_string(slice, file);
        }
        vec_push(&frames, profile_add_frame(slice, &frame));
    }
    return profile_add_stack(slice, frames.items, frames.len);
}

void slice_add(struct profile *slice, const char *labels, const char *stack, uint32_t line,
               int64_t time_ns, int64_t count)
{
    struct sample sample = { .stack = add_stack(slice, stack, line), .time_ns = time_ns };
    sample.labels = add_labels(slice, labels);
    profile_add_sample(slice, sample, (int64_t[]){ count, count * SLICE_PERIOD_NS });
    slice->counts.kept_by_end[STACK_WHOLE] += (uint64_t)count;
}

int64_t slice_count(const struct profile *slice, const char *leaf)
{
    int64_t count = 0;
    for (uint32_t id = 0; id < profile_sample_count(slice); id++) {
        struct stack stack = profile_stack(slice, profile_sample(slice, id)->stack);
        const struct frame *frame = profile_frame(slice, stack.frames[stack.len - 1]);
        if (!leaf || strcmp(profile_string(slice, frame->function), leaf) == 0)
            count += *profile_values(slice, id);
    }
    return count;
}
