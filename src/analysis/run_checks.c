/*
 * Each check is one test of a total that the kernel counted exactly. So a wait that only moved is
 * no regression, and samples have only to say where the growth lies.
 */
#include "analysis/run_checks.h"

#include <math.h>

#include "analysis/growth_site.h"
#include "analysis/run_series.h"
#include "analysis/statistics.h"
#include "analysis/waiting.h"

/* Of the diff's own chance of a false alarm. With these, the sum stays under 1 in 100. */
#define WAITING_RISK 0.1
#define WALL_RISK 0.05
#define MEMORY_RISK 0.05

#define LEAST_TIME_NS 1e6 /* waits are placed no more exactly */
#define WEAK_P 0.025
#define HINT_P 0.05
#define LEAST_FIRM_BOUND 0.05 /* of the whole: a pass need not rule out less than this */
#define CLEAR_SAVING 2        /* in margins: among many parts, some seem to shrink by chance */
#define RUNS_FOR_EXCUSE 16    /* among fewer, noise can seem to offset a wait that clearly grew */

static bool shows(const struct cost_input *inputs, const char *metric)
{
    return strcmp(inputs[SIDE_BASE].display->measure.name, metric) == 0;
}

static double bar_of(const struct run_check *check)
{
    double least = check->basis.quantity == QUANTITY_TIME ? LEAST_TIME_NS : 0;
    if (check->basis.table && strcmp(check->basis.metric, METRIC_HEAP_PEAK) == 0)
        least = check->basis.table->least_growth;
    return fmax(least, check->basis.threshold * check->basis.whole);
}

static double upper_bound(const struct estimate *estimate)
{
    return estimate->growth + estimate_margin(estimate);
}

static enum verdict test(const struct run_check *check, const struct estimate *estimate,
                         double alpha)
{
    if (bar_is_cleared((struct bar){ bar_of(check), alpha, 1 }, estimate))
        return VERDICT_REGRESSION;
    return bar_is_cleared((struct bar){ bar_of(check), WEAK_P, 0.5 }, estimate)
               ? VERDICT_INCONCLUSIVE
               : VERDICT_PASS;
}

static bool hints_at_growth(const struct run_check *check, const struct estimate *estimate)
{
    return estimate->p < HINT_P && estimate->growth > bar_of(check) / 2 &&
           upper_bound(estimate) > bar_of(check);
}

static bool is_settled(const struct run_check *check, const struct estimate *estimate)
{
    if (check->verdict == VERDICT_REGRESSION)
        return estimate->growth - estimate_margin(estimate) > bar_of(check);
    double bound = fmax(FIRM_PASS_BOUND * bar_of(check), LEAST_FIRM_BOUND * check->basis.whole);
    return check->verdict == VERDICT_PASS && upper_bound(estimate) <= bound &&
           !hints_at_growth(check, estimate);
}

static void open_check(struct run_check *check, struct basis basis, bool can_name)
{
    check->is_made = true;
    check->basis = basis;
    if (can_name) {
        diff_build_table(&check->table, basis.inputs);
        check->basis.table = &check->table;
    }
}

static void add_to_verdict(struct diff *diff, const struct run_check *check, enum cause cause,
                           bool is_firm)
{
    bool had_regression = diff->verdict == VERDICT_REGRESSION;
    diff->has_open_checks |= !is_firm;
    if (check->verdict == VERDICT_REGRESSION) {
        growth_site_find(&check->basis, &check->total, cause, &diff->regressions);
        findings_free(&diff->suspects);
        diff->verdict = VERDICT_REGRESSION;
        diff->obstacle = OBSTACLE_NONE;
        diff->is_firm = is_firm || (had_regression && diff->is_firm);
        return;
    }
    /* Added I/O costs CPU time too, which must not end the runs before its waiting is shown. */
    if (had_regression) {
        if (cause == CAUSE_WAITS && !is_firm && check->total.growth > bar_of(check))
            diff->is_firm = false;
        return;
    }
    diff->is_firm &= is_firm;
    if (check->verdict == VERDICT_INCONCLUSIVE)
        growth_site_find(&check->basis, &check->total, cause, &diff->suspects);
    /* Likely growth says more to the reader than a want of CPU samples does. */
    bool leads = !diff->obstacle || diff->obstacle == OBSTACLE_FEW_SAMPLES ||
                 diff->obstacle == OBSTACLE_NOISE;
    if (check->verdict == VERDICT_INCONCLUSIVE && leads) {
        diff->verdict = VERDICT_INCONCLUSIVE;
        diff->obstacle = OBSTACLE_WEAK_EVIDENCE;
        diff->runs_needed = (size_t)fmax(6, 2 * (double)diff->table.runs[SIDE_BASE]);
    }
}

/* Per run: how long it waited. Without wall mode, that includes waiting for a CPU. */
static void list_waiting(const struct cost_input *input, vec_double *series)
{
    if (run_series_add_metric(series, input, METRIC_WAITING))
        return;
    AUTO(vec_release) vec_double wall = { 0 }, cpu = { 0 };
    run_series_add_usage(&wall, input, USAGE_WALL);
    run_series_add_usage(&cpu, input, USAGE_CPU);
    for (size_t run = 0; run < wall.len; run++)
        vec_push(series, fmax(0, wall.items[run] - cpu.items[run]));
}

static double mean_usage(const struct cost_input *input, enum usage usage)
{
    AUTO(vec_release) vec_double series = { 0 };
    return run_series_add_usage(&series, input, usage)
               ? summary_plain(series.items, series.len).centre
               : 0;
}

double run_checks_base_time(const struct time_check_options *options)
{
    const struct cost_input *base = &options->inputs[SIDE_BASE];
    AUTO(vec_release) vec_double waiting = { 0 };
    list_waiting(base, &waiting);
    AUTO(vec_release) vec_double sampled = { 0 };
    double cpu = !options->covers_whole_runs && run_series_add_metric(&sampled, base, "cpu")
                     ? summary_plain(sampled.items, sampled.len).centre
                     : mean_usage(base, USAGE_CPU);
    return fmin(mean_usage(base, USAGE_WALL),
                cpu + summary_plain(waiting.items, waiting.len).centre);
}

/* The CPU time that the new build clearly saves, as a negative growth, or none. */
static struct estimate find_saving(const struct diff *diff)
{
    AUTO(vec_release) path_set shrunk = { 0 };
    diff_list_changed_paths(diff, -CLEAR_SAVING, &shrunk);
    struct estimate in_parts =
        shrunk.len ? estimate_path_set(&diff->controls, &shrunk) : (struct estimate){ 0 };
    bool total_fell = upper_bound(&diff->total) < 0;
    return total_fell && diff->total.growth < in_parts.growth ? diff->total : in_parts;
}

/* Both sides' runs, the base's first. */
struct run_times {
    size_t runs[SIDE_COUNT];
    vec_double waiting, wall, cpu, queued;
    double parallelism; /* how many threads the base keeps at work; at least 1 */
};

static void run_times_free(struct run_times *times)
{
    vec_free(&times->waiting);
    vec_free(&times->wall);
    vec_free(&times->cpu);
    vec_free(&times->queued);
}

static void read_times(struct run_times *times, const struct cost_input *inputs, double whole)
{
    for_each_side(side) {
        size_t before = times->wall.len;
        list_waiting(&inputs[side], &times->waiting);
        run_series_add_usage(&times->wall, &inputs[side], USAGE_WALL);
        run_series_add_usage(&times->cpu, &inputs[side], USAGE_CPU);
        run_series_add_metric(&times->queued, &inputs[side], METRIC_QUEUED);
        times->runs[side] = times->wall.len - before;
    }
    vec_resize(&times->queued, times->wall.len);
    times->parallelism = fmax(1, mean_usage(&inputs[SIDE_BASE], USAGE_CPU) / whole);
}

static void judge_waiting(struct run_checks *checks, struct diff *diff,
                          const struct run_times *times, bool covers_whole_runs)
{
    struct run_check *check = &checks->waiting;
    double alpha = WAITING_RISK * diff->options.alpha;
    struct estimate net = estimate_trimmed_series(times->waiting.items, times->runs, true);
    check->total = net;
    bool grew = test(check, &net, alpha) != VERDICT_PASS;
    if (grew && covers_whole_runs) {
        struct estimate wall = estimate_trimmed_series(times->wall.items, times->runs, true);
        struct estimate saving = find_saving(diff);
        estimate_add(&net, &saving, 1 / times->parallelism);
        if (test(check, &net, alpha) == VERDICT_PASS) {
            checks->excuse = EXCUSE_TRADED;
        } else if (upper_bound(&wall) < bar_of(check)) {
            checks->excuse = EXCUSE_OVERLAPPED;
            net = wall;
        }
    }
    check->verdict = test(check, &net, alpha);
    /* One pair of runs cannot show how waiting varies, and so cannot clear its growth. */
    if (!net.testable && net.growth > bar_of(check))
        check->verdict = VERDICT_INCONCLUSIVE;
    bool is_excused_early = checks->excuse && times->runs[SIDE_BASE] < RUNS_FOR_EXCUSE;
    add_to_verdict(diff, check, CAUSE_WAITS, is_settled(check, &net) && !is_excused_early);
    double unseen = estimate_margin(&net) / check->basis.whole;
    if (diff->verdict == VERDICT_PASS && net.testable &&
        unseen > fmax(BLIND_SHARE, 10 * check->basis.threshold)) {
        diff->verdict = VERDICT_INCONCLUSIVE;
        diff->obstacle = OBSTACLE_NOISE;
        diff->runs_needed = 4 * times->runs[SIDE_BASE];
        checks->unseen_waiting = unseen;
    }
}

/* Catches a longer run that no thread's work or wait explains, as when fewer work at once. */
static void judge_wall(struct run_checks *checks, struct diff *diff, const struct run_times *times)
{
    struct run_check *check = &checks->wall;
    AUTO(vec_release) vec_double unexplained = { 0 };
    for (size_t run = 0; run < times->wall.len; run++)
        vec_push(&unexplained,
                 times->wall.items[run] -
                     (times->cpu.items[run] + times->queued.items[run]) / times->parallelism);
    struct estimate rest = estimate_trimmed_series(unexplained.items, times->runs, true);
    check->total = estimate_series(times->wall.items, times->runs, true);
    if (diff->regressions.len || checks->waiting.verdict != VERDICT_PASS)
        return;
    double alpha = WALL_RISK * diff->options.alpha;
    enum verdict of_all = test(check, &check->total, alpha), of_rest = test(check, &rest, alpha);
    if (of_all != VERDICT_PASS && of_rest != VERDICT_PASS)
        check->verdict = of_all == of_rest ? of_all : VERDICT_INCONCLUSIVE;
    /* Wall time is too noisy for a pass to wait until it has ruled anything out. */
    bool is_firm = check->verdict == VERDICT_PASS
                       ? !hints_at_growth(check, &check->total) || !hints_at_growth(check, &rest)
                       : is_settled(check, &check->total);
    add_to_verdict(diff, check, CAUSE_WHOLE_RUN, is_firm);
}

void run_checks_judge_time(struct run_checks *checks, struct diff *diff,
                           const struct time_check_options *options)
{
    const struct cost_input *inputs = options->inputs;
    bool has_waits = shows(inputs, METRIC_WAITING);
    struct basis basis = { METRIC_WAITING,          QUANTITY_TIME,  run_checks_base_time(options),
                           diff->options.threshold, .paired = true, .inputs = inputs };
    if (basis.whole <= 0 || !(has_waits || options->covers_whole_runs))
        return;
    AUTO(run_times_free) struct run_times times = { 0 };
    read_times(&times, inputs, basis.whole);
    open_check(&checks->waiting, basis, has_waits);
    judge_waiting(checks, diff, &times, options->covers_whole_runs);
    findings_sort(&diff->regressions);
    if (options->covers_whole_runs) {
        basis.metric = METRIC_WALL;
        basis.whole = mean_usage(&inputs[SIDE_BASE], USAGE_WALL);
        open_check(&checks->wall, basis, false);
        judge_wall(checks, diff, &times);
    }
}

/* Per run. NAN if a profile lacks the metric. */
static double growth_in(struct profile *const profiles[SIDE_COUNT], const char *name)
{
    double sums[SIDE_COUNT] = { 0 };
    for_each_side(side) {
        const struct profile *profile = profiles[side];
        int metric = profile_find_metric(profile, name);
        if (metric < 0)
            return NAN;
        for (uint32_t id = 0; id < profile_sample_count(profile); id++)
            sums[side] += (double)profile_values(profile, id)[metric];
        sums[side] /= fmax(1, (double)profile->runs.len);
    }
    return sums[SIDE_NEW] - sums[SIDE_BASE];
}

bool run_checks_prefer_resident(struct profile *const profiles[SIDE_COUNT])
{
    return growth_in(profiles, METRIC_HEAP_PEAK) < growth_in(profiles, METRIC_PEAK) / 2;
}

void run_checks_judge_memory(struct run_checks *checks, struct diff *diff,
                             const struct cost_input *inputs, double threshold)
{
    struct run_check *check = &checks->memory;
    bool has_runs =
        inputs[SIDE_BASE].display->profile->runs.len && inputs[SIDE_NEW].display->profile->runs.len;
    const char *metric = shows(inputs, METRIC_HEAP_PEAK) ? METRIC_HEAP_PEAK : METRIC_PEAK;
    AUTO(vec_release) vec_double peaks = { 0 };
    size_t runs[SIDE_COUNT];
    for_each_side(side) {
        size_t before = peaks.len;
        if (has_runs)
            run_series_add_usage(&peaks, &inputs[side], USAGE_PEAK);
        else
            run_series_add_metric(&peaks, &inputs[side], metric);
        runs[side] = peaks.len - before;
    }
    check->total = estimate_series(peaks.items, runs, diff->options.paired);
    estimate_borrow_spread(&check->total, peaks.items, runs);
    estimate_assume_spread(&check->total);
    open_check(check,
               (struct basis){ has_runs ? METRIC_PEAK : metric, QUANTITY_BYTES,
                               check->total.cost[SIDE_BASE], threshold, diff->options.paired,
                               inputs },
               shows(inputs, metric));
    check->verdict = test(check, &check->total, MEMORY_RISK * diff->options.alpha);
    bool is_firm = is_settled(check, &check->total);
    add_to_verdict(diff, check, CAUSE_MEMORY, is_firm);
    /* A regression outside the gate must not end the runs that the gate still needs. */
    if (checks->gates_only_memory)
        diff->is_firm &= is_firm;
}

void run_checks_free(struct run_checks *checks)
{
    cost_table_free(&checks->waiting.table);
    cost_table_free(&checks->memory.table);
}
