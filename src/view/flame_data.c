/* Renumbers the names, places and paths of each input, so that equal ones share an id. */
#include "view/flame_data.h"

#include "base/alloc.h"
#include "base/map.h"
#include "base/text.h"
#include "profile/coverage.h"

/* What is already known of one input. */
struct importer {
    struct flame_data *data;
    struct display *display;
    struct map site_of_frame;   /* by name and frame */
    struct map stack_of_sample; /* by stack and labels */
    vec_u32 sites;
    struct buffer key;
};

#define NO_FRAME UINT32_MAX

/* The role is part of the key, since a process can be called like a function. */
static uint32_t add_function(struct importer *importer, const struct name *name)
{
    struct flame_data *data = importer->data;
    importer->key.len = 0;
    buffer_add_char(&importer->key, (char)name->role);
    buffer_add(&importer->key, name->text, name->size);
    uint32_t id = interner_add(&data->function_keys, importer->key.items, importer->key.len);
    if (id == data->functions.len) {
        const char *key = interner_bytes(&data->function_keys, id);
        vec_push(&data->functions, (struct flame_function){ key + 1, look_of_name(name) });
    }
    return id;
}

static uint32_t add_site(struct importer *importer, uint32_t name, uint32_t frame_id)
{
    bool added;
    struct map_entry *known =
        map_insert(&importer->site_of_frame, (uint64_t)name << 32 | frame_id, &added);
    if (!added)
        return known->value;

    struct flame_data *data = importer->data;
    const struct profile *profile = importer->display->profile;
    struct flame_site site = { add_function(importer, display_name(importer->display, name)) };
    if (frame_id != NO_FRAME) {
        const struct frame *frame = profile_frame(profile, frame_id);
        const char *module = profile_string(profile, profile_module(profile, frame->module)->path);
        site.file = interner_add_text(&data->texts, profile_string(profile, frame->file));
        site.module = interner_add_text(&data->texts, text_basename(module));
        site.line = frame->line;
        site.inlined = (frame->flags & FRAME_INLINED) != 0;
    }
    known->value = interner_add(&data->sites, &site, sizeof(site));
    return known->value;
}

static uint32_t add_stack(struct importer *importer, uint32_t sample_id)
{
    const struct profile *profile = importer->display->profile;
    const struct sample *sample = profile_sample(profile, sample_id);
    bool added;
    struct map_entry *known = map_insert(&importer->stack_of_sample,
                                         (uint64_t)sample->stack << 32 | sample->labels, &added);
    if (!added)
        return known->value;

    struct path path = display_path(importer->display, sample_id);
    struct stack stack = profile_stack(profile, sample->stack);
    importer->sites.len = 0;
    for (size_t i = 0, next = 0; i < path.len; i++) {
        /* The path lacks the frames that the display hides. */
        uint32_t frame = NO_FRAME;
        for (; i >= path.head_len && frame == NO_FRAME && next < stack.len; next++)
            if (importer->display->name_of_frame.items[stack.frames[next]] == path.names[i])
                frame = stack.frames[next];
        vec_push(&importer->sites, add_site(importer, path.names[i], frame));
    }
    known->value = interner_add(&importer->data->stacks, importer->sites.items,
                                importer->sites.len * sizeof(uint32_t));
    return known->value;
}

static void add_input(struct flame_data *data, struct flame_side side)
{
    uint32_t input = data->input_count++;
    data->inputs[input] = side;
    const struct profile *profile = side.display->profile;
    vec_for_each(notice, &profile->notices)
        interner_add_text(&data->notices, profile_string(profile, notice->text));

    struct importer importer = { .data = data, .display = side.display };
    for (uint32_t id = 0; id < profile_sample_count(profile); id++)
        vec_push(&data->samples, (struct flame_sample){ input, id, add_stack(&importer, id) });
    map_free(&importer.site_of_frame);
    map_free(&importer.stack_of_sample);
    vec_free(&importer.sites);
    buffer_free(&importer.key);

    for (size_t i = 0; i < profile->values.len; i++) {
        if (profile->values.items[i] < 0) {
            interner_add_text(&data->notices, "samples with a negative value are left out; "
                                              "to compare two profiles, use 'hotwalk diff'");
            break;
        }
    }
}

static struct flame_data *flame_data_new(void)
{
    struct flame_data *data = alloc_one(struct flame_data);
    interner_add_text(&data->texts, "");
    return data;
}

struct flame_data *flame_data_of_profile(struct display *display)
{
    struct flame_data *data = flame_data_new();
    AUTO(buffer_free) struct buffer gaps = { 0 };
    if (coverage_describe(display->profile, &gaps))
        interner_add_text(&data->notices, buffer_text(&gaps));
    add_input(data, (struct flame_side){ .display = display, .name = "", .scale = 1 });
    const char *target = profile_fact(display->profile, "target");
    data->title = alloc_string(target ? target : "Flame graph");
    return data;
}

struct flame_data *flame_data_of_diff(const struct flame_diff *diff)
{
    struct flame_data *data = flame_data_new();
    data->diff = diff;
    vec_for_each(notice, &diff->notices)
        interner_add_text(&data->notices, *notice);
    add_input(data, diff->new);
    add_input(data, diff->base);
    data->title = alloc_printf("%s \u2192 %s", diff->base.name, diff->new.name);
    return data;
}

void flame_data_free(struct flame_data *data)
{
    if (!data)
        return;
    free(data->title);
    interner_free(&data->notices);
    vec_free(&data->functions);
    interner_free(&data->function_keys);
    interner_free(&data->texts);
    interner_free(&data->sites);
    interner_free(&data->stacks);
    vec_free(&data->samples);
    free(data);
}

int64_t flame_value(const struct flame_data *data, const struct flame_sample *sample,
                    uint32_t metric)
{
    const struct profile *profile = data->inputs[sample->input].display->profile;
    int64_t value = profile_values(profile, sample->id)[metric];
    return value > 0 ? value : 0;
}
