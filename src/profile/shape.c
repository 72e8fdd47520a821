/* Rewrites the frames of the chosen samples, and then filters them by their folded lines. */
#include "profile/shape.h"

#include "base/pattern.h"
#include "profile/call_counts.h"
#include "profile/display.h"
#include "profile/event_copy.h"
#include "profile/event_selection.h"
#include "profile/grouping.h"
#include "profile/spans.h"
#include "profile/template.h"

typedef VEC(struct pattern *) vec_pattern;

void shaping_free(struct shaping *shaping)
{
    vec_free(&shaping->filters);
    vec_free(&shaping->excludes);
    vec_free(&shaping->wheres);
    vec_free(&shaping->selects);
    vec_free(&shaping->groups);
}

static void free_patterns(vec_pattern *patterns)
{
    vec_for_each(pattern, patterns)
        pattern_free(*pattern);
    vec_free(patterns);
}

static int add_patterns(vec_pattern *patterns, const char *option, const vec_text *expressions,
                        struct error *err)
{
    vec_for_each(expression, expressions) {
        struct pattern *pattern = pattern_new(*expression, err);
        if (!pattern)
            return error_prefix(err, "%s", option);
        vec_push(patterns, pattern);
    }
    return 0;
}

int shaping_check(const struct shaping *shaping, struct error *err)
{
    AUTO(free_patterns) vec_pattern patterns = { 0 };
    if (add_patterns(&patterns, "--filter", &shaping->filters, err) < 0 ||
        add_patterns(&patterns, "--exclude", &shaping->excludes, err) < 0 ||
        add_patterns(&patterns, "--select", &shaping->selects, err) < 0)
        return -1;
    if (shaping->frame_format && template_check(shaping->frame_format, err) < 0)
        return error_prefix(err, "--frame-format");
    return grouping_check(&shaping->groups, err) < 0 ? -1 : selection_check(shaping, err);
}

struct rewriter {
    struct copier copier;
    const struct shaping *shaping;
    bool spells_threads; /* then a frame's name depends on its sample, and nothing is remembered */
    const char *thread;
    vec_u32 new_frames, new_stacks; /* the id + 1, or 0 */
    vec_u32 stack;
    struct buffer text;
};

static void rewriter_free(struct rewriter *rewriter)
{
    copier_free(&rewriter->copier);
    vec_free(&rewriter->new_frames);
    vec_free(&rewriter->new_stacks);
    vec_free(&rewriter->stack);
    buffer_free(&rewriter->text);
}

static bool is_landmark(const struct frame *frame)
{
    return frame->kind == FRAME_TRUNCATED || (frame->flags & FRAME_HEAD);
}

static bool is_chosen(const struct shaping *shaping, const struct frame *frame)
{
    if (is_landmark(frame))
        return true;
    if (shaping->no_inline && (frame->flags & FRAME_INLINED))
        return false;
    return frame_choice_keeps(shaping->frames, frame->kind);
}

static void apply_template(struct rewriter *rewriter, struct frame *frame)
{
    const struct shaping *shaping = rewriter->shaping;
    struct profile *profile = rewriter->copier.to;
    struct buffer *text = &rewriter->text;
    text->len = 0;
    template_fill(text, shaping->frame_format, profile, frame, rewriter->thread);
    if (shaping->lines && frame->file && frame->line && !strstr(shaping->frame_format, "{line}"))
        buffer_printf(text, " (%s:%u)", profile_string(profile, frame->file), frame->line);
    frame->function = profile_add_bytes(profile, text->items, text->len);
    frame->flags |= FRAME_SPELLED;
}

static uint32_t rewrite_frame(struct rewriter *rewriter, uint32_t id)
{
    uint32_t *slot = copier_slot(&rewriter->new_frames, id);
    if (!*slot || rewriter->spells_threads) {
        struct frame frame = copier_translate_frame(&rewriter->copier, id);
        if (rewriter->shaping->frame_format && !is_landmark(&frame))
            apply_template(rewriter, &frame);
        *slot = 1 + profile_add_frame(rewriter->copier.to, &frame);
    }
    return *slot - 1;
}

static bool is_same_function(const struct frame *a, const struct frame *b)
{
    return a->function == b->function && a->kind == b->kind &&
           (!kind_is_runtime(a->kind) || a->file == b->file);
}

/*
 * A run keeps the line of its innermost call, where the cost lies, and the standing of its
 * outermost. Hidden frames between two calls do not end a run.
 */
static void collapse_recursion(const struct profile *profile, vec_u32 *stack, bool hides)
{
    size_t kept = 0;
    uint32_t *last_shown = NULL;
    for (size_t i = 0; i < stack->len; i++) {
        uint32_t id = stack->items[i];
        const struct frame *frame = profile_frame(profile, id);
        bool is_hidden = hides && (frame->flags & FRAME_INTERPRETER);
        if (!is_hidden && last_shown) {
            const struct frame *outer = profile_frame(profile, *last_shown);
            if (is_same_function(outer, frame)) {
                if (outer->flags == frame->flags)
                    *last_shown = id;
                continue;
            }
        }
        if (!is_hidden)
            last_shown = &stack->items[kept];
        stack->items[kept++] = id;
    }
    stack->len = kept;
}

static uint32_t rewrite_stack(struct rewriter *rewriter, uint32_t id)
{
    uint32_t *slot = copier_slot(&rewriter->new_stacks, id);
    if (*slot && !rewriter->spells_threads)
        return *slot - 1;
    const struct shaping *shaping = rewriter->shaping;
    const struct profile *from = rewriter->copier.from;
    struct stack stack = profile_stack(from, id);
    bool hides = shaping->frames != FRAMES_NATIVE && profile_stack_has_runtime(from, stack);

    vec_u32 *frames = &rewriter->stack;
    frames->len = 0;
    for (size_t i = 0; i < stack.len; i++) {
        const struct frame *frame = profile_frame(from, stack.frames[i]);
        if (is_chosen(shaping, frame) &&
            (!hides || shaping->keep_hidden || !(frame->flags & FRAME_INTERPRETER)))
            vec_push(frames, stack.frames[i]);
    }
    if (shaping->collapse_recursion)
        collapse_recursion(from, frames, hides);
    vec_for_each(frame, frames)
        *frame = rewrite_frame(rewriter, *frame);
    *slot = 1 + profile_add_stack(rewriter->copier.to, frames->items, frames->len);
    return *slot - 1;
}

/* Without it, a count would pass for that of its caller. */
static uint32_t keep_callee(struct rewriter *rewriter, uint32_t old_id, uint32_t new_id)
{
    const struct profile *from = rewriter->copier.from;
    struct stack old = profile_stack(from, old_id),
                 new = profile_stack(rewriter->copier.to, new_id);
    if (!old.len || is_chosen(rewriter->shaping, profile_frame(from, old.frames[old.len - 1])))
        return new_id;
    vec_u32 *frames = &rewriter->stack;
    frames->len = 0;
    vec_append(frames, new.frames, new.len);
    vec_push(frames, rewrite_frame(rewriter, old.frames[old.len - 1]));
    return profile_add_stack(rewriter->copier.to, frames->items, frames->len);
}

static struct profile *rewrite(const struct selection *selection, const struct shaping *shaping)
{
    const struct profile *from = selection->profile;
    struct profile *to = profile_new();
    AUTO(rewriter_free)
    struct rewriter rewriter = { .copier = { from, to }, .shaping = shaping };
    rewriter.spells_threads = shaping->frame_format && strstr(shaping->frame_format, "{thread}");
    copier_description(&rewriter.copier);
    copier_metrics(&rewriter.copier);
    selection_cut_description(selection, to);
    to->has_timeline &= !shaping->drop_times;
    int calls = call_counts_metric(from);

    for (uint32_t id = 0; id < profile_sample_count(from); id++) {
        struct sample sample = *profile_sample(from, id);
        int64_t values[PROFILE_MAX_METRICS];
        memcpy(values, profile_values(from, id), from->metrics.len * sizeof(*values));
        if (!selection_take(selection, &sample, values))
            continue;
        if (shaping->drop_times)
            sample.time_ns = SAMPLE_NO_TIME;
        if (rewriter.spells_threads)
            rewriter.thread = profile_label(from, sample.labels, LABEL_THREAD);
        sample.stack = rewrite_stack(&rewriter, sample.stack);
        if (calls >= 0 && values[calls])
            sample.stack = keep_callee(&rewriter, profile_sample(from, id)->stack, sample.stack);
        sample.labels = selection_copy_labels(selection, &rewriter.copier, sample.labels,
                                              spans_number_of(from, sample.labels));
        profile_add_sample(to, sample, values);
    }
    selection_copy_events(selection, &rewriter.copier);
    return to;
}

/* 1 if the line matches the first `wanted_count` patterns and none of the rest; -1 on failure. */
static int passes(const vec_pattern *patterns, size_t wanted_count, const struct buffer *line,
                  struct error *err)
{
    for (size_t i = 0; i < patterns->len; i++) {
        int match = pattern_match(patterns->items[i], line->items, line->len, err);
        if (match != (i < wanted_count))
            return match < 0 ? -1 : 0;
    }
    return 1;
}

static struct profile *filter(const struct profile *from, const struct shaping *shaping,
                              struct error *err)
{
    AUTO(free_patterns) vec_pattern patterns = { 0 };
    if (add_patterns(&patterns, "--filter", &shaping->filters, err) < 0 ||
        add_patterns(&patterns, "--exclude", &shaping->excludes, err) < 0)
        return NULL;
    AUTO(copier_free) struct copier copier = copier_start(from);
    AUTO(profile_freep) struct profile *to = copier.to;

    AUTO(display_freep) struct display *display = display_new(from, shaping);
    AUTO(buffer_free) struct buffer line = { 0 };
    for (uint32_t id = 0; id < profile_sample_count(from); id++) {
        line.len = 0;
        display_add_folded(display, &line, display_path(display, id));
        int verdict = passes(&patterns, shaping->filters.len, &line, err);
        if (verdict < 0)
            return NULL;
        if (verdict)
            profile_add_sample(to, copier_sample(&copier, id), profile_values(from, id));
    }
    copier_events(&copier, NULL);
    return take_pointer(to);
}

struct profile *profile_shape(const struct profile *profile, const struct shaping *shaping,
                              struct error *err)
{
    struct measure measure;
    AUTO(selection_free) struct selection selection = { 0 };
    if (shaping_check(shaping, err) < 0 ||
        measure_find(profile, shaping->metric, &measure, err) < 0 ||
        selection_init(&selection, profile, shaping, err) < 0)
        return NULL;
    AUTO(profile_freep) struct profile *shaped = rewrite(&selection, shaping);
    shaped->default_metric = measure.metric;
    if (shaping->filters.len || shaping->excludes.len)
        return filter(shaped, shaping, err);
    return take_pointer(shaped);
}

static bool changes_nothing(const struct profile *profile, const struct shaping *shaping)
{
    struct measure measure;
    struct error ignored;
    if (shaping->filters.len || shaping->excludes.len || shaping->wheres.len || shaping->from ||
        shaping->to || shaping->threshold_ns || shaping->selects.len ||
        shaping->collapse_recursion || shaping->frame_format || shaping->groups.len ||
        (shaping->drop_times && profile->has_timeline) ||
        measure_find(profile, shaping->metric, &measure, &ignored) < 0 ||
        measure.metric != profile->default_metric)
        return false;
    for (uint32_t id = 0; id < interner_count(&profile->frames); id++) {
        const struct frame *frame = profile_frame(profile, id);
        if (!is_chosen(shaping, frame) ||
            (!shaping->keep_hidden && (frame->flags & FRAME_INTERPRETER)))
            return false;
    }
    return true;
}

const struct profile *profile_shape_if_needed(const struct profile *profile,
                                              const struct shaping *shaping, struct profile **copy,
                                              struct error *err)
{
    if (changes_nothing(profile, shaping))
        return profile;
    return *copy = profile_shape(profile, shaping, err);
}
