/* Sums the samples of two profiles by call path and run, in one unit and under common names. */
#include "analysis/cost_table.h"

#include <math.h>

#include "analysis/rate.h"
#include "base/alloc.h"
#include "base/map.h"

/* Where the cost of a sample is unknown, a profile is taken to hold at least this many. */
#define ASSUMED_SAMPLES 1000
/* Samples of the heap differ in weight. This is a usual one, and so many outweigh the heaviest. */
#define HEAP_SAMPLE_BYTES 65536.0
#define LEAST_HEAP_SAMPLES 16

void cost_table_list_runs(const struct cost_input *input, vec_u32 *numbers)
{
    vec_append(numbers, input->runs.items, input->runs.len);
    for (uint32_t run = 1; !input->runs.len && run <= input->display->profile->runs.len; run++)
        vec_push(numbers, run);
}

static bool counts_samples(const struct measure *measure)
{
    return measure->quantity == QUANTITY_COUNT && strcmp(measure->name, "samples") == 0;
}

/* Samples of known rates are compared as time, so that the rates need not be the same. */
static bool converts_to_time(const struct cost_input inputs[SIDE_COUNT])
{
    for_each_side(side) {
        const struct display *display = inputs[side].display;
        if (!counts_samples(&display->measure) || measure_period_ns(display->profile) <= 0)
            return false;
    }
    return true;
}

static double heap_sample_cost(const struct profile *profile, uint32_t metric)
{
    if (!profile->metrics.items[metric].traits.samples_heap)
        return 0;
    int allocated = profile_find_metric(profile, "allocated");
    if (measure_of(profile, metric).quantity == QUANTITY_BYTES || allocated < 0)
        return HEAP_SAMPLE_BYTES;
    double count = 0, bytes = 1;
    for (uint32_t sample = 0; sample < profile_sample_count(profile); sample++) {
        count += (double)profile_values(profile, sample)[metric];
        bytes += (double)profile_values(profile, sample)[allocated];
    }
    return fmax(1, HEAP_SAMPLE_BYTES * count / bytes);
}

double cost_table_least_growth(const struct profile *profile, uint32_t metric)
{
    return LEAST_HEAP_SAMPLES * heap_sample_cost(profile, metric);
}

/* In the measure's own scaled unit. */
static double find_sample_cost(const struct display *display)
{
    const struct profile *profile = display->profile;
    if (counts_samples(&display->measure))
        return 1;
    if (display->measure.quantity == QUANTITY_TIME && measure_period_ns(profile) > 0)
        return measure_period_ns(profile);
    if (profile->metrics.items[display->measure.metric].traits.samples_heap)
        return heap_sample_cost(profile, display->measure.metric);
    double total = 0, least = INFINITY;
    for (uint32_t sample = 0; sample < profile_sample_count(profile); sample++) {
        double value = (double)display_value(display, sample) * display->measure.scale;
        if (value > 0) {
            total += value;
            least = fmin(least, value);
        }
    }
    return total > 0 ? fmin(least, total / ASSUMED_SAMPLES) : 1;
}

static struct call_path *path_for(struct cost_table *table, const vec_u32 *ids)
{
    uint32_t id = interner_add(&table->path_keys, ids->items, ids->len * sizeof(uint32_t));
    if (id == table->paths.len)
        vec_push(&table->paths, (struct call_path){
                                    .functions = interner_bytes(&table->path_keys, id), ids->len });
    return &table->paths.items[id];
}

static void charge(struct cost_table *table, struct call_path *path, struct charge more)
{
    enum side side = more.run < table->runs[SIDE_BASE] ? SIDE_BASE : SIDE_NEW;
    path->cost[side] += more.cost / (double)table->runs[side];
    struct charge *last = path->charges.len ? &path->charges.items[path->charges.len - 1] : NULL;
    if (last && last->run == more.run)
        last->cost += more.cost;
    else
        vec_push(&path->charges, more);
}

size_t cost_table_place_label_sets(const struct cost_input *input, vec_u32 *places)
{
    const struct profile *profile = input->display->profile;
    AUTO(vec_release) vec_u32 numbers = { 0 };
    cost_table_list_runs(input, &numbers);
    AUTO(map_free) struct map place_of_number = { 0 };
    for (size_t i = 0; i < numbers.len; i++)
        map_insert(&place_of_number, numbers.items[i], NULL)->value = i + 1;
    for (uint32_t set = 0; set < interner_count(&profile->label_sets); set++) {
        const struct map_entry *entry = map_find(&place_of_number, profile_run_of(profile, set));
        vec_push(places, entry ? (uint32_t)entry->value : numbers.len == 0);
    }
    return numbers.len ? numbers.len : 1;
}

static void add_samples(struct cost_table *table, enum side side, const struct cost_input *input)
{
    struct display *display = input->display;
    AUTO(vec_release) vec_u32 places = { 0 }, ids = { 0 };
    table->runs[side] = cost_table_place_label_sets(input, &places);
    for (uint32_t sample = 0; sample < profile_sample_count(display->profile); sample++) {
        uint32_t place = places.items[profile_sample(display->profile, sample)->labels];
        if (!place || display_value(display, sample) <= 0)
            continue;
        struct path names = display_path(display, sample);
        ids.len = 0;
        for (size_t i = 0; i < names.len; i++) {
            uint32_t function = table->function_of_name[side].items[names.names[i]];
            /* A function's split-off part, such as f.part.0 below f, is the function itself. */
            bool is_part =
                i && function == ids.items[ids.len - 1] && names.names[i] != names.names[i - 1];
            if (!is_part)
                vec_push(&ids, function);
        }
        struct charge more = { (uint32_t)cost_table_first_run(table, side) + place - 1,
                               (double)display_value(display, sample) * table->scale[side] };
        charge(table, path_for(table, &ids), more);
    }
}

static void sum_functions(struct cost_table *table)
{
    AUTO_FREE const struct call_path **counted_in =
        alloc_zeroed(table->functions.len, sizeof(*counted_in));
    for_each_side(side) {
        table->total[side] = 0;
        vec_for_each(function, &table->functions)
            function->self[side] = function->total[side] = 0;
    }
    vec_for_each(path, &table->paths) {
        for_each_side(side) {
            table->total[side] += path->cost[side];
            table->functions.items[path->functions[path->len - 1]].self[side] += path->cost[side];
        }
        for (size_t i = 0; i < path->len; i++) {
            uint32_t id = path->functions[i];
            if (counted_in[id] == path)
                continue;
            counted_in[id] = path;
            for_each_side(side)
                table->functions.items[id].total[side] += path->cost[side];
        }
    }
}

static void free_paths(struct cost_table *table)
{
    vec_for_each(path, &table->paths) {
        vec_free(&path->charges);
        vec_free(&path->common);
    }
    vec_free(&table->paths);
    interner_free(&table->path_keys);
}

static void inherit_name(struct cost_table *table, const char *former, struct successor successor)
{
    struct function *heir = &table->functions.items[successor.function];
    heir->names[SIDE_BASE] = former;
    if (former == function_name(heir))
        return;
    AUTO_FREE char *guess = alloc_printf("%s (guess: was %s)", function_name(heir), former);
    heir->guess = interner_bytes(&table->texts, interner_add_text(&table->texts, guess));
    heir->evidence = successor.evidence;
}

void cost_table_join_functions(struct cost_table *table, const struct successor *successors)
{
    for (uint32_t id = 0; id < table->functions.len; id++)
        if (successors[id].function != id)
            inherit_name(table, table->functions.items[id].names[SIDE_BASE], successors[id]);
    vec_for_each(id, &table->function_of_name[SIDE_BASE])
        *id = successors[*id].function;

    struct cost_table before = *table;
    memset(&table->paths, 0, sizeof(table->paths));
    memset(&table->path_keys, 0, sizeof(table->path_keys));
    AUTO(vec_release) vec_u32 ids = { 0 };
    vec_for_each(old, &before.paths) {
        ids.len = 0;
        for (size_t i = 0; i < old->len; i++)
            vec_push(&ids, successors[old->functions[i]].function);
        struct call_path *path = path_for(table, &ids);
        vec_for_each(more, &old->charges)
            charge(table, path, *more);
    }
    free_paths(&before);
    sum_functions(table);
}

/* A profile does not say which stacks were thinned. So any part is taken to hold all that it can.
 */
double cost_table_sample_cost(const struct cost_table *table, enum side side, double cost)
{
    const struct thinning *thinning = &table->thinning[side];
    if (thinning->max_weight <= 1)
        return table->sample_cost[side];
    double ticks = fmax(1, cost * (double)table->runs[side] / thinning->tick_cost);
    return thinning->tick_cost * fmin(thinning->max_weight, 1 + thinning->variance / ticks);
}

static void allow_for_thinning(struct cost_table *table, enum side side,
                               const struct sample_counts *counts)
{
    if (!table->follows_speed)
        return;
    table->thinning[side] = (struct thinning){ table->sample_cost[side], (double)counts->max_weight,
                                               (double)counts->thinned_variance };
    table->sample_cost[side] = cost_table_sample_cost(table, side, table->total[side]);
}

void cost_table_fill(struct cost_table *table, const struct cost_input inputs[SIDE_COUNT])
{
    const struct measure *measure = &inputs[SIDE_BASE].display->measure;
    bool to_time = converts_to_time(inputs);
    table->quantity = to_time ? QUANTITY_TIME : measure->quantity;
    table->follows_speed = table->quantity == QUANTITY_TIME || counts_samples(measure);
    table->ran_together = profile_fact(inputs[SIDE_BASE].display->profile, FACT_TOGETHER);
    rate_find_seconds(inputs, table->seconds);
    table->per_second = table->seconds[SIDE_BASE] > 0 &&
                        rate_suits(inputs[SIDE_BASE].display->profile, measure->metric);
    /* Each second has one of wall time for each thread, so what one function gains, others lose. */
    table->may_drift =
        table->follows_speed &&
        !(table->per_second &&
          inputs[SIDE_BASE].display->profile->metrics.items[measure->metric].traits.lasts);

    for_each_side(side) {
        const struct display *display = inputs[side].display;
        double rate = (to_time ? measure_period_ns(display->profile) : 1) *
                      rate_factor(table, side, display, display->measure.metric);
        table->sample_cost[side] = find_sample_cost(display) * rate;
        table->least_growth =
            fmax(table->least_growth,
                 cost_table_least_growth(display->profile, display->measure.metric) * rate);
        table->scale[side] = display->measure.scale * rate;
        add_samples(table, side, &inputs[side]);
    }
    sum_functions(table);
    for_each_side(side)
        allow_for_thinning(table, side, &inputs[side].display->profile->counts);
}

void cost_table_free(struct cost_table *table)
{
    free_paths(table);
    vec_free(&table->functions);
    for_each_side(side)
        vec_free(&table->function_of_name[side]);
    interner_free(&table->texts);
}
