/* Compares the names of two functions, what they call, and where in their code the samples fell. */
#include "analysis/likeness.h"

#include <ctype.h>
#include <math.h>

#include "base/alloc.h"

/* The shares of two functions' costs that must lie in the same places. */
#define SAME_CALLEES 0.75
#define SAME_INSTRUCTIONS 0.6
#define SAME_LINES 0.9         /* different code has its hot lines in like places more often */
#define LEAST_IN_CALLEES 0.1   /* of its cost, for callees to say what a function does */
#define FUNCTION_ALIGNMENT 16  /* code that only moved did so by a multiple of this */
#define LEAST_SHARED_PLACES 3  /* in the code; any two tight loops may share fewer */
#define LEAST_SHARED_LETTERS 3 /* in the words of two names */

struct place {
    uint64_t key;
    double cost;
};

typedef VEC(struct place) vec_place;

/* Each key once, in rising order, with costs that are shares of `total`. */
struct spread {
    vec_place places;
    double total;
    uint64_t hottest;
};

struct word {
    const char *text;
    size_t size;
};

typedef VEC(struct word) vec_word;

struct fingerprint {
    struct spread callees, instructions, lines;
    const char *file;
    vec_word words;
};

static int by_key(const void *left, const void *right)
{
    const struct place *a = left, *b = right;
    return COMPARE(a->key, b->key);
}

static void spread_add(struct spread *spread, uint64_t key, double cost)
{
    vec_push(&spread->places, (struct place){ key, cost });
    spread->total += cost;
}

static void spread_finish(struct spread *spread)
{
    vec_place *places = &spread->places;
    vec_sort(places, by_key);
    size_t kept = 0;
    vec_for_each(place, places) {
        if (kept && places->items[kept - 1].key == place->key)
            places->items[kept - 1].cost += place->cost;
        else
            places->items[kept++] = *place;
    }
    places->len = kept;
    double most = 0;
    vec_for_each(place, places) {
        place->cost /= spread->total;
        spread->hottest = place->cost > most ? place->key : spread->hottest;
        most = fmax(most, place->cost);
    }
}

/* The share of the cost that lies in the same places, once `shift` is added to those of `a`. */
static double spread_overlap(const struct spread *a, const struct spread *b, uint64_t shift,
                             size_t least_places)
{
    double overlap = 0;
    size_t shared = 0, next = 0;
    vec_for_each(place, &a->places) {
        while (next < b->places.len && b->places.items[next].key < place->key + shift)
            next++;
        if (next < b->places.len && b->places.items[next].key == place->key + shift) {
            overlap += fmin(place->cost, b->places.items[next].cost);
            shared++;
        }
    }
    return shared >= least_places ? overlap : 0;
}

static bool is_only_on(const struct function *function, enum side side)
{
    return function->total[side] > 0 && function->total[!side] == 0;
}

/* Libraries and the kernel do not count, since unrelated code calls them alike. */
static void add_callees(struct likeness *likeness, enum side side)
{
    const struct function *functions = likeness->table->functions.items;
    vec_for_each(path, &likeness->table->paths) {
        uint32_t callee = NO_FUNCTION;
        for (size_t depth = path->len; path->cost[side] > 0 && depth-- > 0;) {
            uint32_t id = path->functions[depth];
            if (is_only_on(&functions[id], side) && callee != NO_FUNCTION && callee != id)
                spread_add(&likeness->fingerprints[id].callees, callee, path->cost[side]);
            callee = function_is_familiar(&functions[id]) ? id : callee;
        }
    }
}

static void add_code(struct likeness *likeness, enum side side, struct display *display)
{
    const struct cost_table *table = likeness->table;
    for (uint32_t sample = 0; sample < profile_sample_count(display->profile); sample++) {
        double cost = (double)display_value(display, sample);
        struct path path = display_path(display, sample);
        for (size_t depth = path.head_len; cost > 0 && depth < path.len; depth++) {
            uint32_t id = table->function_of_name[side].items[path.names[depth]];
            if (!is_only_on(&table->functions.items[id], side))
                continue;
            struct fingerprint *print = &likeness->fingerprints[id];
            const struct frame *frame = display_path_frame(display, depth);
            if (frame->file_offset && !kind_is_runtime(frame->kind)) {
                spread_add(&print->instructions, frame->file_offset, cost);
            } else if (frame->line && frame->start_line) {
                print->file = profile_string(display->profile, frame->file);
                spread_add(&print->lines, (uint64_t)frame->start_line << 32 | frame->line, cost);
            }
        }
    }
}

static bool is_in_word(char c)
{
    return isalnum((unsigned char)c) || c & 0x80;
}

/* Those of the function's own name: "read" and "Row" in "db::Table<int>::readRow(int) (a.cc)". */
static void split_words(const char *name, vec_word *words)
{
    int nesting = 0;
    for (const char *next = name; *next; next++) {
        nesting += !!strchr("(<[", *next) - !!strchr(")>]", *next);
        if (nesting > 0)
            continue;
        if (strchr(":./", *next))
            words->len = 0;
        if (!is_in_word(*next))
            continue;
        bool continues = words->len && is_in_word(next[-1]) &&
                         !(isupper((unsigned char)*next) && islower((unsigned char)next[-1])) &&
                         !isdigit((unsigned char)*next) == !isdigit((unsigned char)next[-1]);
        if (continues)
            words->items[words->len - 1].size++;
        else
            vec_push(words, (struct word){ next, 1 });
    }
}

void likeness_init(struct likeness *likeness, const struct cost_table *table,
                   const struct cost_input inputs[SIDE_COUNT])
{
    likeness->table = table;
    likeness->fingerprints = alloc_zeroed(table->functions.len, sizeof(struct fingerprint));
    for_each_side(side) {
        add_callees(likeness, side);
        add_code(likeness, side, inputs[side].display);
    }
    for (size_t id = 0; id < table->functions.len; id++) {
        const struct function *function = &table->functions.items[id];
        struct fingerprint *print = &likeness->fingerprints[id];
        spread_finish(&print->callees);
        spread_finish(&print->instructions);
        spread_finish(&print->lines);
        if (!(function->flags & FUNCTION_UNNAMED))
            split_words(function_name(function), &print->words);
    }
}

void likeness_free(struct likeness *likeness)
{
    for (size_t id = 0; id < likeness->table->functions.len; id++) {
        struct fingerprint *print = &likeness->fingerprints[id];
        vec_free(&print->callees.places);
        vec_free(&print->instructions.places);
        vec_free(&print->lines.places);
        vec_free(&print->words);
    }
    free(likeness->fingerprints);
}

/* True if `whole` has all the words of `part`, in their order. */
static bool holds_words(const vec_word *whole, const vec_word *part)
{
    size_t found = 0, letters = 0;
    vec_for_each(word, whole) {
        if (found < part->len && word->size == part->items[found].size &&
            strncasecmp(word->text, part->items[found].text, word->size) == 0) {
            letters += word->size;
            found++;
        }
    }
    return found == part->len && letters >= LEAST_SHARED_LETTERS;
}

static bool have_same_code(const struct fingerprint *a, const struct fingerprint *b)
{
    const struct spread *before = &a->instructions, *after = &b->instructions;
    uint64_t shift = after->hottest - before->hottest;
    return spread_overlap(before, after, 0, LEAST_SHARED_PLACES) >= SAME_INSTRUCTIONS ||
           (shift % FUNCTION_ALIGNMENT == 0 &&
            spread_overlap(before, after, shift, LEAST_SHARED_PLACES) >= SAME_INSTRUCTIONS) ||
           (a->file && b->file && strcmp(a->file, b->file) == 0 &&
            spread_overlap(&a->lines, &b->lines, 0, LEAST_SHARED_PLACES) >= SAME_LINES);
}

enum evidence likeness_find(const struct likeness *likeness, uint32_t before, uint32_t after)
{
    const struct function *functions = likeness->table->functions.items;
    const struct fingerprint *a = &likeness->fingerprints[before];
    const struct fingerprint *b = &likeness->fingerprints[after];
    if (holds_words(&a->words, &b->words) || holds_words(&b->words, &a->words))
        return EVIDENCE_NAME;
    if (have_same_code(a, b))
        return EVIDENCE_CODE;
    if (a->callees.total >= LEAST_IN_CALLEES * functions[before].total[SIDE_BASE] &&
        b->callees.total >= LEAST_IN_CALLEES * functions[after].total[SIDE_NEW] &&
        spread_overlap(&a->callees, &b->callees, 0, 1) >= SAME_CALLEES)
        return EVIDENCE_CALLEES;
    return EVIDENCE_NONE;
}
