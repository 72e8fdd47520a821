/* Builds the call tree from sorted paths, so that no index of its nodes is needed. */
#include "profile/calltree.h"

struct leaf {
    size_t start; /* in the names of all paths */
    uint32_t len, sample;
};

static size_t shared_length(const uint32_t *names, const struct leaf *a, const struct leaf *b)
{
    size_t shared = 0, most = a->len < b->len ? a->len : b->len;
    while (shared < most && names[a->start + shared] == names[b->start + shared])
        shared++;
    return shared;
}

static int compare_leaves(const void *left, const void *right, void *context)
{
    const struct leaf *a = left, *b = right;
    const uint32_t *names = context;
    size_t shared = shared_length(names, a, b);
    if (shared == a->len || shared == b->len)
        return COMPARE(a->len, b->len);
    return COMPARE(names[a->start + shared], names[b->start + shared]);
}

static void add_nodes(struct calltree *tree, struct display *display)
{
    AUTO(vec_release) vec_u32 names = { 0 };
    AUTO(vec_release) VEC(struct leaf) leaves = { 0 };
    for (uint32_t sample = 0; sample < tree->node_of_sample.len; sample++) {
        if (!display_value(display, sample))
            continue;
        struct path path = display_path(display, sample);
        vec_push(&leaves, { names.len, (uint32_t)path.len, sample });
        vec_append(&names, path.names, path.len);
    }
    if (!leaves.len)
        return;
    qsort_r(leaves.items, leaves.len, sizeof(*leaves.items), compare_leaves, names.items);

    uint32_t node = 0;
    size_t depth = 0;
    vec_for_each(leaf, &leaves) {
        size_t shared = leaf == leaves.items ? 0 : shared_length(names.items, leaf - 1, leaf);
        for (; depth > shared; depth--)
            node = tree->nodes.items[node].parent;
        for (; depth < leaf->len; depth++) {
            vec_push(&tree->nodes, { .name = names.items[leaf->start + depth], .parent = node });
            node = (uint32_t)tree->nodes.len - 1;
        }
        struct call_node *end = &tree->nodes.items[node];
        end->self = value_add(end->self, display_value(display, leaf->sample));
        tree->node_of_sample.items[leaf->sample] = node;
    }
}

struct ordering {
    const struct call_node *nodes;
    const struct display *display;
};

static int compare_siblings(const void *left, const void *right, void *context)
{
    const struct ordering *ordering = context;
    const struct call_node *a = &ordering->nodes[*(const uint32_t *)left];
    const struct call_node *b = &ordering->nodes[*(const uint32_t *)right];
    return a->total != b->total ? COMPARE(b->total, a->total)
                                : display_compare_names(ordering->display, a->name, b->name);
}

static void sort_children(struct call_node *nodes, uint32_t parent, const struct display *display,
                          vec_u32 *children)
{
    children->len = 0;
    for (uint32_t child = nodes[parent].first_child; child; child = nodes[child].next_sibling)
        vec_push(children, child);
    if (children->len < 2)
        return;
    struct ordering ordering = { nodes, display };
    qsort_r(children->items, children->len, sizeof(uint32_t), compare_siblings, &ordering);
    uint32_t *link = &nodes[parent].first_child;
    vec_for_each(child, children) {
        *link = *child;
        link = &nodes[*child].next_sibling;
    }
    *link = 0;
}

void calltree_build(struct calltree *tree, struct display *display)
{
    vec_resize(&tree->nodes, 1);
    vec_resize(&tree->node_of_sample, profile_sample_count(display->profile));
    add_nodes(tree, display);

    AUTO(vec_release) vec_u32 scratch = { 0 };
    struct call_node *nodes = tree->nodes.items;
    for (uint32_t id = (uint32_t)tree->nodes.len - 1; id; id--) {
        struct call_node *node = &nodes[id], *parent = &nodes[node->parent];
        sort_children(nodes, id, display, &scratch);
        node->total = value_add(node->total, node->self);
        parent->total = value_add(parent->total, node->total);
        node->next_sibling = parent->first_child;
        parent->first_child = id;
    }
    sort_children(nodes, 0, display, &scratch);
}

void calltree_free(struct calltree *tree)
{
    vec_free(&tree->nodes);
    vec_free(&tree->node_of_sample);
}

uint32_t calltree_next(const struct calltree *tree, uint32_t node, bool descend, size_t *depth)
{
    const struct call_node *nodes = tree->nodes.items;
    if (descend && nodes[node].first_child) {
        ++*depth;
        return nodes[node].first_child;
    }
    for (; node && !nodes[node].next_sibling; --*depth)
        node = nodes[node].parent;
    return nodes[node].next_sibling;
}
