/* Writes Chrome's .cpuprofile: a call tree, and one row of samples that each last until the next.
 */
#include "base/clock.h"
#include "base/json.h"
#include "formats/format.h"
#include "profile/calltree.h"
#include "profile/timeline.h"

/* Up to here, a count of N is N samples. Beyond, one long sample keeps the file small. */
enum {
    MAX_SINGLE_SAMPLES = 2 * 1000 * 1000
};

/* A node's id is its index in the tree + 1, and the idle node comes after them all. */
struct entry {
    int64_t time_ns, value;
    uint32_t node;
};

struct row {
    struct display *display;
    struct calltree tree;
    VEC(struct entry) entries;
    int64_t end_ns;
    uint32_t idle_node;
    bool is_single; /* every entry counts 1 */
    bool is_true_time;
};

static void row_free(struct row *row)
{
    calltree_free(&row->tree);
    vec_free(&row->entries);
}

static void add_stretch(struct row *row, uint32_t node, int64_t value, int64_t start_ns,
                        int64_t duration_ns)
{
    if (start_ns > row->end_ns)
        vec_push(&row->entries, { row->end_ns, 0, row->idle_node });
    int64_t count = row->is_single ? value : 1;
    for (int64_t i = 0; i < count; i++)
        vec_push(&row->entries,
                 { value_add(start_ns, duration_ns / count * i), value / count, node });
    row->end_ns = value_add(start_ns, duration_ns);
}

static void lay_out_tree(struct row *row)
{
    size_t depth = 0;
    for (uint32_t id = 0; (id = calltree_next(&row->tree, id, true, &depth));) {
        int64_t self = row->tree.nodes.items[id].self;
        if (self > 0)
            add_stretch(row, id, self, row->end_ns,
                        measure_duration_ns(&row->display->measure, self));
    }
}

static int compare_starts(const void *left, const void *right)
{
    const struct tick *a = left, *b = right;
    return a->start_ns != b->start_ns ? COMPARE(a->start_ns, b->start_ns)
                                      : COMPARE(a->track, b->track);
}

/* Puts all threads on one clock, unless over a fiftieth of their time would be lost to overlaps. */
static bool interleave(struct timeline *timeline)
{
    AUTO(vec_release) VEC(struct tick) ticks = { 0 };
    vec_append(&ticks, timeline->ticks.items, timeline->ticks.len);
    vec_sort(&ticks, compare_starts);
    double busy_ns = 0, overlap_ns = 0;
    for (size_t i = 0; i < ticks.len; i++) {
        struct tick *tick = &ticks.items[i];
        busy_ns += (double)(tick->end_ns - tick->start_ns);
        if (i + 1 < ticks.len && tick->end_ns > tick[1].start_ns) {
            overlap_ns += (double)(tick->end_ns - tick[1].start_ns);
            tick->end_ns = tick[1].start_ns;
        }
    }
    if (overlap_ns > busy_ns / 50)
        return false;
    timeline->ticks.len = 0;
    vec_append(&timeline->ticks, ticks.items, ticks.len);
    return true;
}

/* The format has one thread. Those that ran side by side follow each other, without their pauses.
 */
static void lay_out_timeline(struct row *row)
{
    AUTO(timeline_free) struct timeline timeline = { 0 };
    timeline_build(&timeline, row->display);
    row->is_true_time = interleave(&timeline);
    vec_for_each(tick, &timeline.ticks)
        add_stretch(row, row->tree.node_of_sample.items[tick->sample],
                    display_value(row->display, tick->sample),
                    row->is_true_time ? tick->start_ns : row->end_ns,
                    tick->end_ns - tick->start_ns);
}

static bool counts_singly(const struct display *display)
{
    int64_t total = 0;
    for (uint32_t sample = 0; sample < profile_sample_count(display->profile); sample++)
        if (display_value(display, sample) > 0)
            total = value_add(total, display_value(display, sample));
    return display->measure.quantity == QUANTITY_COUNT && !display->measure.decimals &&
           total <= MAX_SINGLE_SAMPLES;
}

static void open_node(struct json *json, uint32_t node, const char *name, const char *url,
                      uint32_t line, uint32_t hits)
{
    json_open_object(json);
    json_add_int(json_key(json, "id"), node + 1);
    json_open_object(json_key(json, "callFrame"));
    json_add_text(json_key(json, "functionName"), name);
    json_add_text(json_key(json, "scriptId"), "0");
    json_add_text(json_key(json, "url"), url);
    json_add_int(json_key(json, "lineNumber"), (int64_t)line - 1);
    json_add_int(json_key(json, "columnNumber"), line ? 0 : -1);
    json_close_object(json);
    json_add_int(json_key(json, "hitCount"), hits);
    json_open_array(json_key(json, "children"));
}

static void add_nodes(struct json *json, const struct row *row)
{
    const struct display *display = row->display;
    const struct call_node *nodes = row->tree.nodes.items;
    AUTO(vec_release) vec_u32 hits = { 0 };
    vec_resize(&hits, (size_t)row->idle_node + 1);
    vec_for_each(entry, &row->entries)
        hits.items[entry->node]++;

    json_open_array(json_key(json, "nodes"));
    for (uint32_t id = 0; id < hits.len; id++) {
        if (id && id != row->idle_node) {
            const struct name *name = display_name(display, nodes[id].name);
            open_node(json, id, name->text, profile_source(display->profile, name->frame),
                      display_line(display, name), hits.items[id]);
        } else {
            open_node(json, id, id ? "(idle)" : "(root)", "", 0, hits.items[id]);
        }
        for (uint32_t child = id == row->idle_node ? 0 : nodes[id].first_child; child;
             child = nodes[child].next_sibling)
            json_add_int(json, child + 1);
        if (!id)
            json_add_int(json, row->idle_node + 1);
        json_close_array(json);
        json_close_object(json);
    }
    json_close_array(json);
}

static void add_samples(struct json *json, const struct row *row)
{
    /* DevTools takes a start of 0 for none. */
    const int64_t start_us = 1;
    json_add_int(json_key(json, "startTime"), start_us);
    json_add_int(json_key(json, "endTime"), start_us + row->end_ns / NS_PER_US);
    json_open_array(json_key(json, "samples"));
    vec_for_each(entry, &row->entries)
        json_add_int(json, entry->node + 1);
    json_close_array(json);
    json_open_array(json_key(json, "timeDeltas"));
    int64_t before_us = 0;
    vec_for_each(entry, &row->entries) {
        json_add_int(json, entry->time_ns / NS_PER_US - before_us);
        before_us = entry->time_ns / NS_PER_US;
    }
    json_close_array(json);
}

/* What hotwalk needs to read the same values back. Viewers ignore it. */
static void add_own_fields(struct json *json, const struct row *row)
{
    const struct profile *profile = row->display->profile;
    const struct measure *measure = &row->display->measure;
    json_open_object(json_key(json, "hotwalk"));
    json_add_text(json_key(json, "metric"), measure->name);
    json_add_text(json_key(json, "unit"),
                  profile_string(profile, profile->metrics.items[measure->metric].unit));
    json_add_int(json_key(json, "decimals"), measure->decimals);
    json_add_int(json_key(json, "periodNs"), value_round(measure_period_ns(profile)));
    json_add_bool(json_key(json, "timeline"), row->is_true_time);
    json_add_int(json_key(json, "idle"), row->idle_node + 1);
    if (!row->is_single) {
        json_open_array(json_key(json, "values"));
        vec_for_each(entry, &row->entries)
            json_add_int(json, entry->value);
        json_close_array(json);
    }
    json_close_object(json);
}

int cpuprofile_write(struct display *display, struct buffer *out, struct error *err)
{
    AUTO(row_free) struct row row = { .display = display, .is_single = counts_singly(display) };
    calltree_build(&row.tree, display);
    row.idle_node = (uint32_t)row.tree.nodes.len;
    if (display->profile->has_timeline)
        lay_out_timeline(&row);
    else
        lay_out_tree(&row);
    vec_push(&row.entries, { row.end_ns, 0, row.idle_node });

    struct json json = json_onto(out);
    json_open_object(&json);
    add_nodes(&json, &row);
    add_samples(&json, &row);
    add_own_fields(&json, &row);
    json_close_object(&json);
    buffer_add_char(out, '\n');
    return 0;
}
