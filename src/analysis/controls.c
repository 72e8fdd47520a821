/* Cuts the call tree into parts, learns how steady each is, and finds those that agree. */
#include "analysis/controls.h"

#include <math.h>

#include "analysis/statistics.h"
#include "base/alloc.h"

#define PART_SHARE 0.03       /* a smaller subtree stays with its caller */
#define FULL_VOTE_SHARE 0.1   /* a larger part has no more say about the drift */
#define LEAST_OUTSIDE 0.04    /* of the cost, for a path set to have controls */
#define LEAST_DISPERSION 0.02 /* a timer counts one long call almost exactly, but never quite */
#define SPARSE_RUN 30         /* samples; with fewer, equal counts in a few runs are mere luck */
#define BORROWED_DF 4         /* what the typical part's variance is worth to any other */
#define STEADIEST 0.01        /* no part is trusted to follow the machine more closely */

/* Most changes touch few parts, and by tens of percent. */
#define CHANGE_CHANCE 0.15
#define CHANGE_SCALE 0.4
/* Machines mostly repeat their speed within this, though another one may differ by any factor. */
#define STORED_DRIFT_SCALE 0.05

/* A part that got faster would make the rest look slower, so it is let go sooner. */
#define AGREES_BELOW 2.2
#define AGREES_ABOVE 3.0

double controls_change_density(double log_ratio)
{
    return CHANGE_CHANCE * student_density(log_ratio / CHANGE_SCALE, 1) / CHANGE_SCALE;
}

struct drift_prior controls_drift_prior(const struct controls *controls)
{
    double runs = (double)controls->table->runs[SIDE_BASE];
    if (!controls->paired || runs < 2)
        return (struct drift_prior){ fmax(STORED_DRIFT_SCALE, controls->speed_spread / 2), 1 };
    return (struct drift_prior){ fmax(STEADIEST, controls->speed_spread * sqrt(2 / runs)),
                                 runs - 1 };
}

static double side_mean(const struct cost_table *table, const double *series, enum side side)
{
    return summary_plain(series + cost_table_first_run(table, side), table->runs[side]).centre;
}

static double share_of(const struct cost_table *table, const double cost[SIDE_COUNT])
{
    double share = 0;
    for_each_side(side)
        share += cost[side] > 0 ? cost[side] / table->total[side] / SIDE_COUNT : 0;
    return share;
}

static void cut_tree(struct controls *controls, const place_parents *parents)
{
    const struct cost_table *table = controls->table;
    AUTO_FREE double *shares = alloc_zeroed(parents->len, sizeof(*shares));
    AUTO_FREE uint32_t *part_of_place = alloc_zeroed(parents->len, sizeof(*part_of_place));
    vec_for_each(path, &table->paths)
        shares[path->place] += share_of(table, path->cost);
    /* A place comes after its parent. */
    for (size_t place = parents->len - 1; place > 0; place--)
        if (shares[place] < PART_SHARE)
            shares[parents->items[place]] += shares[place];
    for (uint32_t place = 0; place < parents->len; place++) {
        if (place && shares[place] < PART_SHARE) {
            part_of_place[place] = part_of_place[parents->items[place]];
            continue;
        }
        part_of_place[place] = (uint32_t)controls->parts.len;
        double *series = alloc_zeroed(cost_table_run_count(table), sizeof(*series));
        vec_push(&controls->parts, (struct part){ place, NO_FUNCTION, series });
    }
    AUTO_FREE double *costliest = alloc_zeroed(controls->parts.len, sizeof(*costliest));
    vec_for_each(path, &table->paths) {
        uint32_t id = part_of_place[path->place];
        vec_push(&controls->part_of_path, id);
        call_path_add_to(path, controls->parts.items[id].series);
        if (share_of(table, path->cost) > costliest[id]) {
            costliest[id] = share_of(table, path->cost);
            controls->parts.items[id].owner = path->owner;
        }
    }
}

static uint32_t shared_depth(const place_parents *parents, uint32_t a, uint32_t b)
{
    while (a != b) {
        uint32_t *later = a > b ? &a : &b;
        *later = parents->items[*later];
    }
    uint32_t depth = 0;
    for (; a; a = parents->items[a])
        depth++;
    return depth;
}

/* A part as the estimate of its noise sees it. */
struct gauge {
    double *offsets; /* from its side's mean in each run, as a share of that mean */
    double sampling; /* their variance if samples were independent; 0 if a side lacks the part */
    double variance;
};

static struct gauge gauge_of(const struct cost_table *table, const struct part *part)
{
    struct gauge gauge = { alloc_zeroed(cost_table_run_count(table), sizeof(double)) };
    for_each_side(side) {
        double mean = side_mean(table, part->series, side);
        if (mean == 0)
            return (struct gauge){ gauge.offsets };
        for (size_t i = 0, run = cost_table_first_run(table, side); i < table->runs[side];
             i++, run++)
            gauge.offsets[run] = part->series[run] / mean - 1;
        gauge.sampling +=
            cost_table_sampling_variance(table, side, mean) / square(mean) / SIDE_COUNT;
    }
    gauge.variance = gauge.sampling;
    return gauge;
}

static double weight_of(double variance)
{
    return 1 / (variance + square(STEADIEST));
}

/* The weighted offsets of all gauges but one. Returns their variance, or 0 if there are none. */
static double blend(const struct gauge *gauges, size_t count, const struct gauge *except,
                    size_t runs, double *offsets)
{
    double weights = 0, variance = 0;
    memset(offsets, 0, runs * sizeof(*offsets));
    for (const struct gauge *gauge = gauges; gauge < gauges + count; gauge++) {
        double weight = gauge != except && gauge->sampling > 0 ? weight_of(gauge->variance) : 0;
        weights += weight;
        variance += square(weight) * gauge->variance;
        for (size_t run = 0; run < runs; run++)
            offsets[run] += weight * gauge->offsets[run];
    }
    for (size_t run = 0; weights > 0 && run < runs; run++)
        offsets[run] /= weights;
    return weights > 0 ? variance / square(weights) : 0;
}

/* Sets each gauge's variance by how it strays from the others. Returns the typical dispersion. */
static double refine(struct gauge *gauges, size_t count, size_t runs)
{
    double df = (double)runs - SIDE_COUNT;
    AUTO_FREE double *others = alloc_zeroed(runs, sizeof(*others));
    AUTO_FREE double *seen = alloc_zeroed(count, sizeof(*seen));
    AUTO(vec_release) VEC(double) dispersions = { 0 };
    for (size_t i = 0; i < count; i++) {
        if (gauges[i].sampling == 0)
            continue;
        double theirs = blend(gauges, count, &gauges[i], runs, others), both = 0;
        for (size_t run = 0; run < runs; run++)
            both += square(gauges[i].offsets[run] - others[run]) / df;
        seen[i] = both * gauges[i].variance / (gauges[i].variance + theirs);
        vec_push(&dispersions, seen[i] / gauges[i].sampling);
    }
    double dispersion = fmax(LEAST_DISPERSION, median_low(dispersions.items, dispersions.len));
    for (size_t i = 0; i < count; i++)
        gauges[i].variance =
            (df * seen[i] + BORROWED_DF * dispersion * gauges[i].sampling) / (df + BORROWED_DF);
    return dispersion;
}

static void learn_noise(struct controls *controls)
{
    const struct cost_table *table = controls->table;
    size_t count = controls->parts.len, runs = cost_table_run_count(table);
    AUTO_FREE struct gauge *gauges = alloc_zeroed(count, sizeof(*gauges));
    for (size_t i = 0; i < count; i++)
        gauges[i] = gauge_of(table, &controls->parts.items[i]);
    controls->dispersion = 1;
    for (int round = 0; round < 3 && runs >= 2 * (size_t)SIDE_COUNT; round++)
        controls->dispersion = refine(gauges, count, runs);
    if (table->total[SIDE_BASE] < SPARSE_RUN * table->sample_cost[SIDE_BASE])
        controls->dispersion = fmax(1, controls->dispersion);

    AUTO_FREE double *speeds = alloc_zeroed(runs, sizeof(*speeds));
    blend(gauges, count, NULL, runs, speeds);
    size_t pairs = controls->paired ? table->runs[SIDE_BASE] : 0;
    for (size_t i = 0; i < pairs; i++)
        speeds[i] = (speeds[pairs + i] - speeds[i]) / M_SQRT2;
    controls->speed_spread = sqrt(summary_plain(speeds, pairs ? pairs : runs).variance);
    for (size_t i = 0; i < count; i++) {
        controls->parts.items[i].variance = gauges[i].variance;
        controls->parts.items[i].excess_variance =
            fmax(0, gauges[i].variance - controls->dispersion * gauges[i].sampling);
        free(gauges[i].offsets);
    }
}

void controls_build(struct controls *controls, const struct cost_table *table,
                    const place_parents *parents, bool paired)
{
    controls->table = table;
    controls->paired = paired;
    cut_tree(controls, parents);
    vec_for_each(a, &controls->parts) {
        vec_for_each(b, &controls->parts)
            vec_push(&controls->shared_depth, shared_depth(parents, a->place, b->place));
    }
    learn_noise(controls);
}

void controls_free(struct controls *controls)
{
    vec_for_each(part, &controls->parts)
        free(part->series);
    vec_free(&controls->parts);
    vec_free(&controls->part_of_path);
    vec_free(&controls->shared_depth);
}

/* What is left of a part outside the path set. */
struct witness {
    size_t part;
    const double *series;
    double mean, share;
    double log_ratio, error; /* of its new cost over its base cost */
    double variance;
    bool agrees;
};

struct panel {
    VEC(struct witness) witnesses;
    double *outside;  /* a series for each part */
    size_t home_part; /* where most of the path set lies */
    double share;
};

static void panel_free(struct panel *panel)
{
    vec_free(&panel->witnesses);
    free(panel->outside);
}

static void call_witnesses(struct panel *panel, const struct controls *controls,
                           const path_set *paths)
{
    const struct cost_table *table = controls->table;
    size_t runs = cost_table_run_count(table);
    panel->outside = alloc_zeroed(controls->parts.len * runs, sizeof(double));
    vec_for_each(id, paths)
        call_path_add_to(&table->paths.items[*id],
                         panel->outside + controls->part_of_path.items[*id] * runs);
    double most_inside = 0;
    for (size_t id = 0; id < controls->parts.len; id++) {
        const struct part *part = &controls->parts.items[id];
        double *series = panel->outside + id * runs, inside = 0, whole = 0;
        for (size_t run = 0; run < runs; run++) {
            inside += series[run];
            whole += part->series[run];
            series[run] = fmax(0, part->series[run] - series[run]);
        }
        if (inside > most_inside) {
            most_inside = inside;
            panel->home_part = id;
        }
        double cost[] = { side_mean(table, series, SIDE_BASE), side_mean(table, series, SIDE_NEW) };
        if (inside > 0.75 * whole || cost[SIDE_BASE] == 0 || cost[SIDE_NEW] == 0)
            continue;
        struct witness witness = { id, series, (cost[SIDE_BASE] + cost[SIDE_NEW]) / 2,
                                   share_of(table, cost), log(cost[SIDE_NEW] / cost[SIDE_BASE]) };
        witness.variance = part->variance * whole / (whole - inside);
        double lasting = controls->paired ? 0 : square(SITTING_PER_EXCESS) * part->excess_variance;
        witness.error = sqrt(lasting + witness.variance / (double)table->runs[SIDE_BASE] +
                             witness.variance / (double)table->runs[SIDE_NEW] + square(STEADIEST));
        panel->share += witness.share;
        vec_push(&panel->witnesses, witness);
    }
}

/* How well a drift explains the witnesses, each of which either follows it or has changed. */
static double support(const struct panel *panel, struct drift_prior prior, double log_drift)
{
    double sum = log(student_density(log_drift / prior.scale, prior.df) + 1e-300);
    vec_for_each(witness, &panel->witnesses) {
        double off = witness->log_ratio - log_drift;
        double follows = exp(-square(off / witness->error) / 2) / (witness->error * sqrt(2 * M_PI));
        sum += fmin(1, witness->share / FULL_VOTE_SHARE) *
               log((1 - CHANGE_CHANCE) * follows + controls_change_density(off));
    }
    return sum;
}

/* Marks the witnesses that agree with the best supported drift, and returns that. */
static double find_agreement(struct panel *panel, struct drift_prior prior)
{
    double centre = 0, most = -INFINITY;
    vec_for_each(witness, &panel->witnesses) {
        double score = support(panel, prior, witness->log_ratio);
        if (score > most) {
            most = score;
            centre = witness->log_ratio;
        }
    }
    double centre_variance = 0;
    for (int round = 0; round < 3; round++) {
        double weights = 0, sum = 0;
        vec_for_each(witness, &panel->witnesses) {
            double off =
                (witness->log_ratio - centre) / sqrt(square(witness->error) + centre_variance);
            witness->agrees = off > -AGREES_BELOW && off < AGREES_ABOVE;
            weights += witness->agrees / square(witness->error);
            sum += witness->agrees * witness->log_ratio / square(witness->error);
        }
        if (weights == 0)
            break;
        centre = sum / weights;
        centre_variance = 1 / weights;
    }
    return centre;
}

static double find_scatter(const struct panel *panel, double centre)
{
    const double median_of_squares = 0.455; /* of a standard normal */
    AUTO(vec_release) VEC(double) excesses = { 0 };
    vec_for_each(witness, &panel->witnesses)
        vec_push(&excesses,
                 square(witness->log_ratio - centre) / median_of_squares - square(witness->error));
    return sqrt(fmax(0, median_low(excesses.items, excesses.len)));
}

/* One change can move two parts and not the path set if they share a caller or code that it lacks.
 */
static bool share_a_cause(const struct controls *controls, size_t a, size_t b, size_t home)
{
    const uint32_t *depths = &controls->shared_depth.items[a * controls->parts.len];
    const struct part *parts = controls->parts.items;
    return depths[b] > depths[home] ||
           (parts[a].owner == parts[b].owner && parts[a].owner != parts[home].owner);
}

static size_t count_causes(const struct controls *controls, const struct panel *panel)
{
    size_t causes = 0;
    vec_for_each(witness, &panel->witnesses) {
        bool counts = witness->agrees && witness->share >= PART_SHARE;
        for (const struct witness *other = panel->witnesses.items; other < witness; other++)
            counts &= !other->agrees || other->share < PART_SHARE ||
                      !share_a_cause(controls, witness->part, other->part, panel->home_part);
        causes += counts;
    }
    return causes;
}

bool controls_measure(const struct controls *controls, const path_set *paths,
                      struct speed_estimate *speed)
{
    const struct cost_table *table = controls->table;
    if (!table->may_drift)
        return false;
    AUTO(panel_free) struct panel panel = { 0 };
    call_witnesses(&panel, controls, paths);
    if (panel.share < LEAST_OUTSIDE)
        return false;
    double centre = find_agreement(&panel, controls_drift_prior(controls));

    size_t runs = cost_table_run_count(table);
    AUTO_FREE double *series = alloc_zeroed(runs, sizeof(*series));
    double weights = 0, variance = 0, share = 0;
    vec_for_each(witness, &panel.witnesses) {
        share += witness->agrees * witness->share;
        double weight = witness->agrees * (controls->paired ? weight_of(witness->variance)
                                                            : 1 / square(witness->error));
        weights += weight;
        variance += square(weight) * witness->variance;
        for (size_t run = 0; run < runs; run++)
            series[run] += weight * witness->series[run] / witness->mean;
    }
    if (weights == 0)
        return false;
    double base = side_mean(table, series, SIDE_BASE);
    for (size_t run = 0; run < runs; run++)
        series[run] /= base;
    if (table->per_second && side_mean(table, series, SIDE_NEW) > MAX_LOAD_FACTOR)
        return false;
    *speed = (struct speed_estimate){
        .drift = side_mean(table, series, SIDE_NEW),
        .variance = variance / square(weights),
        .scatter = find_scatter(&panel, centre),
        .share = share,
        .causes = count_causes(controls, &panel),
    };
    speed->series = take_pointer(series);
    return true;
}
