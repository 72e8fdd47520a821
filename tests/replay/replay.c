/* Drives a pipeline in the recorder's order, and spells its profiles as text. */
#include "replay.h"

#include <inttypes.h>
#include <sys/mman.h>

#include "base/alloc.h"
#include "profile/frame_spelling.h"

int64_t now(void)
{
    int64_t before_ns = clock_monotonic_ns(), now_ns = before_ns;
    while (now_ns == before_ns)
        now_ns = clock_monotonic_ns();
    return now_ns;
}

static void add_rings(struct replay *replay, struct replay_cpu *cpu)
{
    struct error err;
    cpu->sample_ring_fd = memfd_create("ring", MFD_CLOEXEC);
    assert_int_equal(ftruncate(cpu->sample_ring_fd, 2 * REPLAY_SAMPLE_RING_SIZE), 0);
    assert_int_equal(rings_add(&replay->rings, cpu->sample_ring_fd, REPLAY_SAMPLE_RING_SIZE, &err),
                     0);
    cpu->sideband_ring = alloc_zeroed(1, sizeof(*cpu->sideband_ring) + REPLAY_SIDEBAND_RING_SIZE);
    cpu->sideband_ring->data_offset = sizeof(*cpu->sideband_ring);
    cpu->sideband_ring->data_size = REPLAY_SIDEBAND_RING_SIZE;
}

struct replay *replay_new(const struct mode_list *modes)
{
    struct replay *replay = alloc_one(struct replay);
    if (modes)
        replay->modes = *modes;
    for (size_t i = 0; i < REPLAY_CPUS; i++)
        add_rings(replay, &replay->cpus[i]);
    struct error err;
    replay->symbolizer = symbolizer_new(&replay->symbol_options, runtimes_for_symbolizer(), &err);
    assert_non_null(replay->symbolizer);
    pipeline_init(&replay->pipeline, &replay->modes,
                  (struct mode_host){ .period_ns = REPLAY_PERIOD_NS });
    replay->pipeline.max_kernel_depth = MAX_KERNEL_FRAMES;
    replay->pipeline.processes.children_are_targets = true;
    replay->start_ns = now();
    processes_begin_round(&replay->pipeline.processes, replay->start_ns);
    return replay;
}

void replay_free(struct replay *replay)
{
    rings_free(&replay->rings);
    for (size_t i = 0; i < REPLAY_CPUS; i++) {
        close(replay->cpus[i].sample_ring_fd);
        free(replay->cpus[i].sideband_ring);
    }
    symbolizer_free(replay->symbolizer);
    pipeline_free(&replay->pipeline);
    profile_free(replay->profile);
    vec_free(&replay->labels);
    buffer_free(&replay->text);
    free(replay);
}

void replay_round(struct replay *replay, int64_t time_ns)
{
    const struct ring_batch *batch = rings_collect(&replay->rings);
    for (size_t i = 0; i < REPLAY_CPUS; i++)
        sideband_collect(&replay->pipeline.sideband, replay->cpus[i].sideband_ring);
    pipeline_feed(&replay->pipeline, batch, time_ns);
    rings_release(&replay->rings);
}

static void add_labels(struct buffer *out, const struct profile *profile, uint32_t labels,
                       const char *keys)
{
    AUTO_FREE char *copy = alloc_string(keys);
    for (char *rest = copy, *key; (key = strsep(&rest, " "));)
        if (profile_label(profile, labels, key))
            buffer_printf(out, "%s=%s ", key, profile_label(profile, labels, key));
}

static void add_frames(struct buffer *out, const struct profile *profile, struct stack stack)
{
    bool was_of_system = false;
    for (size_t i = 0; i < stack.len; i++) {
        const struct frame *frame = profile_frame(profile, stack.frames[i]);
        const char *path = profile_string(profile, profile_module(profile, frame->module)->path);
        bool is_of_system = *path == '/' && !strstr(path, "/workloads/replay/");
        if (is_of_system && was_of_system)
            continue;
        was_of_system = is_of_system;
        buffer_add_text(out, i ? ";" : "");
        if (is_of_system)
            buffer_add_text(out, "...");
        else
            frame_spell(out, profile, frame, true);
    }
}

struct line {
    const char *text;
    int64_t sums[PROFILE_MAX_METRICS];
};

static int compare_lines(const void *left, const void *right)
{
    return strcmp(((const struct line *)left)->text, ((const struct line *)right)->text);
}

static void spell_profile(struct buffer *out, const struct profile *profile, const char *keys)
{
    AUTO(interner_free) struct interner texts = { 0 };
    AUTO(vec_release) VEC(struct line) lines = { 0 };
    for (uint32_t i = 0; i < profile_sample_count(profile); i++) {
        const struct sample *sample = profile_sample(profile, i);
        AUTO(buffer_free) struct buffer text = { 0 };
        add_labels(&text, profile, sample->labels, keys);
        add_frames(&text, profile, profile_stack(profile, sample->stack));
        uint32_t id = interner_add_text(&texts, buffer_text(&text));
        if (id >= lines.len)
            vec_push(&lines, { .text = interner_bytes(&texts, id) });
        for (size_t metric = 0; metric < profile->metrics.len; metric++)
            lines.items[id].sums[metric] += profile_values(profile, i)[metric];
    }
    vec_sort(&lines, compare_lines);
    vec_for_each(line, &lines) {
        buffer_add_text(out, line->text);
        for (size_t metric = 0; metric < profile->metrics.len; metric++)
            buffer_printf(out, " %" PRId64, line->sums[metric]);
        buffer_add_char(out, '\n');
    }
}

static void complete_tally(struct replay *replay)
{
    int64_t now_ns = now();
    replay_round(replay, now_ns);
    modes_before_take(&replay->pipeline.modes, now_ns);
}

static const char *name_tally(struct replay *replay, const char *keys)
{
    struct pipeline *pipeline = &replay->pipeline;
    profile_free(replay->profile);
    replay->profile = profile_new();
    replay->profile->counts = pipeline->tally.counts;
    struct export_settings settings = { .symbolizer = replay->symbolizer,
                                        .runtimes = &pipeline->runtimes,
                                        .modes = &replay->modes,
                                        .labels = &replay->labels,
                                        .start_ns = replay->start_ns,
                                        .period_ns = REPLAY_PERIOD_NS };
    export_profile(&settings, &pipeline->tally, replay->profile);
    replay->text.len = 0;
    spell_profile(&replay->text, replay->profile, keys);
    return buffer_text(&replay->text);
}

const char *replay_export(struct replay *replay, const char *keys)
{
    complete_tally(replay);
    return name_tally(replay, keys);
}

const char *replay_take(struct replay *replay, const char *keys)
{
    complete_tally(replay);
    tally_bring_back(&replay->pipeline.tally);
    const char *text = name_tally(replay, keys);
    pipeline_clear(&replay->pipeline);
    return text;
}
