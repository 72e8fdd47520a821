/*
 * Draws trials from recorded runs, and has the gate's own code decide each.
 * Usage: gate_replay CULPRIT TRIALS FILE...
 * The runs come in rounds of four: a build, a slower one, a second build of the first, a faster
 * one. The first line of output has the rounds, the seconds of a run, and the culprit's growth as a
 * share of that. Each other has the change, the method, and how many trials passed, raised an alarm
 * with the culprit first, raised another alarm and stayed open; then the mean number of runs a
 * side.
 */
#include "analysis/schedule.h"
#include "base/clock.h"
#include "formats/read.h"
#include "profile/merge.h"

enum variant {
    FIRST_BUILD,
    SLOWER,
    SECOND_BUILD,
    FASTER,
    ROUND_SIZE,
};

enum outcome {
    PASSED,
    CAUGHT,
    ALARMED,
    OPEN,
    OUTCOME_COUNT,
};

enum {
    STORED_RUNS = 5,
};

struct pool {
    struct display *display;
    const char *culprit;
    uint32_t rounds;
    unsigned short seed[3];
};

struct draw {
    struct cost_input inputs[SIDE_COUNT];
    bool base_leads; /* in the last pair */
};

static uint32_t below(struct pool *pool, uint32_t limit)
{
    return (uint32_t)(erand48(pool->seed) * limit);
}

static void draw_free(struct draw *draw)
{
    for_each_side(side)
        vec_free(&draw->inputs[side].runs);
}

static void add_run(const struct pool *pool, struct draw *draw, enum side side, uint32_t round,
                    uint32_t place)
{
    draw->inputs[side].display = pool->display;
    vec_push(&draw->inputs[side].runs,
             (round * ROUND_SIZE + place) % (pool->rounds * ROUND_SIZE) + 1);
}

/* A changed build lies between two unchanged ones, and is paired with each in turn. */
static void add_pair(struct pool *pool, struct draw *draw, enum variant change, uint32_t round,
                     bool base_leads)
{
    if (change == SECOND_BUILD) {
        bool swapped = below(pool, 2);
        add_run(pool, draw, SIDE_BASE, round, swapped ? SECOND_BUILD : FIRST_BUILD);
        add_run(pool, draw, SIDE_NEW, round, swapped ? FIRST_BUILD : SECOND_BUILD);
        return;
    }
    add_run(pool, draw, SIDE_BASE, round, base_leads ? change - 1 : change + 1);
    add_run(pool, draw, SIDE_NEW, round, change);
}

/* Consecutive rounds from `start`, in blocks of ABBA or BAAB, until there are `goal` pairs. */
static void add_pairs(struct pool *pool, struct draw *draw, enum variant change, uint32_t start,
                      size_t goal)
{
    for (size_t pair = draw->inputs[SIDE_BASE].runs.len; pair < goal; pair++) {
        draw->base_leads = pair % 2 ? !draw->base_leads : below(pool, 2);
        add_pair(pool, draw, change, start + (uint32_t)pair, draw->base_leads);
    }
}

static bool is_culprit(const struct pool *pool, const struct function *function)
{
    const char *name = function_name(function);
    size_t size = strcspn(name, " ");
    return size == strlen(pool->culprit) && memcmp(name, pool->culprit, size) == 0;
}

static enum outcome outcome_of(const struct pool *pool, const struct diff *diff)
{
    if (diff->verdict != VERDICT_REGRESSION)
        return diff->verdict == VERDICT_PASS ? PASSED : OPEN;
    uint32_t first = diff->regressions.items[0].function;
    return is_culprit(pool, &diff->table.functions.items[first]) ? CAUGHT : ALARMED;
}

static enum outcome try_compare(struct pool *pool, enum variant change, size_t *runs)
{
    struct schedule schedule = { pool->rounds < SCHEDULE_DEFAULT_LIMIT ? pool->rounds
                                                                       : SCHEDULE_DEFAULT_LIMIT };
    AUTO(draw_free) struct draw draw = { 0 };
    uint32_t start = below(pool, pool->rounds);
    for (*runs = 0;;) {
        *runs = schedule_next_look(&schedule, *runs);
        add_pairs(pool, &draw, change, start, *runs);
        bool is_last = *runs == schedule.limit;
        struct diff_options options = { DIFF_DEFAULT_THRESHOLD, schedule_alpha(&schedule, is_last),
                                        .paired = true };
        AUTO(diff_freep) struct diff *diff = diff_new(draw.inputs, &options);
        if (is_last || schedule_stops(diff))
            return outcome_of(pool, diff);
    }
}

/* Two stretches of rounds that do not overlap, as if from two sittings. */
static void draw_sittings(struct pool *pool, struct draw *draw, enum variant change)
{
    uint32_t start = below(pool, pool->rounds);
    uint32_t later = start + STORED_RUNS + below(pool, pool->rounds - 2 * STORED_RUNS + 1);
    enum variant base = below(pool, 2) ? FIRST_BUILD : SECOND_BUILD;
    for (uint32_t i = 0; i < STORED_RUNS; i++) {
        add_run(pool, draw, SIDE_BASE, start + i, base);
        add_run(pool, draw, SIDE_NEW, later + i, change == base ? FIRST_BUILD : change);
    }
}

static enum outcome try_diff(struct pool *pool, enum variant change, size_t *runs)
{
    AUTO(draw_free) struct draw draw = { 0 };
    draw_sittings(pool, &draw, change);
    struct diff_options options = { DIFF_DEFAULT_THRESHOLD, DIFF_FALSE_ALARM_RATE };
    AUTO(diff_freep) struct diff *diff = diff_new(draw.inputs, &options);
    *runs = STORED_RUNS;
    return outcome_of(pool, diff);
}

/* The peer: the mean wall time of as many interleaved runs as compare just took. */
static enum outcome try_wall_time(struct pool *pool, enum variant change, size_t *runs)
{
    AUTO(draw_free) struct draw draw = { 0 };
    add_pairs(pool, &draw, change, below(pool, pool->rounds), *runs);
    double sums[SIDE_COUNT] = { 0 };
    for_each_side(side) {
        vec_for_each(run, &draw.inputs[side].runs)
            sums[side] += (double)pool->display->profile->runs.items[*run - 1].wall_ns;
    }
    return sums[SIDE_NEW] > (1 + DIFF_DEFAULT_THRESHOLD) * sums[SIDE_BASE] ? CAUGHT : PASSED;
}

static enum outcome try_five_wall_times(struct pool *pool, enum variant change, size_t *runs)
{
    *runs = STORED_RUNS;
    return try_wall_time(pool, change, runs);
}

/* The slowdown was sized by a short probe, so this says what it came to. */
static void describe_pool(struct pool *pool)
{
    AUTO(draw_free) struct draw draw = { 0 };
    add_pairs(pool, &draw, SLOWER, 0, pool->rounds);
    AUTO(cost_table_free) struct cost_table table = { 0 };
    diff_build_table(&table, draw.inputs);
    double shares[SIDE_COUNT] = { 0 };
    vec_for_each(function, &table.functions) {
        for_each_side(side)
            if (is_culprit(pool, function))
                shares[side] += function->total[side] / table.total[side];
    }
    /* The rest did not change, so shares give the growth whatever the machine's speed. */
    double growth = (1 - shares[SIDE_BASE]) / (1 - shares[SIDE_NEW]) - 1;
    printf("%u %.3f %.4f\n", pool->rounds, table.total[SIDE_BASE] / NS_PER_SECOND, growth);
}

static void run_trials(struct pool *pool, unsigned long trials)
{
    static const char *const changes[] = {
        [SLOWER] = "slower", [SECOND_BUILD] = "same", [FASTER] = "faster"
    };
    static const struct {
        const char *name;
        enum outcome (*try)(struct pool *, enum variant, size_t *);
    } methods[] = {
        { "compare", try_compare },
        { "wall", try_wall_time },
        { "wall5", try_five_wall_times },
        { "diff", try_diff },
    };
    for (enum variant change = SLOWER; change <= FASTER; change++) {
        size_t counts[ARRAY_LEN(methods)][OUTCOME_COUNT] = { 0 };
        size_t all_runs[ARRAY_LEN(methods)] = { 0 }, runs = 0;
        for (unsigned long trial = 0; trial < trials; trial++) {
            for (size_t i = 0; i < ARRAY_LEN(methods); i++) {
                counts[i][methods[i].try(pool, change, &runs)]++;
                all_runs[i] += runs;
            }
        }
        for (size_t i = 0; i < ARRAY_LEN(methods); i++)
            printf("%s %s %zu %zu %zu %zu %.1f\n", changes[change], methods[i].name,
                   counts[i][PASSED], counts[i][CAUGHT], counts[i][ALARMED], counts[i][OPEN],
                   (double)all_runs[i] / (double)trials);
    }
}

static int replay(char **argv, struct error *err)
{
    if (!argv[0] || !argv[1] || !argv[2])
        return error_set(err, "usage: gate_replay CULPRIT TRIALS FILE...");
    AUTO(profile_freep) struct profile *sum = profile_new();
    for (char **path = argv + 2; *path; path++) {
        AUTO(profile_freep) struct profile *more = profile_read_path(*path, err);
        if (!more || profile_merge(sum, more, err) < 0)
            return -1;
    }
    if (sum->runs.len % ROUND_SIZE || sum->runs.len / ROUND_SIZE < 2 * (size_t)STORED_RUNS)
        return error_set(err, "%zu runs are not ten or more whole rounds; record more",
                         sum->runs.len);
    struct shaping shaping = { 0 };
    AUTO(profile_freep) struct profile *shaped = profile_shape(sum, &shaping, err);
    if (!shaped)
        return -1;
    AUTO(display_freep) struct display *display = display_new(shaped, &shaping);
    struct pool pool = { display, argv[0], (uint32_t)sum->runs.len / ROUND_SIZE, { 1, 2, 3 } };
    describe_pool(&pool);
    run_trials(&pool, strtoul(argv[1], NULL, 10));
    return 0;
}

int main(int argc, char **argv)
{
    struct error err;
    if (replay(argv + 1, &err) == 0)
        return 0;
    fprintf(stderr, "gate_replay: %s\n", err.message);
    return 1;
}
