/* Writes two lines of header, and then folded stacks without whitespace, by falling count. */
#include "serve/nylas.h"

#include <inttypes.h>

#include "base/text.h"
#include "base/units.h"
#include "profile/bounded_sum.h"
#include "profile/display.h"
#include "profile/template.h"

struct line {
    uint32_t path;
    int64_t count;
};

struct listing {
    struct interner words, paths; /* a path is an array of word ids */
    VEC(struct line) lines;
};

static void listing_free(struct listing *listing)
{
    interner_free(&listing->words);
    interner_free(&listing->paths);
    vec_free(&listing->lines);
}

/* As in "decode(json.decoder)". A built-in module has its name where others have a path. */
static void add_runtime_frame(struct buffer *out, const struct profile *profile,
                              const struct frame *frame)
{
    const char *built_in = language_of(frame->kind)->built_in_prefix;
    const char *file = profile_string(profile, frame->file);
    if (!built_in || !text_starts_with(file, built_in)) {
        template_fill(out, "{function}({module})", profile, frame, NULL);
        return;
    }
    const char *module = file + strlen(built_in);
    buffer_printf(out, "%s(%.*s)", profile_string(profile, frame->function),
                  (int)strcspn(module, ">"), module);
}

/* What Nylas's collector splits at, of the characters that clean text can hold. */
static bool is_space(uint32_t c)
{
    return c == ' ' || c == 0xa0 || c == 0x1680 || (c >= 0x2000 && c <= 0x200a) || c == 0x202f ||
           c == 0x205f || c == 0x3000;
}

static uint32_t add_word(struct listing *listing, const struct profile *profile,
                         const struct name *name)
{
    AUTO(buffer_free) struct buffer text = { 0 };
    if (name->role == NAME_FRAME && kind_is_runtime(name->frame->kind))
        add_runtime_frame(&text, profile, name->frame);
    else
        buffer_add(&text, name->text, name->size);
    AUTO(buffer_free) struct buffer word = { 0 };
    for (size_t at = 0, size; at < text.len; at += size) {
        uint32_t c;
        if (!(size = text_decode(text.items + at, text.len - at, &c)))
            break;
        text_encode(&word, is_space(c) ? '_' : c == ';' ? ':' : c);
    }
    return interner_add_text(&listing->words, buffer_text(&word));
}

static void add_samples(struct listing *listing, struct display *display)
{
    AUTO(vec_release) vec_u32 word_of_name = { 0 };
    vec_for_each(name, &display->names)
        vec_push(&word_of_name, add_word(listing, display->profile, name));

    AUTO(vec_release) vec_u32 words = { 0 };
    for (uint32_t sample = 0; sample < profile_sample_count(display->profile); sample++) {
        struct path path = display_path(display, sample);
        words.len = 0;
        for (size_t i = 0; i < path.len && path.names[i] < word_of_name.len; i++)
            vec_push(&words, word_of_name.items[path.names[i]]);
        uint32_t id = interner_add(&listing->paths, words.items, words.len * sizeof(uint32_t));
        if (id >= listing->lines.len)
            vec_push(&listing->lines, { id, 0 });
        listing->lines.items[id].count += display_value(display, sample);
    }
}

static int compare_lines(const void *left, const void *right)
{
    const struct line *a = left, *b = right;
    return a->count != b->count ? COMPARE(b->count, a->count) : COMPARE(a->path, b->path);
}

static void add_line(const struct listing *listing, struct line line, struct buffer *out)
{
    const uint32_t *words = interner_bytes(&listing->paths, line.path);
    for (size_t i = 0; i < interner_size(&listing->paths, line.path) / sizeof(*words); i++)
        buffer_printf(out, "%s%s", i ? ";" : "",
                      (const char *)interner_bytes(&listing->words, words[i]));
    buffer_printf(out, " %" PRId64 "\n", line.count);
}

/* Returns the count of the lines that it replaced by one. */
static int64_t fold_tail(struct listing *listing, size_t max_bytes)
{
    AUTO(buffer_free) struct buffer text = { 0 };
    size_t kept = 0;
    for (size_t total = 0; kept < listing->lines.len; kept++) {
        text.len = 0;
        add_line(listing, listing->lines.items[kept], &text);
        if ((total += text.len) > max_bytes)
            break;
    }
    int64_t rest = 0;
    while (listing->lines.len > kept)
        rest += listing->lines.items[--listing->lines.len].count;
    if (rest) {
        uint32_t word = interner_add_text(&listing->words, FUNCTION_OTHER);
        vec_push(&listing->lines, { interner_add(&listing->paths, &word, sizeof(word)), rest });
        vec_sort(&listing->lines, compare_lines);
    }
    return rest;
}

/* A collector takes a count times the granularity for time. What rounding takes from one line goes
 * to the next. */
static void count_periods(struct listing *listing, int64_t period_ns)
{
    int64_t carried_ns = period_ns / 2;
    vec_for_each(line, &listing->lines) {
        int64_t ns = value_add(line->count, carried_ns);
        line->count = ns / period_ns;
        carried_ns = ns % period_ns;
    }
    vec_sort(&listing->lines, compare_lines);
}

int nylas_write(const struct profile *profile, const struct shaping *shaping, size_t max_bytes,
                struct buffer *out, uint64_t *folded, struct error *err)
{
    const unsigned ns_decimals = 9;
    struct shaping plain = *shaping;
    if (!plain.metric && profile_find_metric(profile, "samples") >= 0)
        plain.metric = "samples";
    AUTO(profile_freep) struct profile *shaped = profile_shape(profile, &plain, err);
    if (!shaped)
        return -1;
    AUTO(display_freep) struct display *display = display_new(shaped, &plain);
    AUTO(listing_free) struct listing listing = { 0 };
    add_samples(&listing, display);
    vec_sort(&listing.lines, compare_lines);
    if (display->measure.quantity == QUANTITY_TIME && profile->period_ns)
        count_periods(&listing, profile->period_ns);
    while (listing.lines.len && !listing.lines.items[listing.lines.len - 1].count)
        listing.lines.len--;
    int64_t rest = fold_tail(&listing, max_bytes);
    *folded += strcmp(display->measure.name, "samples") == 0 ? (uint64_t)rest : 0;

    buffer_add_text(out, "elapsed ");
    units_add_fixed(out, profile->duration_ns, ns_decimals);
    buffer_add_text(out, "\ngranularity ");
    units_add_fixed(out, profile->period_ns, ns_decimals);
    buffer_add_char(out, '\n');
    vec_for_each(line, &listing.lines)
        add_line(&listing, *line, out);
    return 0;
}
