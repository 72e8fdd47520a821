/* Writes the flame graph of vprof's viewer: a nested tree of inclusive counts. */
#include <zlib.h>

#include "base/clock.h"
#include "base/json.h"
#include "formats/format.h"
#include "profile/calltree.h"

/* The viewer puts this into its page as markup. */
static void add_object_name(struct json *json, const struct profile *profile)
{
    const char *target = profile_fact(profile, "target");
    AUTO(buffer_free) struct buffer escaped = { 0 };
    for (const char *c = target ? target : "hotwalk"; *c; c++) {
        if (strchr("<>&\"'", *c))
            buffer_printf(&escaped, "&#%d;", *c);
        else
            buffer_add_char(&escaped, *c);
    }
    json_add_bytes(json_key(json, "objectName"), escaped.items, escaped.len);
}

static uLong add_to_hash(uLong hash, const char *text)
{
    return adler32_z(hash, (const Bytef *)text, strlen(text));
}

static void add_count(struct json *json, const struct measure *measure, int64_t value)
{
    json_add_fixed(json, measure_whole(measure, value), measure->decimals);
}

static void open_node(struct json *json, const struct display *display, const struct calltree *tree,
                      uint32_t id)
{
    const struct call_node *node = &tree->nodes.items[id];
    const char *function = "all", *file = "";
    uint32_t line = 0;
    if (id) {
        const struct name *name = display_name(display, node->name);
        function = name->text;
        file = profile_source(display->profile, name->frame);
        line = display_line(display, name);
    }
    json_open_object(json);
    json_open_array(json_key(json, "stack"));
    json_add_text(json, function);
    json_add_text(json, file);
    json_add_int(json, line);
    json_close_array(json);
    add_count(json_key(json, "sampleCount"), &display->measure, node->total);
    int64_t total = tree->nodes.items[0].total;
    json_add_fixed(json_key(json, "samplePercentage"),
                   total ? value_round(100e3L * node->total / total) : 0, 3);
    json_add_int(json_key(json, "colorHash"),
                 (int64_t)add_to_hash(add_to_hash(add_to_hash(1, function), " @ "), file));
    json_open_array(json_key(json, "children"));
}

static void add_tree(struct json *json, const struct display *display, const struct calltree *tree)
{
    /* A single process is the root itself. */
    uint32_t first = tree->nodes.items[0].first_child;
    uint32_t id = first && !tree->nodes.items[first].next_sibling ? first : 0;
    size_t root_depth = id != 0, depth = root_depth;
    do {
        open_node(json, display, tree, id);
        size_t open_depth = depth + 1;
        id = calltree_next(tree, id, true, &depth);
        for (; open_depth > (id ? depth : root_depth); open_depth--) {
            json_close_array(json);
            json_close_object(json);
        }
    } while (id);
}

int vprof_write(struct display *display, struct buffer *out, struct error *err)
{
    const struct profile *profile = display->profile;
    const struct measure *measure = &display->measure;
    AUTO(calltree_free) struct calltree tree = { 0 };
    calltree_build(&tree, display);
    int64_t total = tree.nodes.items[0].total;
    double interval_ns =
        measure->quantity == QUANTITY_TIME ? NS_PER_US : measure->ns_per_value / measure->scale;

    struct json json = json_onto(out);
    json_open_object(&json);
    json_add_text(json_key(&json, "version"), "0.38");
    json_open_object(json_key(&json, "c"));
    add_object_name(&json, profile);
    json_add_double(json_key(&json, "sampleInterval"), interval_ns / NS_PER_SECOND);
    json_add_fixed(
        json_key(&json, "runTime"),
        profile->duration_ns ? profile->duration_ns : measure_duration_ns(measure, total), 9);
    add_count(json_key(&json, "totalSamples"), measure, total);
    json_add_int(json_key(&json, "timestamp"), profile->start_unix_ns / NS_PER_SECOND);
    add_tree(json_key(&json, "callStats"), display, &tree);
    json_close_object(&json);
    json_close_object(&json);
    buffer_add_char(out, '\n');
    return 0;
}
