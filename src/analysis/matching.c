/*
 * Pairs functions that only the base has with those that only the new profile has: by name where
 * just the file changed, by order in the file where there are only addresses, and then those of one
 * caller and like cost, given some further sign that they are one function. What stays unpaired is
 * charged to its caller, so a missed pair raises no alarm.
 */
#include "analysis/matching.h"

#include <math.h>

#include "analysis/function_identity.h"
#include "analysis/likeness.h"
#include "analysis/statistics.h"
#include "base/alloc.h"
#include "base/map.h"
#include "base/text.h"

#define MAX_COMPARED 1000    /* the costliest functions of a side; the work is its square */
#define RENAME_LIKENESS 0.6  /* the lesser cost of a renamed function, over the greater */
#define ADDRESS_LIKENESS 0.4 /* the same where the order of addresses vouches for the pair */
#define LEAST_ROLE_LIKENESS 0.5
#define RIVAL_MARGIN 0.1 /* by which another function may fit better than the one that is taken */
#define RENAME_SAMPLES 5 /* with fewer, a function is missing from a side by chance */
#define SAME_LAYOUT_SHARE 0.95

/* A function that only one side has. */
struct orphan {
    uint32_t id;
    const char *name;
    unsigned flags;
    double share, self_share; /* of its side's total */
    uint32_t caller;          /* on its costliest call path, as its depth is */
    size_t depth;
    uint32_t callee; /* the next function there, if both sides have it */
    double path_cost;
    uint32_t module; /* for an address: its file, or 0 if the other side has no such file */
    uint64_t address;
    double best_score; /* as a renamed form of any orphan of the other side */
    bool paired;
};

typedef VEC(struct orphan) vec_orphan;
typedef VEC(struct orphan *) vec_orphan_ref;

struct matcher {
    vec_orphan orphans[SIDE_COUNT];
    struct successor *successors;
    struct likeness signs;
};

static void pair(struct matcher *matcher, struct orphan *before, struct orphan *after,
                 enum evidence evidence)
{
    matcher->successors[before->id] = (struct successor){ after->id, evidence };
    before->paired = after->paired = true;
}

static int by_falling_share(const void *left, const void *right)
{
    const struct orphan *a = left, *b = right;
    return a->share != b->share ? COMPARE(b->share, a->share) : COMPARE(a->id, b->id);
}

static void find_orphans(const struct cost_table *table, enum side side, vec_orphan *orphans)
{
    AUTO_FREE uint32_t *places = alloc_zeroed(table->functions.len, sizeof(*places));
    for (uint32_t id = 0; id < table->functions.len; id++) {
        const struct function *function = &table->functions.items[id];
        if (function->total[side] == 0 || function->total[!side] > 0)
            continue;
        vec_push(orphans, (struct orphan){ id, function->names[side], function->flags,
                                           function->total[side] / table->total[side],
                                           function->self[side] / table->total[side] });
        places[id] = (uint32_t)orphans->len;
    }
    vec_for_each(path, &table->paths) {
        for (size_t i = 0; orphans->len && i < path->len; i++) {
            uint32_t place = places[path->functions[i]];
            struct orphan *orphan = place ? &orphans->items[place - 1] : NULL;
            if (orphan && path->cost[side] > orphan->path_cost) {
                orphan->path_cost = path->cost[side];
                orphan->caller = i ? path->functions[i - 1] : NO_FUNCTION;
                orphan->depth = i;
                bool has_callee = i + 1 < path->len && !places[path->functions[i + 1]];
                orphan->callee = has_callee ? path->functions[i + 1] : NO_FUNCTION;
            }
        }
    }
    vec_sort(orphans, by_falling_share);
}

/* Pairs the orphans that have equal keys, the costliest of each side. */
static void pair_by_key(struct matcher *matcher, const vec_orphan_ref lists[SIDE_COUNT],
                        size_t (*key_size)(const char *name))
{
    AUTO(interner_free) struct interner keys = { 0 };
    AUTO(vec_release) vec_orphan_ref holders = { 0 };
    vec_for_each(before, &lists[SIDE_BASE])
        if (interner_add(&keys, (*before)->name, key_size((*before)->name)) == holders.len)
            vec_push(&holders, *before);
    vec_for_each(after, &lists[SIDE_NEW]) {
        uint32_t key;
        if (interner_find(&keys, (*after)->name, key_size((*after)->name), &key) &&
            key < holders.len && !holders.items[key]->paired)
            pair(matcher, holders.items[key], *after, EVIDENCE_NAME);
    }
}

/* The "parse" of "parse (old.py)". */
static size_t size_without_file(const char *name)
{
    const char *file = strrchr(name, '(');
    bool has_file =
        file && file > name && file[-1] == ' ' && text_ends_with(file, ")") && strpbrk(file, ".<");
    return has_file ? (size_t)(file - 1 - name) : strlen(name);
}

static void pair_moved(struct matcher *matcher)
{
    vec_orphan_ref lists[SIDE_COUNT] = { 0 };
    for_each_side(side) {
        vec_for_each(orphan, &matcher->orphans[side])
            if (!(orphan->flags & (FUNCTION_ADRIFT | FUNCTION_TASK | FUNCTION_LIBRARY)))
                vec_push(&lists[side], orphan);
    }
    pair_by_key(matcher, lists, size_without_file);
    for_each_side(side)
        vec_free(&lists[side]);
}

static double likeness(const struct orphan *a, const struct orphan *b)
{
    return fmin(a->share, b->share) / fmax(a->share, b->share);
}

/* 1 if both spend the same part of their cost in their own code, down to 0. */
static double role_likeness(const struct orphan *a, const struct orphan *b)
{
    return 1 - fabs(a->self_share / a->share - b->self_share / b->share);
}

static bool have_same_callee(const struct orphan *a, const struct orphan *b)
{
    return a->callee != NO_FUNCTION && a->callee == b->callee;
}

static double alignment_score(const struct orphan *a, const struct orphan *b)
{
    /* A named callee says more than cost does, since the cost is what may have changed. */
    if (have_same_callee(a, b) && a->depth == b->depth)
        return sqrt(fmin(a->share, b->share)) * (1 + square(likeness(a, b))) / 2;
    if (likeness(a, b) < ADDRESS_LIKENESS)
        return 0;
    return sqrt(fmin(a->share, b->share)) * square(square(likeness(a, b))) *
           square(role_likeness(a, b)) * (a->depth == b->depth ? 1 : 0.25);
}

static int by_address(const void *left, const void *right)
{
    const struct orphan *const *a = left, *const *b = right;
    return COMPARE((*a)->address, (*b)->address);
}

/* A linker keeps functions in their order, so the best pairing that keeps it too is taken. */
static void align(struct matcher *matcher, vec_orphan_ref lists[SIDE_COUNT])
{
    for_each_side(side) {
        lists[side].len = lists[side].len < MAX_COMPARED ? lists[side].len : MAX_COMPARED;
        vec_sort(&lists[side], by_address);
    }
    struct orphan **before = lists[SIDE_BASE].items, **after = lists[SIDE_NEW].items;
    size_t rows = lists[SIDE_BASE].len + 1, width = lists[SIDE_NEW].len + 1;
    AUTO_FREE double *best = alloc_zeroed(rows * width, sizeof(*best));
    for (size_t i = 1; i < rows; i++) {
        for (size_t j = 1; j < width; j++) {
            double *cell = &best[i * width + j];
            double paired = *(cell - width - 1) + alignment_score(before[i - 1], after[j - 1]);
            *cell = fmax(paired, fmax(*(cell - width), *(cell - 1)));
        }
    }
    for (size_t i = rows - 1, j = width - 1; i && j;) {
        const double *cell = &best[i * width + j];
        if (*cell == *(cell - width))
            i--;
        else if (*cell == *(cell - 1))
            j--;
        else
            pair(matcher, before[--i], after[--j], EVIDENCE_ORDER);
    }
}

static bool have_same_layout(const vec_orphan_ref lists[SIDE_COUNT])
{
    AUTO(map_free) struct map shares = { 0 };
    double all = 0, common = 0;
    vec_for_each(before, &lists[SIDE_BASE]) {
        map_insert(&shares, (*before)->address, NULL)->pointer = *before;
        all += (*before)->share;
    }
    vec_for_each(after, &lists[SIDE_NEW]) {
        const struct orphan *before = map_pointer(&shares, (*after)->address);
        common += before && strcmp(before->name, (*after)->name) == 0 ? before->share : 0;
    }
    return common >= SAME_LAYOUT_SHARE * all;
}

/* Numbers the files that both sides have from 1, and returns the highest number. */
static uint32_t number_modules(struct matcher *matcher)
{
    struct interner seen[SIDE_COUNT] = { 0 };
    AUTO(interner_free) struct interner shared = { 0 };
    for (int pass = 0; pass < 2; pass++) {
        for_each_side(side) {
            vec_for_each(orphan, &matcher->orphans[side]) {
                size_t size;
                uint32_t id;
                if (!function_parse_address(orphan->name, &size, &orphan->address))
                    continue;
                if (pass == 0)
                    interner_add(&seen[side], orphan->name + 1, size);
                else if (interner_find(&seen[!side], orphan->name + 1, size, &id))
                    orphan->module = 1 + interner_add(&shared, orphan->name + 1, size);
            }
        }
    }
    for_each_side(side)
        interner_free(&seen[side]);
    return interner_count(&shared);
}

static void pair_addresses(struct matcher *matcher)
{
    uint32_t last_module = number_modules(matcher);
    AUTO_FREE vec_orphan_ref(*modules)[SIDE_COUNT] =
        alloc_zeroed((size_t)last_module + 1, sizeof(*modules));
    for_each_side(side) {
        vec_for_each(orphan, &matcher->orphans[side])
            if (orphan->flags & FUNCTION_ADRIFT)
                vec_push(&modules[orphan->module][side], orphan);
    }
    for (uint32_t module = 0; module <= last_module; module++) {
        if (have_same_layout(modules[module]))
            pair_by_key(matcher, modules[module], strlen);
        else
            align(matcher, modules[module]);
        for_each_side(side)
            vec_free(&modules[module][side]);
    }
}

static int by_depth(const void *left, const void *right)
{
    const struct orphan *a = left, *b = right;
    return a->depth != b->depth ? COMPARE(a->depth, b->depth) : by_falling_share(a, b);
}

static bool may_be_renamed(const struct matcher *matcher, const struct orphan *before,
                           const struct orphan *after)
{
    uint32_t caller =
        before->caller == NO_FUNCTION ? NO_FUNCTION : matcher->successors[before->caller].function;
    unsigned kind = FUNCTION_TASK | FUNCTION_INTERPRETED;
    return !before->paired && !after->paired && caller == after->caller &&
           (before->flags & kind) == (after->flags & kind) &&
           !((before->flags | after->flags) & FUNCTION_LIBRARY) &&
           (after->flags & FUNCTION_TASK || (likeness(before, after) >= RENAME_LIKENESS &&
                                             role_likeness(before, after) >= LEAST_ROLE_LIKENESS));
}

static double rename_score(const struct orphan *before, const struct orphan *after)
{
    return likeness(before, after) * role_likeness(before, after) + have_same_callee(before, after);
}

static void find_best_scores(struct matcher *matcher)
{
    vec_for_each(before, &matcher->orphans[SIDE_BASE]) {
        vec_for_each(after, &matcher->orphans[SIDE_NEW]) {
            double score = before->paired || after->paired ? 0 : rename_score(before, after);
            before->best_score = fmax(before->best_score, score);
            after->best_score = fmax(after->best_score, score);
        }
    }
}

/* A better fit under another caller means that more than a name changed. */
static bool has_rival(const struct orphan *before, const struct orphan *after)
{
    return !(after->flags & FUNCTION_TASK) &&
           rename_score(before, after) + RIVAL_MARGIN < fmax(before->best_score, after->best_score);
}

struct guess {
    struct orphan *before, *after;
    double score;
    enum evidence evidence;
};

static int best_first(const void *left, const void *right)
{
    const struct guess *a = left, *b = right;
    return a->score != b->score   ? COMPARE(b->score, a->score)
           : a->after != b->after ? COMPARE(a->after, b->after)
                                  : COMPARE(a->before, b->before);
}

/* Siblings of like cost are told apart by what they call, and the surest pairs are made first. */
static void pair_siblings(struct matcher *matcher, struct orphan *first, const struct orphan *end)
{
    AUTO(vec_release) VEC(struct guess) guesses = { 0 };
    for (struct orphan *after = first; after < end; after++) {
        vec_for_each(before, &matcher->orphans[SIDE_BASE]) {
            if (!may_be_renamed(matcher, before, after) || has_rival(before, after))
                continue;
            enum evidence evidence = after->flags & FUNCTION_TASK
                                         ? EVIDENCE_PROCESS
                                         : likeness_find(&matcher->signs, before->id, after->id);
            if (evidence)
                vec_push(&guesses, { before, after, rename_score(before, after), evidence });
        }
    }
    vec_sort(&guesses, best_first);
    vec_for_each(guess, &guesses)
        if (!guess->before->paired && !guess->after->paired)
            pair(matcher, guess->before, guess->after, guess->evidence);
}

/* Callers go first, since their callees are recognised by them. */
static void pair_renamed(struct matcher *matcher, const struct cost_table *table)
{
    for_each_side(side) {
        vec_orphan *orphans = &matcher->orphans[side];
        orphans->len = orphans->len < MAX_COMPARED ? orphans->len : MAX_COMPARED;
        double samples = table->total[side] * (double)table->runs[side] / table->sample_cost[side];
        while (orphans->len && orphans->items[orphans->len - 1].share * samples < RENAME_SAMPLES)
            orphans->len--;
        vec_sort(orphans, by_depth);
    }
    find_best_scores(matcher);
    const vec_orphan *news = &matcher->orphans[SIDE_NEW];
    for (size_t first = 0, end = 0; first < news->len; first = end) {
        while (end < news->len && news->items[end].depth == news->items[first].depth)
            end++;
        pair_siblings(matcher, news->items + first, news->items + end);
    }
}

struct successor *matching_find_successors(const struct cost_table *table,
                                           const struct cost_input inputs[SIDE_COUNT])
{
    struct matcher matcher = { .successors =
                                   alloc_zeroed(table->functions.len, sizeof(struct successor)) };
    for (uint32_t id = 0; id < table->functions.len; id++)
        matcher.successors[id].function = id;
    for_each_side(side)
        find_orphans(table, side, &matcher.orphans[side]);
    pair_moved(&matcher);
    pair_addresses(&matcher);
    likeness_init(&matcher.signs, table, inputs);
    pair_renamed(&matcher, table);
    likeness_free(&matcher.signs);
    for_each_side(side)
        vec_free(&matcher.orphans[side]);
    return matcher.successors;
}
