/* A bar is a run of whole windows, so no value is ever split or spread. */
#include "serve/chart.h"

#include <math.h>
#include <sys/param.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "profile/measure.h"
#include "serve/chart_series.h"

enum {
    SHOWN_LAYERS = 7, /* and one for the rest */
};

enum window_state {
    WINDOW_MISSING,
    WINDOW_PUT_OFF,
    WINDOW_ADDED,
};

/* One metric. */
struct lane {
    char *name, *unit;
    bool is_level, goes_by_state;
    double *recorded_ns;        /* by bar */
    double *values[MAX_LAYERS]; /* by bar, for the layers that have any */
};

struct chart {
    const struct chart_options *options;
    const struct stretch *windows;
    size_t count;
    int64_t step_ns;
    vec_stretch bars;
    vec_u32 bar_of_window;
    enum window_state *states;
    VEC(struct lane *) lanes;
    const struct hour_index *index;
    struct chart_series series;
};

struct chart *chart_new(const struct chart_options *options, const struct stretch *windows,
                        size_t count)
{
    struct chart *chart = alloc_one(struct chart);
    *chart = (struct chart){ options, windows, count, NS_PER_MS, .series.options = options };
    chart->states = alloc_zeroed(count, sizeof(*chart->states));
    /* With a round step, the bars stay as they are while the range slides. */
    int64_t length_ns = options->range.to_ns - options->range.from_ns;
    while (length_ns / chart->step_ns > (int64_t)options->most_bars)
        chart->step_ns *= 2;
    for (size_t i = 0; i < count; i++) {
        struct stretch *last = i ? &chart->bars.items[chart->bars.len - 1] : NULL;
        if (last && MAX(last->from_ns, options->range.from_ns) / chart->step_ns ==
                        MAX(windows[i].from_ns, options->range.from_ns) / chart->step_ns)
            last->to_ns = MAX(last->to_ns, windows[i].to_ns);
        else
            vec_push(&chart->bars, windows[i]);
        vec_push(&chart->bar_of_window, (uint32_t)chart->bars.len - 1);
    }
    return chart;
}

void chart_free(struct chart *chart)
{
    if (!chart)
        return;
    vec_for_each(each, &chart->lanes) {
        struct lane *lane = *each;
        for (size_t layer = 0; layer < MAX_LAYERS; layer++)
            free(lane->values[layer]);
        free(lane->recorded_ns);
        free(lane->name);
        free(lane->unit);
        free(lane);
    }
    vec_free(&chart->lanes);
    vec_free(&chart->bars);
    vec_free(&chart->bar_of_window);
    free(chart->states);
    chart_series_free(&chart->series);
    free(chart);
}

void chart_begin_index(struct chart *chart, const struct hour_index *index)
{
    chart->index = index;
    chart->series.known.len = 0;
}

void chart_put_off(struct chart *chart, size_t place)
{
    chart->states[place] = WINDOW_PUT_OFF;
}

/* NULL if there are too many. */
static struct lane *find_lane(struct chart *chart, const char *name, const char *unit)
{
    vec_for_each(lane, &chart->lanes)
        if (strcmp((*lane)->name, name) == 0 && strcmp((*lane)->unit, unit) == 0)
            return *lane;
    if (chart->lanes.len == PROFILE_MAX_METRICS)
        return NULL;
    struct lane *lane = alloc_one(struct lane);
    lane->name = alloc_string(name);
    lane->unit = alloc_string(unit);
    lane->is_level = metric_traits_of(name, unit).over_time == OVER_TIME_LAST_STANDS;
    /* Wall time adds up to the number of threads, which says little. Their states say more. */
    lane->goes_by_state = strcmp(name, "wall") == 0;
    lane->recorded_ns = alloc_zeroed(chart->bars.len, sizeof(double));
    vec_push(&chart->lanes, lane);
    return lane;
}

void chart_add(struct chart *chart, size_t place, const struct index_entry *entry)
{
    chart->states[place] = WINDOW_ADDED;
    uint32_t bar = chart->bar_of_window.items[place];
    bool ends_bar = place + 1 == chart->count || chart->bar_of_window.items[place + 1] != bar;
    struct lane *lanes[PROFILE_MAX_METRICS];
    size_t width = 0;
    for (struct cursor in = hour_index_text(chart->index, entry->metrics);
         in.left && width < PROFILE_MAX_METRICS; width++) {
        const char *name = cursor_string(&in);
        struct lane *lane = find_lane(chart, name, cursor_string(&in));
        lanes[width] = lane && (ends_bar || !lane->is_level) ? lane : NULL;
        if (lanes[width])
            lane->recorded_ns[bar] += (double)entry->duration_ns;
    }
    for (struct cursor in = hour_index_rows(chart->index, entry); in.left;) {
        struct series_view series =
            chart_series_find(&chart->series, chart->index, cursor_varint(&in));
        for (size_t i = 0; i < width; i++) {
            uint64_t value = cursor_varint(&in);
            if (!value || !lanes[i] || !series.is_chosen)
                continue;
            double **values =
                &lanes[i]->values[lanes[i]->goes_by_state ? series.state : series.layer];
            *values = *values ?: alloc_zeroed(chart->bars.len, sizeof(double));
            (*values)[bar] += (double)value;
        }
    }
}

void chart_add_stretch_json(struct stretch stretch, struct json *json)
{
    json_open_array(json);
    json_add_int(json, stretch.from_ns / NS_PER_MS);
    json_add_int(json, stretch.to_ns / NS_PER_MS);
    json_close_array(json);
}

/* Leaves out those too short to be drawn, and returns the length of all. */
static int64_t add_gaps(const struct chart *chart, struct json *json)
{
    const int64_t least_ns = 50 * NS_PER_MS, parts_of_step = 16;
    struct stretch range = chart->options->range;
    int64_t reached_ns = range.from_ns, total_ns = 0;
    json_open_array(json);
    for (size_t i = 0; i <= chart->count; i++) {
        if (i < chart->count && chart->states[i] == WINDOW_MISSING)
            continue;
        struct stretch next =
            i < chart->count ? chart->windows[i] : (struct stretch){ range.to_ns };
        int64_t length_ns = next.from_ns - reached_ns;
        total_ns += length_ns >= least_ns ? length_ns : 0;
        if (length_ns >= MAX(least_ns, chart->step_ns / parts_of_step))
            chart_add_stretch_json((struct stretch){ reached_ns, next.from_ns }, json);
        reached_ns = MAX(reached_ns, next.to_ns);
    }
    json_close_array(json);
    return total_ns;
}

static void add_put_off(const struct chart *chart, struct json *json)
{
    json_open_array(json);
    for (size_t first = 0, end = 0; first < chart->count; first = end) {
        while (end < chart->count && chart->states[end] == chart->states[first])
            end++;
        if (chart->states[first] == WINDOW_PUT_OFF)
            chart_add_stretch_json(
                (struct stretch){ chart->windows[first].from_ns, chart->windows[end - 1].to_ns },
                json);
    }
    json_close_array(json);
}

/* A level is given as it stands, and all else for each second that was recorded. */
static void add_layer(const struct chart *chart, const struct lane *lane, const char *name,
                      const double *values, struct json *json)
{
    const unsigned decimals = 4;
    double unit = strcmp(lane->unit, "nanoseconds") == 0 ? INDEX_TIME_UNIT_NS / 1e9 : 1;
    json_open_object(json);
    if (name)
        json_add_text(json_key(json, "name"), name);
    json_open_array(json_key(json, "values"));
    for (size_t bar = 0; bar < chart->bars.len; bar++) {
        double seconds = lane->recorded_ns[bar] / 1e9;
        if (seconds > 0)
            json_add_fixed(json,
                           value_round(values[bar] * unit / (lane->is_level ? 1 : seconds) *
                                       pow(10, decimals)),
                           decimals);
        else
            json_add_null(json);
    }
    json_close_array(json);
    json_close_object(json);
}

static void add_lane(const struct chart *chart, const struct lane *lane, struct json *json)
{
    json_open_object(json);
    json_add_text(json_key(json, "metric"), lane->name);
    json_add_text(json_key(json, "unit"), lane->unit);
    json_add_bool(json_key(json, "isLevel"), lane->is_level);
    json_add_text(json_key(json, "by"), lane->goes_by_state ? LABEL_STATE : chart->options->by);

    double totals[MAX_LAYERS] = { 0 };
    for (size_t layer = 0; layer < MAX_LAYERS; layer++)
        for (size_t bar = 0; lane->values[layer] && bar < chart->bars.len; bar++)
            totals[layer] += lane->values[layer][bar];
    json_open_array(json_key(json, "layers"));
    size_t shown = 0;
    for (; shown < SHOWN_LAYERS; shown++) {
        size_t largest = LAYER_REST + 1;
        for (size_t layer = largest; layer < MAX_LAYERS; layer++)
            largest = totals[layer] > totals[largest] ? layer : largest;
        if (!totals[largest])
            break;
        add_layer(chart, lane, chart_series_layer_name(&chart->series, (uint32_t)largest),
                  lane->values[largest], json);
        totals[largest] = 0;
    }
    AUTO_FREE double *rest = alloc_zeroed(chart->bars.len, sizeof(double));
    bool has_rest = false;
    for (size_t layer = 0; layer < MAX_LAYERS; layer++) {
        has_rest |= totals[layer] > 0;
        for (size_t bar = 0; totals[layer] > 0 && bar < chart->bars.len; bar++)
            rest[bar] += lane->values[layer][bar];
    }
    if (has_rest || !shown)
        add_layer(chart, lane, NULL, rest, json);
    json_close_array(json);
    json_close_object(json);
}

void chart_add_json(const struct chart *chart, struct json *json)
{
    chart_add_stretch_json(chart->options->range, json_key(json, "range"));
    json_open_array(json_key(json, "bars"));
    vec_for_each(bar, &chart->bars)
        chart_add_stretch_json(*bar, json);
    json_close_array(json);
    int64_t missing_ns = add_gaps(chart, json_key(json, "gaps"));
    json_add_int(json_key(json, "missingMs"), missing_ns / NS_PER_MS);
    add_put_off(chart, json_key(json, "unread"));
    json_open_array(json_key(json, "lanes"));
    vec_for_each(lane, &chart->lanes)
        add_lane(chart, *lane, json);
    json_close_array(json);
    chart_series_add_json(&chart->series, json);
}
