/* Renumbers the names, places and paths of each source, so that equal ones share an id. */
#include "view/scene.h"

#include "base/alloc.h"
#include "base/map.h"
#include "base/text.h"

/* What is already known of one source. */
struct importer {
    struct scene *scene;
    struct display *display;
    struct map site_of_frame;   /* by name and frame */
    struct map stack_of_sample; /* by stack and labels */
    vec_u32 sites;
    struct buffer key;
};

#define NO_FRAME UINT32_MAX

static enum scene_kind kind_of(const struct name *name)
{
    if (name->role != NAME_FRAME)
        return name->role == NAME_PROCESS ? SCENE_PROCESS : SCENE_THREAD;
    switch (name->frame->kind) {
    case FRAME_KERNEL:
        return SCENE_KERNEL;
    case FRAME_PYTHON:
        return SCENE_PYTHON;
    case FRAME_JIT:
        return SCENE_JIT;
    case FRAME_TRUNCATED:
        return SCENE_TRUNCATED;
    default:
        return SCENE_NATIVE;
    }
}

/* The role is part of the key, since a process can be called like a function. */
static uint32_t add_function(struct importer *importer, const struct name *name)
{
    struct scene *scene = importer->scene;
    importer->key.len = 0;
    buffer_add_char(&importer->key, (char)name->role);
    buffer_add(&importer->key, name->text, name->size);
    uint32_t id = interner_add(&scene->function_keys, importer->key.items, importer->key.len);
    if (id == scene->functions.len) {
        const char *key = interner_bytes(&scene->function_keys, id);
        vec_push(&scene->functions, (struct scene_function){ key + 1, kind_of(name) });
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

    struct scene *scene = importer->scene;
    const struct profile *profile = importer->display->profile;
    struct scene_site site = { add_function(importer, display_name(importer->display, name)) };
    if (frame_id != NO_FRAME) {
        const struct frame *frame = profile_frame(profile, frame_id);
        const char *module = profile_string(profile, profile_module(profile, frame->module)->path);
        site.file = interner_add_text(&scene->texts, profile_string(profile, frame->file));
        site.module = interner_add_text(&scene->texts, text_basename(module));
        site.line = frame->line;
        site.inlined = (frame->flags & FRAME_INLINED) != 0;
    }
    known->value = interner_add(&scene->sites, &site, sizeof(site));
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
    known->value = interner_add(&importer->scene->stacks, importer->sites.items,
                                importer->sites.len * sizeof(uint32_t));
    return known->value;
}

static void add_source(struct scene *scene, struct flame_side side)
{
    uint32_t source = scene->source_count++;
    scene->sources[source] = side;
    const struct profile *profile = side.display->profile;
    vec_for_each(notice, &profile->notices)
        interner_add_text(&scene->notices, profile_string(profile, *notice));

    struct importer importer = { .scene = scene, .display = side.display };
    for (uint32_t id = 0; id < profile_sample_count(profile); id++)
        vec_push(&scene->samples, (struct scene_sample){ source, id, add_stack(&importer, id) });
    map_free(&importer.site_of_frame);
    map_free(&importer.stack_of_sample);
    vec_free(&importer.sites);
    buffer_free(&importer.key);

    for (size_t i = 0; i < profile->values.len; i++) {
        if (profile->values.items[i] < 0) {
            interner_add_text(&scene->notices, "samples with a negative value are left out; "
                                               "to compare two profiles, use 'hotwalk diff'");
            break;
        }
    }
}

static struct scene *scene_new(void)
{
    struct scene *scene = alloc_one(struct scene);
    interner_add_text(&scene->texts, "");
    return scene;
}

struct scene *scene_of_profile(struct display *display)
{
    struct scene *scene = scene_new();
    add_source(scene, (struct flame_side){ .display = display, .name = "", .scale = 1 });
    const char *target = profile_fact(display->profile, "target");
    scene->title = alloc_string(target ? target : "Flame graph");
    return scene;
}

struct scene *scene_of_diff(const struct flame_diff *diff)
{
    struct scene *scene = scene_new();
    scene->diff = diff;
    add_source(scene, diff->new);
    add_source(scene, diff->base);
    for (size_t i = 0; i < diff->notice_count; i++)
        interner_add_text(&scene->notices, diff->notices[i]);
    scene->title = alloc_printf("%s \u2192 %s", diff->base.name, diff->new.name);
    return scene;
}

void scene_free(struct scene *scene)
{
    if (!scene)
        return;
    free(scene->title);
    interner_free(&scene->notices);
    vec_free(&scene->functions);
    interner_free(&scene->function_keys);
    interner_free(&scene->texts);
    interner_free(&scene->sites);
    interner_free(&scene->stacks);
    vec_free(&scene->samples);
    free(scene);
}

int64_t scene_value(const struct scene *scene, const struct scene_sample *sample, uint32_t metric)
{
    const struct profile *profile = scene->sources[sample->source].display->profile;
    int64_t value = profile_values(profile, sample->id)[metric];
    return value > 0 ? value : 0;
}
