/* Reads Chrome's .cpuprofile, with a list of nodes or in the old layout with a nested head. */
#include "base/clock.h"
#include "base/map.h"
#include "formats/json_document.h"
#include "formats/readers.h"

#define NO_PARENT UINT32_MAX

enum {
    MAX_HITS = 4 * READ_MAX_SAMPLES
};

struct node {
    uint32_t parent, frame;
    uint32_t stack; /* the id + 1, once it is known */
    bool is_root, is_idle;
    int64_t hit_count; /* -1 for what is no count */
};

/* A node's reference to another, which may come later. */
struct link {
    int64_t id;
    uint32_t node;
    bool is_to_parent, has_id;
};

struct hit {
    int64_t time_ns;
    uint32_t node, index;
};

struct cpuprofile {
    struct profile_builder *builder;
    struct json_document *document;
    const json_t *root;
    const json_t *own;   /* what hotwalk adds, or NULL */
    struct sample first; /* the labels of every sample, and the time at which the file starts */
    int64_t duration_ns;
    VEC(struct node) nodes;
    VEC(struct link) links;
    struct map node_of_id;
    VEC(struct hit) hits;
    vec_u32 stack;
};

static void cpuprofile_free(struct cpuprofile *file)
{
    vec_free(&file->nodes);
    vec_free(&file->links);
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
    const json_t *hits = json_object_get(json, "hitCount");
    int64_t hit_count = 0;
    if (hits && !member_whole(hits, &hit_count))
        hit_count = -1;
    vec_push(&file->nodes, { parent, add_frame(file, call ? call : json, call != NULL),
                             .is_root = strcmp(name, "(root)") == 0, .is_idle = is_idle,
                             .hit_count = hit_count });
    return 0;
}

static bool find_node(const struct cpuprofile *file, int64_t id, uint32_t *node)
{
    const struct map_entry *entry = map_find(&file->node_of_id, (uint64_t)id);
    if (!entry)
        return false;
    *node = (uint32_t)entry->value;
    return true;
}

static int read_nested_nodes(struct cpuprofile *file, const json_t *head)
{
    AUTO(vec_release) VEC(const json_t *) sources = { 0 };
    vec_push(&sources, head);
    if (add_node(file, head, NO_PARENT) < 0)
        return -1;
    for (uint32_t parent = 0; parent < sources.len; parent++) {
        const json_t *children = json_object_get(sources.items[parent], "children");
        for (size_t i = 0; i < json_array_size(children); i++) {
            vec_push(&sources, json_array_get(children, i));
            if (add_node(file, json_array_get(children, i), parent) < 0)
                return -1;
        }
    }
    return 0;
}

static void add_link(struct cpuprofile *file, const json_t *id, bool is_to_parent)
{
    struct link link = { .node = (uint32_t)file->nodes.len - 1, .is_to_parent = is_to_parent };
    link.has_id = member_whole(id, &link.id);
    vec_push(&file->links, link);
}

static int follow_link(struct cpuprofile *file, const struct link *link)
{
    uint32_t other;
    if (!link->has_id || !find_node(file, link->id, &other))
        return refuse(file, "nodes", link->node,
                      link->is_to_parent ? "its parent is missing"
                                         : "one of its children is missing");
    uint32_t child = link->is_to_parent ? link->node : other;
    uint32_t parent = link->is_to_parent ? other : link->node;
    uint32_t *known = &file->nodes.items[child].parent;
    if (*known != NO_PARENT && *known != parent)
        return refuse(file, "nodes", child, "the node has two parents");
    *known = parent;
    return 0;
}

static struct json_list open_list(struct cpuprofile *file, const char *key)
{
    return json_list_open(file->document, json_object_get(file->root, key));
}

static int read_nodes(struct cpuprofile *file)
{
    if (!json_object_get(file->root, "nodes"))
        return read_nested_nodes(file, json_object_get(file->root, "head"));
    AUTO(json_list_close) struct json_list list = open_list(file, "nodes");
    if (!list.len)
        return refuse(file, "nodes", 0, "there is no root");
    for (size_t i = 0; i < list.len; i++) {
        const json_t *json = json_list_next(&list);
        if (i == READ_MAX_SAMPLES)
            return error_set(file->builder->err,
                             "there are more nodes than the limit of %s; split the profile",
                             units_count(READ_MAX_SAMPLES).text);
        if (add_node(file, json, NO_PARENT) < 0)
            return -1;
        const json_t *children = json_object_get(json, "children");
        if (json_is_number(json_object_get(json, "parent")))
            add_link(file, json_object_get(json, "parent"), true);
        for (size_t k = 0; k < json_array_size(children); k++)
            add_link(file, json_array_get(children, k), false);
        if (file->links.len > 2 * (size_t)READ_MAX_SAMPLES)
            return refuse(file, "nodes", i, "there are more children than nodes");
    }
    vec_for_each(link, &file->links)
        if (follow_link(file, link) < 0)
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
    struct sample sample = file->first;
    sample.time_ns =
        file->builder->profile->has_timeline ? value_add(sample.time_ns, time_ns) : SAMPLE_NO_TIME;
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
        int64_t count = file->nodes.items[node].hit_count;
        if (count < 0)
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
static int read_hits(struct cpuprofile *file, bool *has_times)
{
    bool deltas = json_object_get(file->root, "timeDeltas");
    AUTO(json_list_close) struct json_list samples = open_list(file, "samples");
    AUTO(json_list_close)
    struct json_list times = open_list(file, deltas ? "timeDeltas" : "timestamps");
    if (!samples.is_list && json_object_get(file->root, "samples"))
        return refuse(file, "samples", 0, "they are not a list");
    if (samples.len > MAX_HITS)
        return error_set(file->builder->err,
                         "there are more samples than the limit of %s; split the profile",
                         units_count(MAX_HITS).text);
    long double bounds_unit_us = json_object_get(file->root, "head") ? 1e6L : 1, now_us = 0;
    long double start_us =
        json_number_value(json_object_get(file->root, "startTime")) * bounds_unit_us;
    long double end_us = json_number_value(json_object_get(file->root, "endTime")) * bounds_unit_us;
    file->duration_ns = ns_from_us(end_us - start_us);
    *has_times = times.len > 0;

    for (uint32_t i = 0; i < samples.len; i++) {
        struct hit hit = { .index = i };
        int64_t id;
        if (!member_whole(json_list_next(&samples), &id) || !find_node(file, id, &hit.node))
            return refuse(file, "samples", i, "no node has that id");
        const json_t *time = json_list_next(&times);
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
static int add_timed_hits(struct cpuprofile *file)
{
    vec_sort(&file->hits, compare_hits);
    for (size_t i = 0; i < file->hits.len; i++) {
        const struct hit *hit = &file->hits.items[i];
        int64_t end_ns = i + 1 < file->hits.len ? hit[1].time_ns : file->duration_ns;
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
    AUTO(json_list_close)
    struct json_list values = json_list_open(file->document, json_object_get(file->own, "values"));
    int64_t decimals = member_whole_or_zero(file->own, "decimals");
    int64_t period_ns = member_whole_or_zero(file->own, "periodNs");
    profile_add_metric(profile, member_text(file->own, "metric"), member_text(file->own, "unit"));
    if (decimals > 0 && decimals <= PROFILE_MAX_DECIMALS)
        profile->metrics.items[0].decimals = (uint32_t)decimals;
    profile->period_ns = period_ns > 0 ? period_ns : 0;
    profile->has_timeline = json_is_true(json_object_get(file->own, "timeline"));
    vec_for_each(hit, &file->hits) {
        int64_t value = 1;
        if (json_object_get(file->own, "values") && !member_whole(json_list_next(&values), &value))
            return refuse(file, "hotwalk.values", hit->index, "the sample has no value");
        if (add_sample(file, hit->node, hit->time_ns, &value) < 0)
            return -1;
    }
    return 0;
}

int cpuprofile_read(struct profile_builder *builder, struct json_document *document)
{
    struct profile *profile = builder->profile;
    AUTO(cpuprofile_free)
    struct cpuprofile file = { builder, document, document->root,
                               json_object_get(document->root, "hotwalk") };
    bool has_times;
    if (read_nodes(&file) < 0 || read_hits(&file, &has_times) < 0)
        return -1;
    profile->duration_ns = file.duration_ns;
    if (!file.hits.len)
        return read_hit_counts(&file);
    if (file.own)
        return add_own_hits(&file);
    profile_add_metric(profile, "samples", "count");
    if (has_times)
        profile_add_metric(profile, "cpu", "nanoseconds");
    profile->has_timeline = has_times;
    return add_timed_hits(&file);
}

int cpuprofile_add_thread(struct profile_builder *builder, struct json_document *document,
                          const json_t *root, struct sample first)
{
    AUTO(cpuprofile_free) struct cpuprofile file = { builder, document, root, .first = first };
    bool has_times;
    if (read_nodes(&file) < 0 || read_hits(&file, &has_times) < 0)
        return -1;
    if (!has_times)
        return refuse(&file, "timeDeltas", 0, "the sample has no time");
    return add_timed_hits(&file);
}
