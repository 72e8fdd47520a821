/* Sums the samples of two profiles by call path and run, in one unit and under common names. */
#include "analysis/ledger.h"

#include <math.h>

#include "analysis/matching.h"
#include "analysis/naming.h"
#include "base/alloc.h"
#include "base/map.h"

/* Where the cost of a sample is unknown, a profile is taken to hold at least this many. */
#define ASSUMED_SAMPLES 1000

void ledger_list_runs(const struct ledger_input *input, vec_u32 *numbers)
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
static bool converts_to_time(const struct ledger_input inputs[SIDE_COUNT])
{
    for_each_side(side) {
        const struct display *display = inputs[side].display;
        if (!counts_samples(&display->measure) || measure_period_ns(display->profile) <= 0)
            return false;
    }
    return true;
}

/* In the measure's own scaled unit. */
static double find_quantum(const struct display *display)
{
    const struct profile *profile = display->profile;
    if (counts_samples(&display->measure))
        return 1;
    if (display->measure.quantity == QUANTITY_TIME && measure_period_ns(profile) > 0)
        return measure_period_ns(profile);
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

static struct trail *trail_for(struct ledger *ledger, const vec_u32 *path)
{
    uint32_t id = interner_add(&ledger->paths, path->items, path->len * sizeof(uint32_t));
    if (id == ledger->trails.len)
        vec_push(&ledger->trails,
                 (struct trail){ .functions = interner_bytes(&ledger->paths, id), path->len });
    return &ledger->trails.items[id];
}

static void charge(struct ledger *ledger, struct trail *trail, struct charge more)
{
    enum side side = more.run < ledger->runs[SIDE_BASE] ? SIDE_BASE : SIDE_NEW;
    trail->cost[side] += more.cost / (double)ledger->runs[side];
    struct charge *last = trail->charges.len ? &trail->charges.items[trail->charges.len - 1] : NULL;
    if (last && last->run == more.run)
        last->cost += more.cost;
    else
        vec_push(&trail->charges, more);
}

/* For each label set, 1 + the place of its run among `numbers`, or 0 to leave its samples out. */
static void place_label_sets(const struct profile *profile, const vec_u32 *numbers, vec_u32 *places)
{
    AUTO(map_free) struct map place_of_number = { 0 };
    for (size_t i = 0; i < numbers->len; i++)
        map_insert(&place_of_number, numbers->items[i], NULL)->value = i + 1;
    for (uint32_t set = 0; set < interner_count(&profile->label_sets); set++) {
        const struct map_entry *entry = map_find(&place_of_number, profile_run_of(profile, set));
        vec_push(places, entry ? (uint32_t)entry->value : numbers->len == 0);
    }
}

static void add_samples(struct ledger *ledger, enum side side, const struct ledger_input *input)
{
    struct display *display = input->display;
    AUTO(vec_release) vec_u32 numbers = { 0 }, places = { 0 }, path = { 0 };
    ledger_list_runs(input, &numbers);
    ledger->runs[side] = numbers.len ? numbers.len : 1;
    place_label_sets(display->profile, &numbers, &places);
    for (uint32_t sample = 0; sample < profile_sample_count(display->profile); sample++) {
        uint32_t place = places.items[profile_sample(display->profile, sample)->labels];
        if (!place || display_value(display, sample) <= 0)
            continue;
        struct path names = display_path(display, sample);
        path.len = 0;
        for (size_t i = 0; i < names.len; i++) {
            uint32_t function = ledger->function_of_name[side].items[names.names[i]];
            /* A function's split-off part, such as f.part.0 below f, is the function itself. */
            bool is_part =
                i && function == path.items[path.len - 1] && names.names[i] != names.names[i - 1];
            if (!is_part)
                vec_push(&path, function);
        }
        struct charge more = { (uint32_t)ledger_first_run(ledger, side) + place - 1,
                               (double)display_value(display, sample) * ledger->scale[side] };
        charge(ledger, trail_for(ledger, &path), more);
    }
}

static void sum_functions(struct ledger *ledger)
{
    AUTO_FREE const struct trail **counted_in =
        alloc_zeroed(ledger->functions.len, sizeof(*counted_in));
    for_each_side(side) {
        ledger->total[side] = 0;
        vec_for_each(function, &ledger->functions)
            function->self[side] = function->total[side] = 0;
    }
    vec_for_each(trail, &ledger->trails) {
        for_each_side(side) {
            ledger->total[side] += trail->cost[side];
            ledger->functions.items[trail->functions[trail->len - 1]].self[side] +=
                trail->cost[side];
        }
        for (size_t i = 0; i < trail->len; i++) {
            uint32_t id = trail->functions[i];
            if (counted_in[id] == trail)
                continue;
            counted_in[id] = trail;
            for_each_side(side)
                ledger->functions.items[id].total[side] += trail->cost[side];
        }
    }
}

/* Native code that Python calls is the interpreter's or a package's, unless it was rebuilt. */
static void mark_python_libraries(struct ledger *ledger)
{
    vec_for_each(trail, &ledger->trails) {
        bool is_below_python = false;
        for (size_t i = 0; i < trail->len; i++) {
            unsigned *flags = &ledger->functions.items[trail->functions[i]].flags;
            if (is_below_python && !(*flags & (FUNCTION_PYTHON | FUNCTION_REBUILT)))
                *flags |= FUNCTION_LIBRARY;
            is_below_python |= *flags & FUNCTION_PYTHON;
        }
    }
}

static void free_trails(struct ledger *ledger)
{
    vec_for_each(trail, &ledger->trails) {
        vec_free(&trail->charges);
        vec_free(&trail->common);
    }
    vec_free(&ledger->trails);
    interner_free(&ledger->paths);
}

/* Makes each function of the base one with its successor. */
static void join_functions(struct ledger *ledger, const uint32_t *successors)
{
    struct function *functions = ledger->functions.items;
    for (uint32_t id = 0; id < ledger->functions.len; id++)
        if (successors[id] != id)
            functions[successors[id]].names[SIDE_BASE] = functions[id].names[SIDE_BASE];
    vec_for_each(id, &ledger->function_of_name[SIDE_BASE])
        *id = successors[*id];

    struct ledger before = *ledger;
    memset(&ledger->trails, 0, sizeof(ledger->trails));
    memset(&ledger->paths, 0, sizeof(ledger->paths));
    AUTO(vec_release) vec_u32 path = { 0 };
    vec_for_each(old, &before.trails) {
        path.len = 0;
        for (size_t i = 0; i < old->len; i++)
            vec_push(&path, successors[old->functions[i]]);
        struct trail *trail = trail_for(ledger, &path);
        vec_for_each(more, &old->charges)
            charge(ledger, trail, *more);
    }
    free_trails(&before);
}

void ledger_build(struct ledger *ledger, const struct ledger_input inputs[SIDE_COUNT])
{
    const struct measure *measure = &inputs[SIDE_BASE].display->measure;
    bool to_time = converts_to_time(inputs);
    ledger->quantity = to_time ? QUANTITY_TIME : measure->quantity;
    ledger->follows_speed = ledger->quantity == QUANTITY_TIME || counts_samples(measure);

    naming_list_functions(ledger, inputs);
    for_each_side(side) {
        const struct display *display = inputs[side].display;
        double rate = to_time ? measure_period_ns(display->profile) : 1;
        ledger->quantum[side] = find_quantum(display) * rate;
        ledger->scale[side] = display->measure.scale * rate;
        add_samples(ledger, side, &inputs[side]);
    }
    sum_functions(ledger);
    mark_python_libraries(ledger);

    AUTO_FREE uint32_t *successors = matching_find_successors(ledger);
    join_functions(ledger, successors);
    sum_functions(ledger);
}

void ledger_free(struct ledger *ledger)
{
    free_trails(ledger);
    vec_free(&ledger->functions);
    for_each_side(side)
        vec_free(&ledger->function_of_name[side]);
    interner_free(&ledger->texts);
}
