/*
 * A profile of waits or of peaks holds few of a program's functions, so one that a side lacks is
 * neither new nor gone. Each call path is charged to its innermost function that a reviewer knows.
 */
#include "analysis/growth_site.h"

#include <math.h>

#include "base/alloc.h"

#define MAX_SITES 3
#define LEAST_SHARE 0.25 /* of the growth, for a site other than the first */

struct line {
    const struct frame *frame;
    double cost;
    uint32_t sample; /* the costliest */
    int64_t sample_value;
};

typedef VEC(struct line) vec_line;

/* The depth of the innermost familiar function, or else that of the process. */
static size_t find_site(const struct cost_table *table, const uint32_t *functions, size_t len)
{
    for (size_t depth = len; depth-- > 1;)
        if (function_is_familiar(&table->functions.items[functions[depth]]))
            return depth;
    return 0;
}

static uint32_t site_of(const struct cost_table *table, const struct call_path *path)
{
    return path->functions[find_site(table, path->functions, path->len)];
}

static int costliest_first(const void *left, const void *right)
{
    const struct line *a = left, *b = right;
    return COMPARE(b->cost, a->cost);
}

static void list_lines(const struct basis *basis, enum side side, uint32_t site, vec_line *lines)
{
    const struct cost_table *table = basis->table;
    struct display *display = basis->inputs[side].display;
    AUTO(vec_release) vec_u32 functions = { 0 };
    for (uint32_t sample = 0; sample < profile_sample_count(display->profile); sample++) {
        int64_t value = display_value(display, sample);
        if (value <= 0)
            continue;
        struct path path = display_path(display, sample);
        functions.len = 0;
        for (size_t i = 0; i < path.len; i++)
            vec_push(&functions, table->function_of_name[side].items[path.names[i]]);
        size_t depth = find_site(table, functions.items, functions.len), at = 0;
        if (table->function_of_name[side].items[path.names[depth]] != site)
            continue;
        const struct frame *frame = display_path_frame(display, depth);
        while (at < lines->len && lines->items[at].frame->line != frame->line)
            at++;
        if (at == lines->len)
            vec_push(lines, (struct line){ frame });
        struct line *line = &lines->items[at];
        line->cost += (double)value / (double)table->runs[side];
        line->sample = value > line->sample_value ? sample : line->sample;
        line->sample_value = value > line->sample_value ? value : line->sample_value;
    }
    vec_sort(lines, costliest_first);
}

/* Edits shift line numbers, so each line of the base is set against the new one of like cost. */
static void name_line(const struct basis *basis, struct finding *finding)
{
    AUTO(vec_release) vec_line before = { 0 }, after = { 0 };
    list_lines(basis, SIDE_BASE, finding->function, &before);
    list_lines(basis, SIDE_NEW, finding->function, &after);
    if (!after.len)
        return;
    vec_for_each(old, &before) {
        struct line *nearest = after.items;
        vec_for_each(line, &after)
            if (fabs(line->cost - old->cost) < fabs(nearest->cost - old->cost))
                nearest = line;
        nearest->cost -= old->cost;
    }
    vec_sort(&after, costliest_first);
    const struct profile *profile = basis->inputs[SIDE_NEW].display->profile;
    const struct line *line = after.items;
    finding->wait = wait_kind_of(profile, profile_sample(profile, line->sample));
    if (line->frame->line && line->frame->file) {
        finding->file = profile_string(profile, line->frame->file);
        finding->line = line->frame->line;
    }
}

/* What the site calls, such as `fsync`. Below a bare process, the last call into a library. */
static uint32_t find_callee(const struct cost_table *table, const struct call_path *path,
                            size_t depth)
{
    uint32_t callee = NO_FUNCTION;
    for (size_t i = depth + 1; i < path->len && !(depth && callee != NO_FUNCTION); i++) {
        const struct function *function = &table->functions.items[path->functions[i]];
        if (function->flags & FUNCTION_KERNEL)
            break;
        if (!(function->flags & (FUNCTION_TASK | FUNCTION_UNNAMED | FUNCTION_PLUMBING)))
            callee = path->functions[i];
    }
    return callee;
}

static double growth_of(const struct call_path *path)
{
    return path->cost[SIDE_NEW] - path->cost[SIDE_BASE];
}

static void describe(const struct basis *basis, struct finding *finding)
{
    const struct cost_table *table = basis->table;
    AUTO_FREE double *series = alloc_zeroed(cost_table_run_count(table), sizeof(*series));
    const struct call_path *worst = NULL;
    vec_for_each(path, &table->paths) {
        if (site_of(table, path) != finding->function)
            continue;
        call_path_add_to(path, series);
        worst = !worst || growth_of(path) > growth_of(worst) ? path : worst;
    }
    if (!worst)
        return;
    size_t depth = find_site(table, worst->functions, worst->len);
    vec_append(&finding->callers, worst->functions, depth);
    finding->callee = find_callee(table, worst, depth);
    finding->estimate = estimate_trimmed_series(series, table->runs, basis->paired);
    name_line(basis, finding);
    /* Between interpreted code and its lock lie only the interpreter's own functions. */
    const struct function *functions = table->functions.items;
    if (finding->wait == WAIT_LOCK && finding->callee != NO_FUNCTION &&
        functions[finding->function].flags & ~functions[finding->callee].flags &
            FUNCTION_INTERPRETED)
        finding->callee = NO_FUNCTION;
}

/* A few odd runs can give any site its share, as when they charge a stall to an idle thread. */
static bool is_in_doubt(const struct estimate *site, const struct estimate *total)
{
    return site->testable && site->growth - estimate_margin(site) < LEAST_SHARE / 2 * total->growth;
}

void growth_site_find(const struct basis *basis, const struct estimate *total, enum cause cause,
                      vec_finding *findings)
{
    struct finding whole = { NO_FUNCTION, cause, NO_FUNCTION, .estimate = *total, .basis = basis };
    size_t count = basis->table ? basis->table->functions.len : 0, found = 0;
    AUTO_FREE double *growths = alloc_zeroed(count + 1, sizeof(*growths));
    for (size_t i = 0; count && i < basis->table->paths.len; i++) {
        const struct call_path *path = &basis->table->paths.items[i];
        growths[site_of(basis->table, path)] += growth_of(path);
    }
    for (; count && found < MAX_SITES; found++) {
        struct finding finding = whole;
        finding.function = 0;
        for (uint32_t id = 0; id < count; id++)
            finding.function = growths[id] > growths[finding.function] ? id : finding.function;
        if (growths[finding.function] <= (found ? LEAST_SHARE * total->growth : 0))
            break;
        growths[finding.function] = 0;
        describe(basis, &finding);
        if (found && is_in_doubt(&finding.estimate, total)) {
            vec_free(&finding.callers);
            continue;
        }
        /* Cost that only came here from elsewhere is no part of the regression. */
        if (finding.estimate.growth > total->growth + estimate_margin(total))
            finding.estimate = *total;
        vec_push(findings, finding);
    }
    if (!found)
        vec_push(findings, whole);
}
