/* Reads folded text: lines of "root;...;leaf COUNT". */
#include <math.h>
#include <strings.h>

#include "base/clock.h"
#include "base/interner_batch.h"
#include "base/number.h"
#include "formats/readers.h"
#include "profile/copier.h"
#include "profile/display.h"

enum {
    MAX_COUNT_SIZE = 64,
    MAX_QUOTED_SIZE = 40,
};

struct folded {
    struct profile_builder *builder;
    struct interner spellings;
    vec_u32 frame_of_spelling[2]; /* the id + 1: within a line, and at its head */
    VEC(struct cursor) names;     /* of the line that is being read */
    vec_u32 stack;
    int64_t total;

    bool is_from_austin;
    const char *austin_metric;
    /* While every line ends in two numbers: the lines without them. */
    struct interner stems;
    bool has_single_counts;
};

static void folded_free(struct folded *folded)
{
    interner_free(&folded->spellings);
    vec_free(&folded->frame_of_spelling[0]);
    vec_free(&folded->frame_of_spelling[1]);
    vec_free(&folded->names);
    vec_free(&folded->stack);
    interner_free(&folded->stems);
}

static bool is_blank(char c)
{
    return c == ' ' || c == '\t' || c == '\r' || c == '\f';
}

/* A long double holds every 64-bit count exactly. Exponents are how awk prints large sums. */
static bool parse_count(const char *text, size_t size, long double *count)
{
    char copy[MAX_COUNT_SIZE + 1], *end;
    if (size > MAX_COUNT_SIZE)
        return false;
    memcpy(copy, text, size);
    copy[size] = '\0';
    struct error ignored;
    uint64_t whole;
    if (number_parse_whole(copy, 0, UINT64_MAX, &whole, &ignored) == 0) {
        *count = whole;
        return true;
    }
    *count = strtold(copy, &end);
    return strspn(copy, "0123456789.eE+-") == size && end == copy + size;
}

/* Adds decimal places to all values while the count needs them and the total has room. */
static int scale_count(struct folded *folded, long double count, int64_t *value)
{
    struct profile *profile = folded->builder->profile;
    uint32_t *decimals = &profile->metrics.items[0].decimals;
    for (uint32_t i = 0; i < *decimals; i++)
        count *= 10;
    /* Places that only some fraction needed give way to a large count. */
    for (; *decimals && count + folded->total > (long double)INT64_MAX; --*decimals) {
        vec_for_each(each, &profile->values)
            *each = value_round(*each / 10.0L);
        folded->total /= 10;
        count /= 10;
    }
    if (count + folded->total > (long double)INT64_MAX)
        return error_set(folded->builder->err,
                         "the counts add up to more than the limit of 2^63; scale them down");
    for (; *decimals < PROFILE_MAX_DECIMALS && fabsl(count - roundl(count)) > count * 1e-15L &&
           (count + folded->total) * 10 < (long double)INT64_MAX;
         ++*decimals) {
        vec_for_each(each, &profile->values)
            *each = value_round(*each * 10.0L);
        folded->total *= 10;
        count *= 10;
    }
    *value = value_round(count);
    folded->total = value_add(folded->total, *value);
    return 0;
}

static uint32_t frame_spelled(struct folded *folded, uint32_t spelling, bool is_head)
{
    struct profile *profile = folded->builder->profile;
    uint32_t *slot = copier_slot(&folded->frame_of_spelling[is_head], spelling);
    if (!*slot) {
        struct frame frame =
            frame_from_spelling(profile, interner_bytes(&folded->spellings, spelling),
                                interner_size(&folded->spellings, spelling));
        uint32_t id = profile_add_frame(profile, &frame);
        *slot = 1 + (is_head ? builder_head_frame(folded->builder, id) : id);
    }
    return *slot - 1;
}

static int add_stack(struct folded *folded, const char *text, const char *end, uint32_t *stack)
{
    folded->names.len = 0;
    while (text < end && folded->names.len <= READ_MAX_DEPTH) {
        const char *separator = memchr(text, ';', (size_t)(end - text));
        vec_push(&folded->names, cursor_over(text, (size_t)((separator ? separator : end) - text)));
        text = separator ? separator + 1 : end;
    }
    vec_resize(&folded->stack, folded->names.len);
    interner_add_batch(&folded->spellings, folded->names.items, folded->names.len,
                       folded->stack.items);
    vec_for_each(id, &folded->stack)
        *id = frame_spelled(folded, *id, id == folded->stack.items);
    return builder_add_stack(folded->builder, &folded->stack, stack);
}

static int refuse_count(struct folded *folded, const char *count, const char *end)
{
    if (end - count > MAX_QUOTED_SIZE)
        count = end - MAX_QUOTED_SIZE;
    return error_set(folded->builder->err,
                     "it ends in '%.*s', which is not a count of 0 or more after a space; folded "
                     "text has lines like 'main;parse 12'",
                     (int)(end - count), count);
}

/* austin's header says what its counts are. */
static void read_comment(struct folded *folded, struct cursor comment)
{
    folded->is_from_austin |= cursor_starts_with(comment, "# austin:");
    if (cursor_starts_with(comment, "# mode: wall"))
        folded->austin_metric = "wall";
    else if (cursor_starts_with(comment, "# mode: cpu"))
        folded->austin_metric = "cpu";
    else if (cursor_starts_with(comment, "# mode: memory"))
        folded->austin_metric = "memory";
}

static void apply_austin_metric(struct profile *profile, const char *name)
{
    bool is_time = strcmp(name, "memory") != 0;
    long double factor = (is_time ? NS_PER_US : 1) / powl(10, profile->metrics.items[0].decimals);
    vec_for_each(value, &profile->values)
        *value = value_round(*value * factor);
    profile->metrics.len = 0;
    profile_add_metric(profile, name, is_time ? "nanoseconds" : "bytes");
}

static bool ends_in_word(const char *first, const char *end, const char *word)
{
    size_t size = strlen(word);
    return (size_t)(end - first) >= size && strncasecmp(end - size, word, size) == 0 &&
           (end - size == first || strchr("; ", end[-1 - (ptrdiff_t)size]));
}

/*
 * A comparison has two counts on every line, and each stack once. Where a number tells stacks
 * apart, or follows the word "thread", it is part of a name. `end` is before the last count.
 */
static void look_for_second_count(struct folded *folded, const char *first, const char *end)
{
    const char *number = end;
    while (number > first && !is_blank(number[-1]))
        number--;
    const char *stem_end = number;
    while (stem_end > first && is_blank(stem_end[-1]))
        stem_end--;
    long double count;
    uint32_t known = interner_count(&folded->stems);
    folded->has_single_counts =
        stem_end == first || !parse_count(number, (size_t)(end - number), &count) ||
        ends_in_word(first, stem_end, "thread") ||
        interner_add(&folded->stems, first, (size_t)(stem_end - first)) < known;
}

/* Returns 1 for a stack, and 0 for a line without one. */
static int read_line(struct folded *folded, const char *line, const char *end)
{
    /* Files that were joined keep their byte order marks. */
    if (end - line >= 3 && memcmp(line, "\xef\xbb\xbf", 3) == 0)
        line += 3;
    const char *first = line;
    while (first < end && is_blank(*first))
        first++;
    while (end > first && is_blank(end[-1]))
        end--;
    if (first == end || *first == '#') {
        read_comment(folded, cursor_over(first, (size_t)(end - first)));
        return 0;
    }

    const char *count_text = end;
    while (count_text > first && !is_blank(count_text[-1]))
        count_text--;
    long double count;
    if (count_text == line || !parse_count(count_text, (size_t)(end - count_text), &count) ||
        count < 0)
        return refuse_count(folded, count_text, end);
    for (end = count_text; end > first && is_blank(end[-1]);)
        end--;
    if (!folded->has_single_counts)
        look_for_second_count(folded, first, end);

    struct sample sample = { .time_ns = SAMPLE_NO_TIME };
    int64_t value;
    if (scale_count(folded, count, &value) < 0 ||
        add_stack(folded, first, end, &sample.stack) < 0 ||
        (value && builder_add_sample(folded->builder, sample, &value) < 0))
        return -1;
    return 1;
}

int folded_read(struct profile_builder *builder, const char *text, size_t size)
{
    AUTO(folded_free) struct folded folded = { .builder = builder };
    profile_add_metric(builder->profile, "samples", "count");
    const char *end = text + size;
    char newline = memchr(text, '\n', size) ? '\n' : '\r';
    bool has_stack = false;
    for (size_t number = 1; text < end; number++) {
        const char *line_end = memchr(text, newline, (size_t)(end - text));
        int result = read_line(&folded, text, line_end ? line_end : end);
        if (result < 0)
            return error_prefix(builder->err, "line %zu", number);
        has_stack |= result > 0;
        text = line_end ? line_end + 1 : end;
    }
    if (!has_stack)
        return error_set(builder->err, "the file is empty but for blank lines and comments; check "
                                       "the step that wrote it");
    if (!folded.has_single_counts && interner_count(&folded.stems) > 1)
        return error_set(builder->err,
                         "every line has two counts, so this is a comparison; give the two "
                         "profiles to 'hotwalk diff', or put ';' after a number that ends a name");
    if (folded.is_from_austin && folded.austin_metric)
        apply_austin_metric(builder->profile, folded.austin_metric);
    return 0;
}
