/* Writes Blackfire's probe format: inclusive costs for each caller and callee, and a timeline. */
#include "base/clock.h"
#include "base/search.h"
#include "formats/blackfire_events.h"
#include "formats/format.h"
#include "profile/call_counts.h"
#include "profile/timeline.h"

enum dimension {
    DIMENSION_WALL,
    DIMENSION_CPU,
    DIMENSION_MEMORY,
    DIMENSION_PEAK,
    DIMENSION_RECEIVED,
    DIMENSION_SENT,
    DIMENSION_COUNT,
};

static const struct {
    const char *name, *metric;
    bool is_time;
} dimensions[DIMENSION_COUNT] = {
    { "wt", "wall", true }, { "cpu", "cpu", true },  { "mu", "memory" },
    { "pmu", "peak" },      { "nw_in", "received" }, { "nw_out", "sent" },
};

struct costs {
    int64_t count;
    int64_t values[DIMENSION_COUNT]; /* nanoseconds and bytes */
};

/* Recursion is spelled f, f@1, f@2. Function 0 is main(). */
struct node {
    uint32_t function, level;
};

struct edge {
    struct node caller, callee;
};

struct blackfire {
    struct display *display;
    struct buffer *out;
    int calls; /* the index of that metric, or -1 */
    bool is_measured[DIMENSION_COUNT];
    struct measure measures[DIMENSION_COUNT];
    struct interner functions, edges;
    vec_u32 function_of_name;
    vec_u32 open_calls;      /* for each function */
    VEC(struct costs) costs; /* for each edge */
    struct costs total;
};

static void blackfire_free(struct blackfire *file)
{
    interner_free(&file->functions);
    interner_free(&file->edges);
    vec_free(&file->function_of_name);
    vec_free(&file->open_calls);
    vec_free(&file->costs);
}

static void choose_dimensions(struct blackfire *file)
{
    const struct profile *profile = file->display->profile;
    const struct measure *shown = &file->display->measure;
    bool is_shown_used = file->calls == (int)shown->metric;
    for (int i = 0; i < DIMENSION_COUNT; i++) {
        int metric = profile_find_metric(profile, dimensions[i].metric);
        file->is_measured[i] = metric >= 0;
        if (metric >= 0)
            file->measures[i] = measure_of(profile, (uint32_t)metric);
        is_shown_used |= metric == (int)shown->metric;
    }
    /* Another tool's metric takes the dimension of its kind. */
    enum dimension nearest = shown->quantity == QUANTITY_BYTES  ? DIMENSION_MEMORY
                             : shown->quantity == QUANTITY_TIME ? DIMENSION_WALL
                                                                : DIMENSION_CPU;
    if (!is_shown_used && !file->is_measured[nearest]) {
        file->is_measured[nearest] = true;
        file->measures[nearest] = *shown;
    }
}

/* A name may not hold the separators "==>" and "//", nor end in half of one. */
static void name_functions(struct blackfire *file)
{
    AUTO(buffer_free) struct buffer text = { 0 };
    interner_add_text(&file->functions, "main()");
    vec_for_each(name, &file->display->names) {
        text.len = 0;
        for (const char *c = name->text; *c; c++) {
            bool separates = strncmp(c, "==>", 3) == 0 || (*c == '/' && (c[1] == '/' || !c[1]));
            buffer_add_char(&text, separates ? '_' : *c);
        }
        vec_push(&file->function_of_name, interner_add(&file->functions, text.items, text.len));
    }
    vec_resize(&file->open_calls, interner_count(&file->functions));
    file->open_calls.items[0] = 1;
}

static struct node enter(struct blackfire *file, uint32_t name)
{
    uint32_t function = file->function_of_name.items[name];
    return (struct node){ function, file->open_calls.items[function]++ };
}

static void leave(struct blackfire *file, uint32_t name)
{
    file->open_calls.items[file->function_of_name.items[name]]--;
}

/* False if the sample has no cost in any dimension. */
static bool find_costs(const struct blackfire *file, uint32_t sample, struct costs *costs)
{
    const int64_t *values = profile_values(file->display->profile, sample);
    int samples = profile_find_metric(file->display->profile, "samples");
    *costs = (struct costs){ 0 };
    if (samples >= 0 && !file->display->profile->metrics.items[samples].decimals)
        costs->count = values[samples];
    bool has_cost = costs->count != 0;
    if (file->calls >= 0)
        costs->count = 0;
    for (int i = 0; i < DIMENSION_COUNT; i++) {
        const struct measure *measure = &file->measures[i];
        if (!file->is_measured[i])
            continue;
        int64_t value = values[measure->metric];
        costs->values[i] = dimensions[i].is_time ? measure_duration_ns(measure, value) : value;
        has_cost |= value != 0;
    }
    return has_cost;
}

static void sum_costs(struct costs *sum, const struct costs *more)
{
    sum->count = value_add(sum->count, more->count);
    for (int i = 0; i < DIMENSION_COUNT; i++)
        sum->values[i] = value_add(sum->values[i], more->values[i]);
}

static void sum_edges(struct blackfire *file)
{
    for (uint32_t sample = 0; sample < profile_sample_count(file->display->profile); sample++) {
        struct costs costs;
        int64_t calls =
            file->calls < 0 ? 0 : profile_values(file->display->profile, sample)[file->calls];
        if (!find_costs(file, sample, &costs) && !calls)
            continue;
        sum_costs(&file->total, &costs);
        struct path path = display_path(file->display, sample);
        struct edge edge = { 0 };
        for (size_t i = 0; i < path.len; i++) {
            edge = (struct edge){ edge.callee, enter(file, path.names[i]) };
            uint32_t id = interner_add(&file->edges, &edge, sizeof(edge));
            if (id == file->costs.len)
                vec_push(&file->costs, { 0 });
            costs.count += i + 1 == path.len ? calls : 0;
            sum_costs(&file->costs.items[id], &costs);
        }
        for (size_t i = 0; i < path.len; i++)
            leave(file, path.names[i]);
    }
}

static void add_node(const struct blackfire *file, struct node node)
{
    buffer_add_text(file->out, interner_bytes(&file->functions, node.function));
    if (node.level)
        buffer_printf(file->out, "@%u", node.level);
}

static void add_edge(const struct blackfire *file, const struct edge *edge)
{
    add_node(file, edge->caller);
    buffer_add_text(file->out, "==>");
    add_node(file, edge->callee);
    buffer_add_text(file->out, "//");
}

static void add_values(const struct blackfire *file, const struct costs *costs)
{
    for (int i = 0; i < DIMENSION_COUNT; i++) {
        if (!file->is_measured[i])
            continue;
        int64_t value = costs->values[i];
        units_add_fixed(file->out,
                        dimensions[i].is_time ? value_round((long double)value / NS_PER_US) : value,
                        0);
        buffer_add_char(file->out, ' ');
    }
    if (file->out->items[file->out->len - 1] == ' ')
        file->out->len--;
    buffer_add_char(file->out, '\n');
}

/* What a thread had cost before one of its samples. */
struct milestone {
    uint32_t track;
    int64_t time_ns;
    struct costs before;
};

typedef VEC(struct milestone) vec_milestone;

static int compare_milestones(const void *left, const void *right)
{
    const struct milestone *a = left, *b = right;
    return a->track != b->track ? COMPARE(a->track, b->track) : COMPARE(a->time_ns, b->time_ns);
}

/* Each track ends in a milestone of its own, which has its total. */
static void find_milestones(const struct blackfire *file, const struct timeline *timeline,
                            vec_milestone *milestones)
{
    const struct profile *profile = file->display->profile;
    for (uint32_t id = 0; id < profile_sample_count(profile); id++) {
        const struct sample *sample = profile_sample(profile, id);
        struct milestone milestone = { timeline->track_of_labels.items[sample->labels],
                                       sample->time_ns };
        if (profile->has_timeline && find_costs(file, id, &milestone.before))
            vec_push(milestones, milestone);
    }
    for (uint32_t track = 0; track < timeline->tracks.len; track++)
        vec_push(milestones, { track, INT64_MAX });
    vec_sort(milestones, compare_milestones);
    struct costs sum = { 0 };
    vec_for_each(milestone, milestones) {
        if (milestone != milestones->items && milestone[-1].track != milestone->track)
            sum = (struct costs){ 0 };
        struct costs own = milestone->before;
        milestone->before = sum;
        sum_costs(&sum, &own);
    }
}

static void add_mark(const struct blackfire *file, const vec_milestone *milestones, uint32_t track,
                     int64_t time_ns)
{
    struct milestone wanted = { track, time_ns };
    size_t at = partition_point(i, milestones->len - 1,
                                compare_milestones(&milestones->items[i], &wanted) < 0);
    struct costs costs = milestones->items[at].before;
    costs.values[DIMENSION_WALL] = time_ns;
    add_values(file, &costs);
}

static void add_track(struct blackfire *file, const struct call_finder *finder,
                      const vec_milestone *milestones, uint32_t track, size_t *number)
{
    AUTO(vec_release) VEC(struct node) calls = { 0 };
    vec_push(&calls, { 0 });
    vec_for_each(call, &finder->calls) {
        while (calls.len > call->depth + 1)
            file->open_calls.items[calls.items[--calls.len].function]--;
        struct edge edge = { calls.items[calls.len - 1], enter(file, call->name) };
        vec_push(&calls, edge.callee);
        if (!call->is_kept)
            continue;
        buffer_printf(file->out, "Threshold-%zu-start: ", *number);
        add_edge(file, &edge);
        add_mark(file, milestones, track, call->start_ns);
        buffer_printf(file->out, "Threshold-%zu-end: ", (*number)++);
        add_edge(file, &edge);
        add_mark(file, milestones, track, call->end_ns);
    }
    while (calls.len > 1)
        file->open_calls.items[calls.items[--calls.len].function]--;
}

static void add_markers(struct blackfire *file, const struct timeline *timeline,
                        const vec_milestone *milestones, size_t *number)
{
    const struct profile *profile = file->display->profile;
    if (!milestones->len)
        return;
    vec_for_each(marker, &profile->events.markers) {
        for (int is_end = 0; is_end < 2; is_end++) {
            buffer_printf(file->out, "Threshold-%zu-%s: ", *number, is_end ? "end" : "start");
            blackfire_add_marker_edge(profile, marker, file->out);
            add_mark(file, milestones, timeline->track_of_labels.items[marker->labels],
                     marker->time_ns > 0 ? marker->time_ns : 0);
        }
        ++*number;
    }
}

static int add_timeline(struct blackfire *file, struct error *err)
{
    AUTO(call_finder_free) struct call_finder finder = { 0 };
    AUTO(timeline_free) struct timeline timeline = { 0 };
    AUTO(vec_release) vec_milestone milestones = { 0 };
    if (call_finder_init(&finder, file->display, err) < 0)
        return -1;
    timeline_build(&timeline, file->display);
    find_milestones(file, &timeline, &milestones);
    size_t number = 0;
    for (uint32_t track = 0; track < timeline.tracks.len; track++) {
        call_finder_run(&finder, &timeline, &timeline.tracks.items[track], true);
        add_track(file, &finder, &milestones, track, &number);
    }
    add_markers(file, &timeline, &milestones, &number);
    return 0;
}

int blackfire_write(struct display *display, struct buffer *out, struct error *err)
{
    AUTO(blackfire_free)
    struct blackfire file = { display, out, call_counts_metric(display->profile) };
    choose_dimensions(&file);
    name_functions(&file);
    sum_edges(&file);

    buffer_add_text(out, "file-format: BlackfireProbe\ncost-dimensions:");
    for (int i = 0; i < DIMENSION_COUNT; i++)
        if (file.is_measured[i])
            buffer_printf(out, " %s", dimensions[i].name);
    buffer_add_text(out, "\nprofiler-type: statistical\n");
    buffer_printf(out, "call-counts: %s\n",
                  file.calls >= 0 ? CALL_COUNTS_EXACT : CALL_COUNTS_OF_SAMPLES);
    bool has_times = display->profile->has_timeline || display->profile->events.markers.len;
    if (has_times && add_timeline(&file, err) < 0)
        return -1;
    blackfire_add_spans(display->profile, out);

    buffer_add_text(out, "\nmain()//1 ");
    add_values(&file, &file.total);
    for (uint32_t id = 0; id < file.costs.len; id++) {
        const struct costs *costs = &file.costs.items[id];
        add_edge(&file, interner_bytes(&file.edges, id));
        buffer_printf(out, "%lld ", (long long)(costs->count > 0 ? costs->count : 1));
        add_values(&file, costs);
    }
    return 0;
}
