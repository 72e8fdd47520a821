/* Writes speedscope's format: one sampled profile, or with a timeline one for each thread. */
#include "base/json.h"
#include "base/version.h"
#include "formats/format.h"
#include "profile/calltree.h"
#include "profile/copier.h"
#include "profile/timeline.h"

struct speedscope {
    struct display *display;
    struct json json;
    vec_u32 index_of_name; /* + 1, or 0 */
    vec_u32 used_names;
    VEC(int64_t) weights;
};

static void speedscope_free(struct speedscope *file)
{
    vec_free(&file->index_of_name);
    vec_free(&file->used_names);
    vec_free(&file->weights);
}

static void open_profile(struct speedscope *file, const char *name, int64_t total)
{
    static const char *const units[] = {
        [QUANTITY_COUNT] = "none", [QUANTITY_TIME] = "nanoseconds", [QUANTITY_BYTES] = "bytes"
    };
    struct json *json = &file->json;
    json_open_object(json);
    json_add_text(json_key(json, "type"), "sampled");
    json_add_text(json_key(json, "name"), name);
    json_add_text(json_key(json, "unit"), units[file->display->measure.quantity]);
    json_add_int(json_key(json, "startValue"), 0);
    json_add_fixed(json_key(json, "endValue"), total, file->display->measure.decimals);
    json_open_array(json_key(json, "samples"));
    file->weights.len = 0;
}

static void add_sample(struct speedscope *file, const uint32_t *names, size_t len, int64_t weight)
{
    json_open_array(&file->json);
    for (size_t i = 0; i < len; i++) {
        uint32_t *slot = copier_slot(&file->index_of_name, names[i]);
        if (!*slot) {
            vec_push(&file->used_names, names[i]);
            *slot = (uint32_t)file->used_names.len;
        }
        json_add_int(&file->json, *slot - 1);
    }
    json_close_array(&file->json);
    vec_push(&file->weights, weight);
}

static void close_profile(struct speedscope *file)
{
    struct json *json = &file->json;
    json_close_array(json);
    json_open_array(json_key(json, "weights"));
    vec_for_each(weight, &file->weights)
        json_add_fixed(json, *weight, file->display->measure.decimals);
    json_close_array(json);
    json_close_object(json);
}

static void add_tree(struct speedscope *file)
{
    AUTO(calltree_free) struct calltree tree = { 0 };
    AUTO(vec_release) vec_u32 names = { 0 };
    calltree_build(&tree, file->display);
    open_profile(file, file->display->measure.name, tree.nodes.items[0].total);
    size_t depth = 0;
    for (uint32_t id = 0; (id = calltree_next(&tree, id, true, &depth));) {
        const struct call_node *node = &tree.nodes.items[id];
        names.len = depth - 1;
        vec_push(&names, node->name);
        if (node->self > 0)
            add_sample(file, names.items, names.len, node->self);
    }
    close_profile(file);
}

static void add_track(struct speedscope *file, const struct timeline *timeline,
                      const struct track *track)
{
    AUTO(buffer_free) struct buffer name = { 0 };
    if (track->process)
        buffer_printf(&name, "%s: ", track->process);
    buffer_add_text(&name, track->thread ? track->thread : file->display->measure.name);
    if (track->tid)
        buffer_printf(&name, " [%s]", track->tid);
    open_profile(file, buffer_text(&name), track->total);
    for (size_t i = 0; i < track->tick_count; i++) {
        uint32_t sample = timeline->ticks.items[track->first_tick + i].sample;
        struct path path = display_path(file->display, sample);
        add_sample(file, path.names, path.len, display_value(file->display, sample));
    }
    close_profile(file);
}

static int compare_tracks(const void *left, const void *right)
{
    const struct track *a = left, *b = right;
    return a->total != b->total ? COMPARE(b->total, a->total)
                                : COMPARE(a->first_tick, b->first_tick);
}

static void add_profiles(struct speedscope *file)
{
    AUTO(timeline_free) struct timeline timeline = { 0 };
    if (file->display->profile->has_timeline)
        timeline_build(&timeline, file->display);
    if (!timeline.ticks.len)
        add_tree(file);
    vec_sort(&timeline.tracks, compare_tracks);
    vec_for_each(track, &timeline.tracks)
        if (track->tick_count)
            add_track(file, &timeline, track);
}

static void add_frames(struct speedscope *file)
{
    struct json *json = &file->json;
    json_open_array(json_key(json, "frames"));
    vec_for_each(id, &file->used_names) {
        const struct name *name = display_name(file->display, *id);
        const char *source = profile_source(file->display->profile, name->frame);
        json_open_object(json);
        json_add_text(json_key(json, "name"), name->text);
        if (*source)
            json_add_text(json_key(json, "file"), source);
        if (display_line(file->display, name))
            json_add_int(json_key(json, "line"), display_line(file->display, name));
        json_close_object(json);
    }
    json_close_array(json);
}

int speedscope_write(struct display *display, struct buffer *out, struct error *err)
{
    AUTO(speedscope_free) struct speedscope file = { display, json_onto(out) };
    struct json *json = &file.json;
    const char *target = profile_fact(display->profile, "target");
    json_open_object(json);
    json_add_text(json_key(json, "$schema"), "https://www.speedscope.app/file-format-schema.json");
    json_add_text(json_key(json, "exporter"), "hotwalk@" HOTWALK_VERSION);
    json_add_text(json_key(json, "name"), target ? target : "hotwalk");
    json_add_int(json_key(json, "activeProfileIndex"), 0);
    json_open_array(json_key(json, "profiles"));
    add_profiles(&file);
    json_close_array(json);
    json_open_object(json_key(json, "shared"));
    add_frames(&file);
    json_close_object(json);

    /* What hotwalk needs to read the same metric back. Viewers ignore it. */
    json_open_object(json_key(json, "hotwalk"));
    json_add_text(json_key(json, "metric"), display->measure.name);
    json_add_int(json_key(json, "periodNs"), value_round(measure_period_ns(display->profile)));
    json_close_object(json);
    json_close_object(json);
    buffer_add_char(out, '\n');
    return 0;
}
