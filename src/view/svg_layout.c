/* Works in passes over one array in which a node follows its parent, so depth needs no stack. */
#include "view/svg_layout.h"

#include <math.h>

#include "base/alloc.h"
#include "base/map.h"

struct node {
    struct svg_box box;
    uint32_t parent;
    double next_child_x;
};

typedef VEC(struct node) vec_node;

static uint32_t add_path(vec_node *nodes, struct map *children, const struct flame_data *data,
                         struct stack stack)
{
    uint32_t node = 0;
    for (size_t i = 0; i < stack.len; i++) {
        const struct flame_site *site = flame_site(data, stack.frames[i]);
        bool added;
        struct map_entry *child =
            map_insert(children, (uint64_t)node << 32 | site->function, &added);
        if (added) {
            child->value = nodes->len;
            struct svg_box box = { .function = site->function, .depth = i + 1, .inlined = true };
            vec_push(nodes, (struct node){ .box = box, .parent = node });
        }
        node = child->value;
        nodes->items[node].box.inlined &= site->inlined;
    }
    return node;
}

/* Leaves in each node the cost of the samples that end there. */
static void add_samples(vec_node *nodes, const struct flame_data *data)
{
    AUTO(map_free) struct map children = { 0 };
    AUTO_FREE uint32_t *leaves = alloc_zeroed(interner_count(&data->stacks), sizeof(*leaves));
    vec_for_each(sample, &data->samples) {
        const struct flame_side *input = &data->inputs[sample->input];
        const struct measure *measure = &input->display->measure;
        int64_t value = flame_value(data, sample, measure->metric);
        if (!value)
            continue;
        uint32_t *leaf = &leaves[sample->stack];
        if (!*leaf)
            *leaf = add_path(nodes, &children, data, flame_stack(data, sample->stack));
        nodes->items[*leaf].box.costs[sample->input] +=
            (double)value * measure->scale * input->scale;
    }
}

static void sum_upwards(vec_node *nodes)
{
    vec_for_each(node, nodes)
        node->box.width = fmax(node->box.costs[INPUT_NEW], node->box.costs[INPUT_BASE]);
    for (size_t id = nodes->len - 1; id > 0; id--) {
        const struct node *node = &nodes->items[id];
        struct svg_box *parent = &nodes->items[node->parent].box;
        parent->width += node->box.width;
        for (size_t input = 0; input < MAX_INPUTS; input++)
            parent->costs[input] += node->box.costs[input];
    }
}

struct placing {
    struct node *node;
    const char *name;
};

/* By parent, so that a parent is placed before its children; then as on the page. */
static int compare_placings(const void *left, const void *right)
{
    const struct placing *a = left, *b = right;
    if (a->node->parent != b->node->parent)
        return COMPARE(a->node->parent, b->node->parent);
    if (a->node->box.width != b->node->box.width)
        return COMPARE(b->node->box.width, a->node->box.width);
    return strcmp(a->name, b->name);
}

void svg_layout_build(struct svg_layout *layout, const struct flame_data *data, double min_width)
{
    AUTO(vec_release) vec_node nodes = { 0 };
    vec_resize(&nodes, 1);
    add_samples(&nodes, data);
    sum_upwards(&nodes);
    double whole = nodes.items[0].box.width;
    if (whole <= 0)
        return;

    AUTO(vec_release) VEC(struct placing) placings = { 0 };
    vec_for_each(node, &nodes) {
        node->box.width /= whole;
        if (node->box.depth && node->box.width >= min_width)
            vec_push(&placings,
                     (struct placing){ node, data->functions.items[node->box.function].name });
    }
    vec_sort(&placings, compare_placings);

    vec_push(&layout->boxes, nodes.items[0].box);
    layout->row_count = 1;
    vec_for_each(placing, &placings) {
        struct node *node = placing->node, *parent = &nodes.items[node->parent];
        node->box.x = node->next_child_x = parent->next_child_x;
        parent->next_child_x += node->box.width;
        vec_push(&layout->boxes, node->box);
        if (node->box.depth == layout->row_count)
            layout->row_count++;
    }
}

void svg_layout_free(struct svg_layout *layout)
{
    vec_free(&layout->boxes);
}
