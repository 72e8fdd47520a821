/* Puts what a flame graph shows, of one profile or of two, into one set of tables. */
#pragma once

#include "view/flame.h"

/* The page's data.js lists these in the same order. */
enum scene_kind {
    SCENE_NATIVE,
    SCENE_KERNEL,
    SCENE_PYTHON,
    SCENE_JIT,
    SCENE_TRUNCATED,
    SCENE_PROCESS,
    SCENE_THREAD,
};

struct scene_function {
    const char *name;
    enum scene_kind kind;
};

/* A place in a function. */
struct scene_site {
    uint32_t function;
    uint32_t file, module; /* in `texts` */
    uint32_t line;
    uint32_t inlined;
};

struct scene_sample {
    uint32_t source;
    uint32_t id; /* in the source's profile */
    uint32_t stack;
};

enum {
    SOURCE_NEW, /* also the only source outside a comparison */
    SOURCE_BASE,
    MAX_SOURCES,
};

struct scene {
    struct flame_side sources[MAX_SOURCES];
    uint32_t source_count;
    const struct flame_diff *diff; /* NULL outside a comparison */
    char *title;
    struct interner notices;

    VEC(struct scene_function) functions;
    struct interner function_keys, texts, sites;
    struct interner stacks; /* of sites: the process, the thread, and the frames from the root on */
    VEC(struct scene_sample) samples;
};

/* The argument must outlive the scene. */
struct scene *scene_of_profile(struct display *display);
struct scene *scene_of_diff(const struct flame_diff *diff);
void scene_free(struct scene *scene);
DEFINE_FREEP(scene)

/* As stored, but never negative, since no frame can be drawn that narrow. */
int64_t scene_value(const struct scene *scene, const struct scene_sample *sample, uint32_t metric);

static inline const struct scene_site *scene_site(const struct scene *scene, uint32_t id)
{
    return interner_bytes(&scene->sites, id);
}

static inline struct stack scene_stack(const struct scene *scene, uint32_t id)
{
    return (struct stack){ interner_bytes(&scene->stacks, id),
                           interner_size(&scene->stacks, id) / sizeof(uint32_t) };
}
