/* Builds profiles for tests, and shows them as text. */
#include "profiles.h"

#include <inttypes.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/hash.h"
#include "formats/read.h"
#include "unit.h"
#include "view/output_formats.h"

static const struct shaping default_shaping;

struct profile *cpu_profile_new(void)
{
    struct profile *profile = profile_new();
    profile_add_metric(profile, "samples", "count");
    profile_add_metric(profile, "cpu", "nanoseconds");
    profile->period_ns = NS_PER_MS;
    return profile;
}

static uint32_t add_labels(struct profile *profile, const char *text)
{
    AUTO_FREE char *copy = alloc_string(text);
    AUTO(vec_release) VEC(struct label) labels = { 0 };
    for (char *rest = *text ? copy : NULL; rest;) {
        char *value = strsep(&rest, " ");
        uint32_t key = profile_add_string(profile, strsep(&value, "="));
        vec_push(&labels, { key, profile_add_string(profile, value ? value : "") });
    }
    return profile_add_label_set(profile, labels.items, labels.len);
}

static uint32_t add_stack(struct profile *profile, const char *text)
{
    AUTO_FREE char *copy = alloc_string(text);
    AUTO(vec_release) vec_u32 frames = { 0 };
    for (char *rest = *text ? copy : NULL; rest;) {
        const char *name = strsep(&rest, ";");
        uint32_t flags = *name == '~' ? FRAME_INTERPRETER : *name == '+' ? FRAME_INLINED : 0;
        name += flags != 0;
        struct frame frame = frame_from_spelling(profile, name, strlen(name));
        frame.flags = flags;
        vec_push(&frames, profile_add_frame(profile, &frame));
    }
    return profile_add_stack(profile, frames.items, frames.len);
}

void add_sample_at(struct profile *profile, const char *labels, const char *stack, int64_t time_ns,
                   const int64_t *values)
{
    struct sample sample = { .stack = add_stack(profile, stack), .time_ns = time_ns };
    sample.labels = add_labels(profile, labels);
    profile->has_timeline = time_ns != SAMPLE_NO_TIME;
    profile_add_sample(profile, sample, values);
}

void add_cpu_samples(struct profile *profile, const char *labels, const char *stack, int64_t count)
{
    add_sample_at(profile, labels, stack, SAMPLE_NO_TIME,
                  (int64_t[]){ count, count * profile->period_ns });
}

static void add_shop_span(struct profile *profile, struct span span, const char *labels,
                          const char *attributes)
{
    span.start_ns *= NS_PER_MS;
    span.end_ns *= NS_PER_MS;
    span.labels = add_labels(profile, labels);
    span.attributes = add_labels(profile, attributes);
    vec_push(&profile->events.spans, span);
}

struct profile *shop_profile_new(void)
{
#define SHOP "process=shop pid=1 thread=main tid=1"
#define CHECKOUT SHOP " span=checkout root_span=checkout"
#define QUERY SHOP " span=query root_span=checkout"
#define HOME SHOP " span=home root_span=home"
    struct profile *profile = cpu_profile_new();
    profile->has_timeline = true;
    profile->start_unix_ns = 1700000000 * NS_PER_SECOND;
    profile->duration_ns = 30 * NS_PER_MS;
    add_shop_span(profile, (struct span){ 0, 10, 1 }, CHECKOUT, "user=7");
    add_shop_span(profile, (struct span){ 2, 5, 2, .parent = 1 }, QUERY, "");
    add_shop_span(profile, (struct span){ 8, 14, 3 }, CHECKOUT, "user=8");
    add_shop_span(profile, (struct span){ 20, 22, 4 }, HOME, "");
    static const struct {
        const char *labels, *stack;
        int64_t time_ms;
    } samples[] = {
        { CHECKOUT " span_number=1 state=running", "main;pay", 0 },
        { QUERY " span_number=2", "main;pay;sql", 2 },
        { QUERY " span_number=2", "main;pay;sql", 3 },
        { CHECKOUT " span_number=3 tenant=a", "main;pay", 11 },
        { HOME " span_number=4", "main;greet", 20 },
        { SHOP, "main;poll", 25 },
    };
    for (size_t i = 0; i < ARRAY_LEN(samples); i++)
        add_sample_at(profile, samples[i].labels, samples[i].stack, samples[i].time_ms * NS_PER_MS,
                      (int64_t[]){ 1, NS_PER_MS });
    vec_push(&profile->events.markers,
             { 16 * NS_PER_MS, profile_add_string(profile, "warm"), add_labels(profile, SHOP) });
    struct level level = { .name = profile_add_string(profile, "live") };
    level.unit = profile_add_string(profile, "bytes");
    level.labels = add_labels(profile, "process=shop pid=1");
    static const int64_t levels[][2] = { { 0, 100 }, { 4, 900 }, { 21, 300 } };
    for (size_t i = 0; i < ARRAY_LEN(levels); i++) {
        level.time_ns = levels[i][0] * NS_PER_MS;
        level.value = levels[i][1];
        vec_push(&profile->events.levels, level);
    }
    return profile;
}

static uint64_t draw(uint64_t *state, uint64_t limit)
{
    *state += 0x9e3779b97f4a7c15;
    return hash_mix(*state, *state ^ 0xd6e8feb86659fd93) % limit;
}

static const char *draw_text(uint64_t *state)
{
    static const char *const texts[] = {
        "main",
        "ns::parse",
        "[T; 4]",
        "thread 123",
        "é",
        "ж",
        "𠀀",
        "</script><b>",
        "]]>",
        "<module>",
        "a|b",
        "tab\there",
        "cut\xe2\x82",
        "#private",
        "\"\\",
        "(root)",
        "(idle)",
        "x==>y//z",
        "7",
        "007",
        "f (g.py)",
        "[libz.so.1+0x3a10]",
        "json/decoder.py",
        "/usr/src/a.c",
    };
    return texts[draw(state, ARRAY_LEN(texts))];
}

static uint32_t draw_string(struct profile *profile, uint64_t *state)
{
    return draw(state, 5) ? profile_add_string(profile, draw_text(state)) : 0;
}

static uint32_t draw_frame(struct profile *profile, uint64_t *state)
{
    static const uint64_t offsets[] = { 0, 0x1234, 0xffffffff81000000, UINT64_MAX };
    struct frame frame = { .file_offset = offsets[draw(state, ARRAY_LEN(offsets))] };
    frame.function = draw_string(profile, state);
    frame.file = draw_string(profile, state);
    frame.path = draw_string(profile, state);
    if (draw(state, 3))
        frame.module = profile_add_module(profile, "/lib/libc.so.6", draw(state, 2) ? "ab12" : "");
    frame.line = (uint32_t)draw(state, 300);
    frame.start_line = (uint32_t)draw(state, 3);
    frame.kind = (uint32_t)draw(state, FRAME_KIND_COUNT + 1); /* the last is a later release's */
    frame.flags = (uint32_t)draw(state, frame.kind == FRAME_NATIVE ? 64 : 2);
    return profile_add_frame(profile, &frame);
}

static void draw_description(struct profile *profile, uint64_t *state)
{
    static const char *const metrics[][2] = { { "samples", "count" },
                                              { "cpu", "nanoseconds" },
                                              { "wall", "nanoseconds" },
                                              { "sent", "bytes" } };
    for (uint64_t chosen = 1 + draw(state, 15), i = 0; chosen; chosen >>= 1, i++)
        if (chosen & 1)
            profile_add_metric(profile, metrics[i][0], metrics[i][1]);
    if (profile_find_metric(profile, "samples") == 0 && !draw(state, 4))
        profile->metrics.items[0].decimals = 2;
    profile->default_metric = (uint32_t)draw(state, profile->metrics.len);
    profile->has_timeline = draw(state, 2);
    profile->start_unix_ns = (int64_t)draw(state, INT64_MAX / 2);
    profile->duration_ns = (int64_t)draw(state, NS_PER_SECOND);
    profile->period_ns = (int64_t)draw(state, 3) * 1001001;
    profile->counts.lost = draw(state, 3);
    profile->counts.lost_busy = profile->counts.lost / 2;
    profile->counts.kernel_cpu_ns = draw(state, 1000);
    profile->counts.sampled_cpu_ns = draw(state, 1000);
    profile->counts.throttles = draw(state, 3);
    profile->counts.thinned = profile->counts.throttles;
    profile->counts.thinned_variance = 2 * profile->counts.thinned;
    profile->counts.max_weight = profile->counts.thinned ? 2 : 0;
    profile->counts.missed_by_cause[draw(state, MISS_CAUSE_COUNT)] = draw(state, 3);
    profile->counts.lost_mapping_records = draw(state, 3);
    for (int end = 0; end < STACK_END_COUNT; end++)
        profile->counts.kept_by_end[end] = draw(state, 3);
    for (uint64_t i = draw(state, 4); i; i--) {
        const char *key = draw_text(state);
        profile_set_fact(profile, key, draw_text(state));
        profile_add_notice(profile, draw_text(state));
        int64_t cost = (int64_t)draw(state, NS_PER_SECOND);
        vec_push(&profile->runs, { cost, cost * 2, cost / 3 });
    }
}

static struct sample draw_sample(struct profile *profile, uint64_t *state)
{
    static const char *const keys[] = { LABEL_PROCESS, LABEL_PID, LABEL_THREAD, LABEL_TID, "a b" };
    AUTO(vec_release) vec_u32 frames = { 0 };
    AUTO(vec_release) VEC(struct label) labels = { 0 };
    for (uint64_t i = draw(state, 10) ? draw(state, 8) : draw(state, 200); i; i--)
        vec_push(&frames, (uint32_t)draw(state, interner_count(&profile->frames)));
    for (size_t i = 0; i < ARRAY_LEN(keys); i++) {
        uint32_t key = profile_add_string(profile, keys[i]);
        if (draw(state, 2))
            vec_push(&labels, { key, draw_string(profile, state) });
    }
    struct sample sample = { .stack = profile_add_stack(profile, frames.items, frames.len) };
    sample.labels = profile_add_label_set(profile, labels.items, labels.len);
    return sample;
}

struct profile *random_profile_new(uint64_t seed)
{
    struct profile *profile = profile_new();
    uint64_t *state = &seed;
    draw_description(profile, state);
    for (uint64_t i = 1 + draw(state, 30); i; i--)
        draw_frame(profile, state);
    uint64_t largest = draw(state, 2) ? 5 : UINT64_C(1) << 45;
    for (uint64_t i = 1 + draw(state, 30); i; i--) {
        struct sample sample = draw_sample(profile, state);
        for (uint64_t repeats = 1 + draw(state, 3); repeats; repeats--) {
            int64_t values[PROFILE_MAX_METRICS];
            for (size_t metric = 0; metric < profile->metrics.len; metric++)
                values[metric] = 1 + (int64_t)draw(state, largest);
            sample.time_ns =
                profile->has_timeline ? (int64_t)draw(state, NS_PER_SECOND) : SAMPLE_NO_TIME;
            profile_add_sample(profile, sample, values);
        }
    }
    return profile;
}

char *rendered(const struct profile *profile, const char *format, const struct shaping *shaping)
{
    struct error err;
    AUTO(buffer_free) struct buffer out = { 0 };
    if (format_render(format_named(format, &err), profile, shaping ? shaping : &default_shaping,
                      &out, &err) < 0)
        return alloc_printf("error: %s", err.message);
    return alloc_string(buffer_text(&out));
}

struct profile *reread(const struct profile *profile, const char *format)
{
    struct error err;
    AUTO(buffer_free) struct buffer out = { 0 };
    struct profile *copy = NULL;
    if (format_render(format_named(format, &err), profile, &default_shaping, &out, &err) == 0)
        copy = profile_read_bytes(out.items, out.len, format, &err);
    if (!copy)
        fail_msg("%s", err.message);
    return copy;
}

typedef VEC(char *) vec_line;

static int compare_lines(const void *left, const void *right)
{
    return strcmp(*(char *const *)left, *(char *const *)right);
}

static void add_sorted(struct buffer *out, vec_line *lines)
{
    vec_sort(lines, compare_lines);
    vec_for_each(line, lines) {
        buffer_add_text(out, *line);
        free(*line);
    }
    vec_free(lines);
}

static void dump_labels(struct buffer *out, const struct profile *profile, struct label_set set)
{
    vec_line lines = { 0 };
    for (size_t i = 0; i < set.len; i++)
        vec_push(&lines, alloc_printf("%s=%s,", profile_string(profile, set.labels[i].key),
                                      profile_string(profile, set.labels[i].value)));
    add_sorted(out, &lines);
}

static char *dumped_sample(const struct profile *profile, uint32_t id)
{
    AUTO(buffer_free) struct buffer out = { 0 };
    const struct sample *sample = profile_sample(profile, id);
    struct stack stack = profile_stack(profile, sample->stack);
    dump_labels(&out, profile, profile_label_set(profile, sample->labels));
    for (size_t i = 0; i < stack.len; i++) {
        const struct frame *frame = profile_frame(profile, stack.frames[i]);
        const struct module *module = profile_module(profile, frame->module);
        buffer_printf(&out, "{%s|%s|%s|%s|%s|%" PRIx64 " %u %u %u %u}",
                      profile_string(profile, frame->function),
                      profile_string(profile, frame->file), profile_string(profile, frame->path),
                      profile_string(profile, module->path),
                      profile_string(profile, module->build_id), frame->file_offset, frame->line,
                      frame->start_line, frame->kind, frame->flags);
    }
    for (size_t i = 0; i < profile->metrics.len; i++)
        buffer_printf(&out, " %" PRId64, profile_values(profile, id)[i]);
    return alloc_printf("%s at %" PRId64 "\n", buffer_text(&out), sample->time_ns);
}

char *dumped(const struct profile *profile)
{
    AUTO(buffer_free) struct buffer out = { 0 };
    buffer_printf(&out, "%u %d %" PRId64 " %" PRId64 " %" PRId64 " %" PRIu64 " %" PRIu64 "\n",
                  profile->default_metric, profile->has_timeline, profile->start_unix_ns,
                  profile->duration_ns, profile->period_ns, profile->counts.lost,
                  profile->counts.lost_mapping_records);
    buffer_printf(&out, "%" PRIu64 " %" PRIu64 " %" PRIu64 " %" PRIu64 " ",
                  profile->counts.lost_busy, profile->counts.kernel_cpu_ns,
                  profile->counts.sampled_cpu_ns, profile->counts.throttles);
    if (profile->counts.thinned)
        buffer_printf(&out, "%" PRIu64 " %" PRIu64 " %" PRIu64 " ", profile->counts.thinned,
                      profile->counts.thinned_variance, profile->counts.max_weight);
    for (int cause = 0; cause < MISS_CAUSE_COUNT; cause++)
        buffer_printf(&out, "%" PRIu64 " ", profile->counts.missed_by_cause[cause]);
    for (int end = 0; end < STACK_END_COUNT; end++)
        buffer_printf(&out, "%" PRIu64 " ", profile->counts.kept_by_end[end]);
    vec_for_each(metric, &profile->metrics)
        buffer_printf(&out, "%s/%s/%u\n", profile_string(profile, metric->name),
                      profile_string(profile, metric->unit), metric->decimals);
    vec_for_each(run, &profile->runs)
        buffer_printf(&out, "%" PRId64 " %" PRId64 " %" PRId64 "\n", run->cpu_ns, run->wall_ns,
                      run->peak_bytes);
    vec_for_each(notice, &profile->notices)
        buffer_printf(&out, "%s\n", profile_string(profile, notice->text));
    vec_for_each(fact, &profile->facts)
        buffer_printf(&out, "%s=%s,", profile_string(profile, fact->key),
                      profile_string(profile, fact->value));
    vec_line lines = { 0 };
    for (uint32_t id = 0; id < profile_sample_count(profile); id++)
        vec_push(&lines, dumped_sample(profile, id));
    add_sorted(&out, &lines);
    return alloc_string(buffer_text(&out));
}
