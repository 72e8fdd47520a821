/* Puts what a flame graph shows, of one profile or of two, into one set of tables. */
#pragma once

#include "view/colours.h"
#include "view/flame.h"

struct flame_function {
    const char *name;
    uint32_t look;
};

/* A place in a function. */
struct flame_site {
    uint32_t function;
    uint32_t file, module; /* in `texts` */
    uint32_t line;
    uint32_t inlined;
};

struct flame_sample {
    uint32_t input;
    uint32_t id; /* in the input's profile */
    uint32_t stack;
};

enum {
    INPUT_NEW, /* also the only input outside a comparison */
    INPUT_BASE,
    MAX_INPUTS,
};

struct flame_data {
    struct flame_side inputs[MAX_INPUTS];
    uint32_t input_count;
    const struct flame_diff *diff; /* NULL outside a comparison */
    char *title;
    struct interner notices;

    VEC(struct flame_function) functions;
    struct interner function_keys, texts, sites;
    struct interner stacks; /* of sites: the process, the thread, and the frames from the root on */
    VEC(struct flame_sample) samples;
};

/* The argument must outlive the result. */
struct flame_data *flame_data_of_profile(struct display *display);
struct flame_data *flame_data_of_diff(const struct flame_diff *diff);
void flame_data_free(struct flame_data *data);
DEFINE_FREEP(flame_data)

/* As stored, but never negative, since no frame can be drawn that narrow. */
int64_t flame_value(const struct flame_data *data, const struct flame_sample *sample,
                    uint32_t metric);

static inline const struct flame_site *flame_site(const struct flame_data *data, uint32_t id)
{
    return interner_bytes(&data->sites, id);
}

static inline struct stack flame_stack(const struct flame_data *data, uint32_t id)
{
    return (struct stack){ interner_bytes(&data->stacks, id),
                           interner_size(&data->stacks, id) / sizeof(uint32_t) };
}
