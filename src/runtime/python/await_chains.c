/* The tasks form a forest, and each leaf is one chain. */
#include "runtime/python/await_chains.h"

#include "base/alloc.h"
#include "base/scope.h"

enum {
    MAX_NESTED_TASKS = 256,
    MAX_FRAMES = 2048,
};

struct node {
    const struct python_task_reading *task;
    const struct python_loop_labels *labels; /* of its loop */
    struct node *parent;
    bool has_child;
};

static bool may_adopt(const struct node *parent, const struct node *child)
{
    if (!child || child->parent)
        return false;
    /* Tasks that await each other would leave no leaf. */
    for (int depth = 0; parent != child && depth < MAX_NESTED_TASKS; depth++)
        if (!(parent = parent->parent))
            return true;
    return false;
}

static void link_nodes(const struct python_task_reader *reader, struct node *nodes, size_t count)
{
    AUTO(map_free) struct map by_id = { 0 };
    for (size_t i = 0; i < count; i++)
        map_insert(&by_id, nodes[i].task->id, NULL)->pointer = &nodes[i];
    for (struct node *parent = nodes; parent < nodes + count; parent++) {
        for (size_t i = 0; i < parent->task->awaited.count; i++) {
            struct node *child =
                map_pointer(&by_id, reader->awaited_ids.items[parent->task->awaited.first + i]);
            if (may_adopt(parent, child)) {
                child->parent = parent;
                parent->has_child = true;
            }
        }
    }
}

static uint32_t add_stack(const struct python_task_reader *reader, const struct node *node,
                          struct tally *tally, vec_u32 *sites)
{
    sites->len = 0;
    for (; node && sites->len < MAX_FRAMES; node = node->parent) {
        for (size_t i = node->task->frames.count; i--;) {
            uint32_t number = reader->frame_numbers.items[node->task->frames.first + i];
            struct site site = { number, .runtime = RUNTIME_PYTHON, .kind = SITE_RUNTIME };
            if (number == PYTHON_UNKNOWN_FRAME)
                site = (struct site){ .kind = SITE_UNMAPPED };
            vec_push(sites, tally_add_site(tally, site, NULL));
        }
    }
    if (node)
        vec_push(sites, tally_add_site(tally, (struct site){ .kind = SITE_TRUNCATED }, NULL));
    return tally_add_stack(tally, sites->items, sites->len);
}

static struct cursor over_text(const char *text)
{
    return cursor_over(text, strlen(text));
}

/* wait_for and gather make tasks of their own, whose numbers say less than their caller's name. */
static const char *name_of(const struct python_task_reader *reader, const struct node *leaf)
{
    const struct node *named = leaf;
    for (int depth = 0; named && !named->task->has_own_name; depth++)
        named = depth < MAX_NESTED_TASKS ? named->parent : NULL;
    return reader->texts.items + (named ?: leaf)->task->texts.first;
}

static uint32_t add_context(const struct python_task_reader *reader, const struct node *node,
                            struct tally *tally)
{
    struct context context = node->labels->context;
    context_set_text(&context, LABEL_STATE,
                     node->task->state == PYTHON_TASK_SLEEPING ? "sleeping" : "runnable");
    if (!node->task->texts.count)
        return tally_add_context(tally, &context);
    target_labels_set(&tally->target_labels, &context, LABEL_TASK,
                      over_text(name_of(reader, node)));
    const char *value = reader->texts.items + node->task->texts.first;
    vec_for_each(variable, reader->variables) {
        value += strlen(value) + 1;
        target_labels_set_own(&tally->target_labels, &context, over_text(*variable),
                              over_text(value));
    }
    const char *end = reader->texts.items + node->task->texts.first + node->task->texts.count;
    size_t size = node->task->client_size;
    if (size)
        clients_label(node->labels->clients, node->labels->pid, cursor_over(end - size, size),
                      &context);
    return tally_add_context(tally, &context);
}

void python_await_chains_add(const struct python_task_reader *reader,
                             const struct python_loop_labels *loops, size_t loop_count,
                             struct tally *tally, vec_waiting_task *found)
{
    AUTO(map_free) struct map by_loop = { 0 };
    for (size_t i = 0; i < loop_count; i++)
        map_insert(&by_loop, loops[i].loop, NULL)->value = i;
    AUTO(vec_release) VEC(struct node) nodes = { 0 };
    vec_for_each(task, &reader->readings) {
        const struct map_entry *loop = map_find(&by_loop, task->loop);
        if (loop && (task->state == PYTHON_TASK_SLEEPING || task->state == PYTHON_TASK_RUNNABLE))
            vec_push(&nodes, { task, &loops[loop->value] });
    }
    if (nodes.len)
        link_nodes(reader, nodes.items, nodes.len);
    AUTO(vec_release) vec_u32 sites = { 0 };
    vec_for_each(node, &nodes)
        if (!node->has_child)
            vec_push(found, { node->task->id ^ node->labels->context.thread,
                              add_stack(reader, node, tally, &sites),
                              add_context(reader, node, tally), 1 });
}
