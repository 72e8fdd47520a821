/* Reads Chrome's .cpuprofile, with a list of nodes or in the old layout with a nested head. */
#include "base/clock.h"
#include "base/map.h"
#include "formats/json_document.h"
#include "formats/readers.h"

#define NO_PARENT UINT32_MAX

struct node {
    const json_t *json;
    uint32_t parent, frame;
    uint32_t stack; /* the id + 1, once it is known */
    bool is_root, is_idle;
};

struct hit {
    int64_t time_ns;
    uint32_t node;
    size_t index;
};

struct cpuprofile {
    struct profile_builder *builder;
    const json_t *root;
    const json_t *own; /* what hotwalk adds, or NULL */
    VEC(struct node) nodes;
    struct map node_of_id;
    VEC(struct hit) hits;
    vec_u32 stack;
};

static void cpuprofile_free(struct cpuprofile *file)
{
    vec_free(&file->nodes);
    map_free(&file->node_of_id);
    vec_free(&file->hits);
    vec_free(&file->stack);
}

static int refuse(const struct cpuprofile *file, const char *list, size_t index, const char *fault)
{
    return error_set(file->builder->err, "%s[%zu]: %s; get a sound copy", list, index, fault);
}

static uint32_t add_frame(struct cpuprofile *file, const json_t *call, bool lines_start_at_zero)
{
    struct profile *profile = file->builder->profile;
    const json_t *line = json_object_get(call, "lineNumber");
    struct frame frame =
        member_frame(profile, json_object_get(call, "functionName"), member_text(call, "url"),
                     line ? json_number_value(line) + lines_start_at_zero : 0);
    if (!file->own && frame.kind == FRAME_NATIVE && frame.path)
        frame.kind = FRAME_JIT;
    if (!frame.function) {
        frame.function = profile_add_string(profile, "(anonymous)");
        frame.flags |= FRAME_LINED;
    }
    return profile_add_frame(profile, &frame);
}

static int add_node(struct cpuprofile *file, const json_t *json, uint32_t parent)
{
    const json_t *call = json_object_get(json, "callFrame");
    size_t index = file->nodes.len;
    int64_t id;
    bool has_id = member_whole(json_object_get(json, "id"), &id), added = true;
    if (!json_is_object(json) || (call && !has_id))
        return refuse(file, "nodes", index, "the node has no id");
    if (has_id)
        map_insert(&file->node_of_id, (uint64_t)id, &added)->value = index;
    if (!added)
        return refuse(file, "nodes", index, "another node has the same id");
    const char *name = member_text(call ? call : json, "functionName");
    /* In hotwalk's own files, any other node of that name is a function. */
    bool is_idle =
        file->own ? id == member_whole_or_zero(file->own, "idle") : strcmp(name, "(idle)") == 0;
    vec_push(&file->nodes, { json, parent, add_frame(file, call ? call : json, call != NULL),
                             .is_root = strcmp(name, "(root)") == 0, .is_idle = is_idle });
    return 0;
}

static bool find_node(const struct cpuprofile *file, const json_t *id, uint32_t *node)
{
    int64_t key;
    const struct map_entry *entry =
        member_whole(id, &key) ? map_find(&file->node_of_id, (uint64_t)key) : NULL;
    if (!entry)
        return false;
    *node = (uint32_t)entry->value;
    return true;
}

static int read_nested_nodes(struct cpuprofile *file, const json_t *head)
{
    if (add_node(file, head, NO_PARENT) < 0)
        return -1;
    for (uint32_t parent = 0; parent < file->nodes.len; parent++) {
        const json_t *children = json_object_get(file->nodes.items[parent].json, "children");
        for (size_t i = 0; i < json_array_size(children); i++)
            if (add_node(file, json_array_get(children, i), parent) < 0)
                return -1;
    }
    return 0;
}

static int link_node(struct cpuprofile *file, uint32_t index)
{
    struct node *nodes = file->nodes.items;
    const json_t *children = json_object_get(nodes[index].json, "children");
    const json_t *parent = json_object_get(nodes[index].json, "parent");
    if (json_is_number(parent) && !find_node(file, parent, &nodes[index].parent))
        return refuse(file, "nodes", index, "its parent is missing");
    for (size_t i = 0; i < json_array_size(children); i++) {
        uint32_t child;
        if (!find_node(file, json_array_get(children, i), &child))
            return refuse(file, "nodes", index, "one of its children is missing");
        if (nodes[child].parent != NO_PARENT && nodes[child].parent != index)
            return refuse(file, "nodes", child, "the node has two parents");
        nodes[child].parent = index;
    }
    return 0;
}

static int read_nodes(struct cpuprofile *file)
{
    const json_t *list = json_object_get(file->root, "nodes");
    if (!list)
        return read_nested_nodes(file, json_object_get(file->root, "head"));
    if (!json_array_size(list))
        return refuse(file, "nodes", 0, "there is no root");
    for (size_t i = 0; i < json_array_size(list); i++)
        if (add_node(file, json_array_get(list, i), NO_PARENT) < 0)
            return -1;
    for (uint32_t i = 0; i < file->nodes.len; i++)
        if (link_node(file, i) < 0)
            return -1;
    return 0;
}

static int find_stack(struct cpuprofile *file, uint32_t index, uint32_t *stack)
{
    struct node *nodes = file->nodes.items;
    if (!nodes[index].stack) {
        size_t depth = 0;
        for (uint32_t at = index; at != NO_PARENT; at = nodes[at].parent) {
            if (depth > file->nodes.len)
                return refuse(file, "nodes", index, "the node's callers form a circle");
            depth += !nodes[at].is_root || nodes[at].parent != NO_PARENT;
        }
        vec_resize(&file->stack, depth);
        for (uint32_t at = index; depth; at = nodes[at].parent)
            file->stack.items[--depth] = nodes[at].frame;
        if (file->own && file->stack.len)
            *file->stack.items = builder_head_frame(file->builder, *file->stack.items);
        if (builder_add_stack(file->builder, &file->stack, stack) < 0)
            return error_prefix(file->builder->err, "nodes[%u]", index);
        nodes[index].stack = *stack + 1;
    }
    *stack = nodes[index].stack - 1;
    return 0;
}

static int add_sample(struct cpuprofile *file, uint32_t node, int64_t time_ns,
                      const int64_t *values)
{
    struct sample sample = { .time_ns =
                                 file->builder->profile->has_timeline ? time_ns : SAMPLE_NO_TIME };
    if (!values[0] || file->nodes.items[node].is_idle)
        return 0;
    return find_stack(file, node, &sample.stack) < 0
               ? -1
               : builder_add_sample(file->builder, sample, values);
}

static int read_hit_counts(struct cpuprofile *file)
{
    profile_add_metric(file->builder->profile, "samples", "count");
    for (uint32_t node = 0; node < file->nodes.len; node++) {
        const json_t *hits = json_object_get(file->nodes.items[node].json, "hitCount");
        int64_t count = 0;
        if (hits && (!member_whole(hits, &count) || count < 0))
            return refuse(file, "nodes", node, "its hitCount is not a count");
        if (add_sample(file, node, SAMPLE_NO_TIME, &count) < 0)
            return -1;
    }
    return 0;
}

static int64_t ns_from_us(long double us)
{
    return us > 0 ? value_round(us * NS_PER_US) : 0;
}

/* The old layout counts its start and end in seconds, and gives times in place of differences. */
static int read_hits(struct cpuprofile *file, const json_t *samples, bool *has_times)
{
    const json_t *deltas = json_object_get(file->root, "timeDeltas");
    const json_t *times = deltas ? deltas : json_object_get(file->root, "timestamps");
    long double bounds_unit_us = json_object_get(file->root, "head") ? 1e6L : 1, now_us = 0;
    long double start_us =
        json_number_value(json_object_get(file->root, "startTime")) * bounds_unit_us;
    long double end_us = json_number_value(json_object_get(file->root, "endTime")) * bounds_unit_us;
    file->builder->profile->duration_ns = ns_from_us(end_us - start_us);
    *has_times = json_array_size(times) > 0;

    for (size_t i = 0; i < json_array_size(samples); i++) {
        struct hit hit = { .index = i };
        if (!find_node(file, json_array_get(samples, i), &hit.node))
            return refuse(file, "samples", i, "no node has that id");
        const json_t *time = json_array_get(times, i);
        if (*has_times && !json_is_number(time))
            return refuse(file, deltas ? "timeDeltas" : "timestamps", i, "the sample has no time");
        now_us = json_number_value(time) + (deltas ? now_us : -start_us);
        hit.time_ns = ns_from_us(now_us);
        vec_push(&file->hits, hit);
    }
    return 0;
}

static int compare_hits(const void *left, const void *right)
{
    const struct hit *a = left, *b = right;
    return a->time_ns != b->time_ns ? COMPARE(a->time_ns, b->time_ns) : COMPARE(a->index, b->index);
}

/* A sample lasts until the next, and the last one until the end. V8 writes some out of order. */
static int add_timed_hits(struct cpuprofile *file, bool has_times)
{
    struct profile *profile = file->builder->profile;
    profile_add_metric(profile, "samples", "count");
    if (has_times)
        profile_add_metric(profile, "cpu", "nanoseconds");
    profile->has_timeline = has_times;
    vec_sort(&file->hits, compare_hits);
    for (size_t i = 0; i < file->hits.len; i++) {
        const struct hit *hit = &file->hits.items[i];
        int64_t end_ns = i + 1 < file->hits.len ? hit[1].time_ns : profile->duration_ns;
        int64_t values[] = { 1, end_ns > hit->time_ns ? end_ns - hit->time_ns : 0 };
        if (add_sample(file, hit->node, hit->time_ns, values) < 0)
            return -1;
    }
    return 0;
}

/* hotwalk's own files say what they measure, and list the values unless every sample counts 1. */
static int add_own_hits(struct cpuprofile *file)
{
    struct profile *profile = file->builder->profile;
    const json_t *values = json_object_get(file->own, "values");
    int64_t decimals = member_whole_or_zero(file->own, "decimals");
    int64_t period_ns = member_whole_or_zero(file->own, "periodNs");
    profile_add_metric(profile, member_text(file->own, "metric"), member_text(file->own, "unit"));
    if (decimals > 0 && decimals <= PROFILE_MAX_DECIMALS)
        profile->metrics.items[0].decimals = (uint32_t)decimals;
    profile->period_ns = period_ns > 0 ? period_ns : 0;
    profile->has_timeline = json_is_true(json_object_get(file->own, "timeline"));
    vec_for_each(hit, &file->hits) {
        int64_t value = 1;
        if (values && !member_whole(json_array_get(values, hit->index), &value))
            return refuse(file, "hotwalk.values", hit->index, "the sample has no value");
        if (add_sample(file, hit->node, hit->time_ns, &value) < 0)
            return -1;
    }
    return 0;
}

int cpuprofile_read(struct profile_builder *builder, const json_t *root)
{
    AUTO(cpuprofile_free)
    struct cpuprofile file = { builder, root, json_object_get(root, "hotwalk") };
    const json_t *samples = json_object_get(root, "samples");
    bool has_times;
    if (read_nodes(&file) < 0)
        return -1;
    if (samples && !json_is_array(samples))
        return refuse(&file, "samples", 0, "they are not a list");
    if (read_hits(&file, samples, &has_times) < 0)
        return -1;
    if (!file.hits.len)
        return read_hit_counts(&file);
    return file.own ? add_own_hits(&file) : add_timed_hits(&file, has_times);
}
