/*
 * No header has the structures of _asyncio. Every version has the same members in the same order
 * where it matters here, so a task's are found by the types of what they point to.
 */
#include "runtime/python/asyncio_objects.h"

#include <sys/param.h>

#include "base/hash.h"
#include "base/scope.h"
#include "base/text.h"

enum {
    WORD = sizeof(uint64_t),
    MAX_TASK_SIZE = 32 * WORD,
    MAX_THREADS = 6400,
    MAX_NESTING = 8,
    MAX_TRIES = 4,
    /* The first members of a future. */
    FUTURE_LOOP = 0,
    FUTURE_FIRST_CALLBACK = 1,
    FUTURE_OTHER_CALLBACKS = 3,
};

/* As they lie in a task. From 3.14 on, its place in a list follows. */
struct task_members {
    uint64_t waiter, coroutine, name, context;
};

struct list_node {
    uint64_t next, previous;
};

static bool has_members_at(struct python_objects *objects, uint64_t name_addr)
{
    if (python_kind_of(objects, python_word(objects, name_addr + WORD)) != PYTHON_IS_CONTEXT)
        return false;
    enum python_kind name = python_kind_of(objects, python_word(objects, name_addr));
    return name == PYTHON_IS_STRING || name == PYTHON_IS_INT;
}

static bool learn_name_offset(struct python_asyncio *asyncio, struct python_objects *objects,
                              uint64_t task)
{
    uint64_t size = asyncio->name_offset ? 0 : MIN(python_basic_size(objects, task), MAX_TASK_SIZE);
    for (uint64_t offset = objects->layout->object_size + sizeof(struct task_members);
         offset + 2 * WORD <= size && !asyncio->name_offset; offset += WORD)
        if (has_members_at(objects, task + offset))
            asyncio->name_offset = offset;
    return asyncio->name_offset;
}

/* One that is written in Python, as nest_asyncio has them. */
static bool read_plain_task(struct python_objects *objects, uint64_t addr, struct python_task *task)
{
    *task = (struct python_task){ .coroutine = python_attribute(objects, addr, "_coro") };
    if (!task->coroutine)
        return false;
    task->loop = python_attribute(objects, addr, "_loop");
    task->waiter = python_attribute(objects, addr, "_fut_waiter");
    task->name = python_attribute(objects, addr, "_name");
    task->context = python_attribute(objects, addr, "_context");
    return task->loop;
}

bool python_asyncio_may_be_task(struct python_objects *objects, uint64_t addr)
{
    enum python_kind kind = python_kind_of(objects, addr);
    if (kind == PYTHON_IS_TASK)
        return python_member(objects, addr, FUTURE_LOOP);
    char type[PYTHON_TYPE_NAME_ROOM];
    python_read_type_name(objects, addr, type);
    return (kind == PYTHON_IS_OTHER || kind == PYTHON_IS_FUTURE) && *type &&
           strcmp(type, "NoneType") != 0;
}

bool python_asyncio_read_task(struct python_asyncio *asyncio, struct python_objects *objects,
                              uint64_t addr, struct python_task *task)
{
    enum python_kind kind = python_kind_of(objects, addr);
    if (kind != PYTHON_IS_TASK)
        return kind == PYTHON_IS_OTHER && read_plain_task(objects, addr, task);
    if (!learn_name_offset(asyncio, objects, addr) ||
        !has_members_at(objects, addr + asyncio->name_offset))
        return false;
    struct task_members members;
    page_cache_read(&objects->pages,
                    addr + asyncio->name_offset - offsetof(struct task_members, name), &members,
                    sizeof(members));
    *task = (struct python_task){ python_member(objects, addr, FUTURE_LOOP), members.waiter,
                                  members.coroutine, members.name, members.context };
    return true;
}

/* A future hands its callbacks to the loop as it is done, and a waiting task has given it one. */
bool python_asyncio_is_pending(struct python_objects *objects, uint64_t future)
{
    enum python_kind kind = python_kind_of(objects, future);
    bool is_built_in = kind == PYTHON_IS_FUTURE || kind == PYTHON_IS_TASK;
    if (is_built_in && python_member(objects, future, FUTURE_FIRST_CALLBACK))
        return true;
    uint64_t callbacks = is_built_in ? python_member(objects, future, FUTURE_OTHER_CALLBACKS)
                                     : python_attribute(objects, future, "_callbacks");
    return python_kind_of(objects, callbacks) == PYTHON_IS_LIST &&
           python_member(objects, callbacks, 0);
}

/* The future that shield() returns knows the other only in the closure of its first callback. */
static void add_shielded(struct python_objects *objects, uint64_t future, vec_u64 *futures)
{
    const struct python_layout *layout = objects->layout;
    uint64_t callback = python_member(objects, future, FUTURE_FIRST_CALLBACK);
    if (python_kind_of(objects, callback) != PYTHON_IS_FUNCTION)
        return;
    uint64_t code = python_word(objects, callback + layout->function_code);
    AUTO(buffer_free) struct buffer name = { 0 };
    python_add_chars(objects,
                     python_chars_of(objects, python_word(objects, code + layout->code_name)),
                     PYTHON_TYPE_NAME_ROOM, &name);
    if (strcmp(buffer_text(&name), layout->minor >= 11 ? "shield.<locals>._outer_done_callback"
                                                       : "_outer_done_callback") != 0)
        return;
    size_t first = futures->len;
    python_add_items(objects, python_word(objects, callback + layout->function_closure), futures);
    for (size_t i = first; i < futures->len; i++)
        futures->items[i] = python_member(objects, futures->items[i], 0);
}

static void add_parts(struct python_objects *objects, uint64_t future, vec_u64 *futures)
{
    enum python_kind kind = python_kind_of(objects, future);
    if (kind != PYTHON_IS_FUTURE)
        return;
    char type[PYTHON_TYPE_NAME_ROOM];
    python_read_type_name(objects, future, type);
    if (strcmp(type, "_GatheringFuture") == 0)
        python_add_items(objects, python_attribute(objects, future, "_children"), futures);
    else
        add_shielded(objects, future, futures);
}

void python_asyncio_add_awaited(struct python_objects *objects, uint64_t object, vec_u64 *futures)
{
    size_t next = futures->len;
    vec_push(futures, object);
    python_add_items(objects, object, futures);
    for (int depth = 0; depth < MAX_NESTING; depth++)
        for (size_t end = futures->len; next < end && objects->pages.work_left; next++)
            add_parts(objects, futures->items[next], futures);
}

static uint64_t find_weak_set(struct python_objects *objects, uint64_t interpreter)
{
    const struct python_layout *layout = objects->layout;
    uint64_t modules = python_word(objects, interpreter + layout->interpreter_modules);
    uint64_t module = python_dict_value(objects, modules, "asyncio.tasks");
    uint64_t globals = python_word(objects, module + layout->module_dict);
    uint64_t tasks = python_dict_value(objects, globals,
                                       layout->minor >= 12 ? "_scheduled_tasks" : "_all_tasks");
    return python_attribute(objects, tasks, "data");
}

static bool learn_node_offset(struct python_asyncio *asyncio, struct python_objects *objects,
                              uint64_t node)
{
    for (uint64_t offset = sizeof(struct task_members);
         offset < MAX_TASK_SIZE && !asyncio->node_offset; offset += WORD)
        if (python_kind_of(objects, node - offset) == PYTHON_IS_TASK &&
            learn_name_offset(asyncio, objects, node - offset) &&
            asyncio->name_offset + 2 * WORD == offset)
            asyncio->node_offset = offset;
    return asyncio->node_offset;
}

/* Moves to the neighbour if that points back. It tries twice, since cached pages may be stale. */
static bool follow(struct python_objects *objects, uint64_t *node, size_t forth, size_t back)
{
    for (int attempt = 0; attempt < 2; attempt++) {
        uint64_t neighbour = python_word(objects, *node + forth);
        bool is_linked = neighbour && python_word(objects, neighbour + back) == *node;
        page_cache_relax(&objects->pages);
        if (is_linked) {
            *node = neighbour;
            return true;
        }
        page_cache_refresh(&objects->pages);
    }
    page_cache_relax(&objects->pages);
    return false;
}

/* The list changes while it is read. If the last node that was read has left it, the walk goes
 * back one node. */
static bool add_listed_nodes(struct python_objects *objects, uint64_t head, vec_u64 *nodes)
{
    size_t first = nodes->len;
    for (int tries = 0; objects->pages.work_left && tries < MAX_TRIES;) {
        uint64_t node = nodes->len > first ? nodes->items[nodes->len - 1] : head;
        if (!follow(objects, &node, offsetof(struct list_node, next),
                    offsetof(struct list_node, previous))) {
            tries += nodes->len == first;
            nodes->len -= nodes->len > first;
        } else if (node == head) {
            return true;
        } else {
            vec_push(nodes, node);
        }
    }
    return false;
}

/* From 3.14 on, each thread lists the tasks that it has made. */
static bool add_listed_tasks(struct python_asyncio *asyncio, struct python_objects *objects,
                             vec_u64 *tasks)
{
    const struct python_layout *layout = objects->layout;
    uint64_t thread = python_word(objects, asyncio->interpreter + layout->interpreter_threads);
    bool has_any_list = false;
    for (int i = 0; i < MAX_THREADS && thread; i++) {
        has_any_list |=
            add_listed_nodes(objects, thread + layout->thread_size + layout->thread_tasks, tasks);
        thread = python_word(objects, thread + layout->thread_next);
    }
    for (size_t i = 0; i < tasks->len && !learn_node_offset(asyncio, objects, tasks->items[i]);)
        i++;
    vec_for_each(task, tasks)
        *task -= asyncio->node_offset;
    return has_any_list && (asyncio->node_offset || !tasks->len);
}

static void keep_share(vec_u64 *items, uint64_t one_in)
{
    size_t kept = 0;
    vec_for_each(item, items)
        if (hash_u64(*item) % one_in == 0)
            items->items[kept++] = *item;
    items->len = kept;
}

uint64_t python_asyncio_list_tasks(struct python_asyncio *asyncio, struct python_objects *objects,
                                   size_t max_count, vec_u64 *tasks)
{
    if (python_kind_of(objects, asyncio->weak_set) != PYTHON_IS_SET)
        asyncio->weak_set = find_weak_set(objects, asyncio->interpreter);
    if (python_kind_of(objects, asyncio->weak_set) != PYTHON_IS_SET ||
        (objects->layout->thread_tasks && !add_listed_tasks(asyncio, objects, tasks)))
        return 0;
    AUTO(vec_release) vec_u64 references = { 0 };
    python_add_items(objects, asyncio->weak_set, &references);
    uint64_t one_in = 1;
    while ((tasks->len + references.len) / one_in > max_count)
        one_in *= 2;
    keep_share(tasks, one_in);
    keep_share(&references, one_in);
    vec_for_each(reference, &references)
        vec_push(tasks, python_word(objects, *reference + objects->layout->weakref_object));
    return one_in;
}
