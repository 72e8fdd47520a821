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

struct report {
    struct interner words, paths; /* a path is an array of word ids */
    VEC(struct line) lines;
};

static void report_free(struct report *report)
{
    interner_free(&report->words);
    interner_free(&report->paths);
    vec_free(&report->lines);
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

static uint32_t add_word(struct report *report, const struct profile *profile,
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
    return interner_add_text(&report->words, buffer_text(&word));
}

static void add_samples(struct report *report, struct display *display)
{
    AUTO(vec_release) vec_u32 word_of_name = { 0 };
    vec_for_each(name, &display->names)
        vec_push(&word_of_name, add_word(report, display->profile, name));

    AUTO(vec_release) vec_u32 words = { 0 };
    for (uint32_t sample = 0; sample < profile_sample_count(display->profile); sample++) {
        struct path path = display_path(display, sample);
        words.len = 0;
        for (size_t i = 0; i < path.len && path.names[i] < word_of_name.len; i++)
            vec_push(&words, word_of_name.items[path.names[i]]);
        uint32_t id = interner_add(&report->paths, words.items, words.len * sizeof(uint32_t));
        if (id >= report->lines.len)
            vec_push(&report->lines, { id, 0 });
        report->lines.items[id].count += display_value(display, sample);
    }
}

static int compare_lines(const void *left, const void *right)
{
    const struct line *a = left, *b = right;
    return a->count != b->count ? COMPARE(b->count, a->count) : COMPARE(a->path, b->path);
}

static void add_line(const struct report *report, struct line line, struct buffer *out)
{
    const uint32_t *words = interner_bytes(&report->paths, line.path);
    for (size_t i = 0; i < interner_size(&report->paths, line.path) / sizeof(*words); i++)
        buffer_printf(out, "%s%s", i ? ";" : "",
                      (const char *)interner_bytes(&report->words, words[i]));
    buffer_printf(out, " %" PRId64 "\n", line.count);
}

/* Returns the count of the lines that it replaced by one. */
static int64_t fold_tail(struct report *report, size_t max_bytes)
{
    AUTO(buffer_free) struct buffer text = { 0 };
    size_t kept = 0;
    for (size_t total = 0; kept < report->lines.len; kept++) {
        text.len = 0;
        add_line(report, report->lines.items[kept], &text);
        if ((total += text.len) > max_bytes)
            break;
    }
    int64_t rest = 0;
    while (report->lines.len > kept)
        rest += report->lines.items[--report->lines.len].count;
    if (rest) {
        uint32_t word = interner_add_text(&report->words, FUNCTION_OTHER);
        vec_push(&report->lines, { interner_add(&report->paths, &word, sizeof(word)), rest });
        vec_sort(&report->lines, compare_lines);
    }
    return rest;
}

/* A collector takes a count times the granularity for time. What rounding takes from one line goes
 * to the next. */
static void count_periods(struct report *report, int64_t period_ns)
{
    int64_t carried_ns = period_ns / 2;
    vec_for_each(line, &report->lines) {
        int64_t ns = value_add(line->count, carried_ns);
        line->count = ns / period_ns;
        carried_ns = ns % period_ns;
    }
    vec_sort(&report->lines, compare_lines);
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
    AUTO(report_free) struct report report = { 0 };
    add_samples(&report, display);
    vec_sort(&report.lines, compare_lines);
    if (display->measure.quantity == QUANTITY_TIME && profile->period_ns)
        count_periods(&report, profile->period_ns);
    while (report.lines.len && !report.lines.items[report.lines.len - 1].count)
        report.lines.len--;
    int64_t rest = fold_tail(&report, max_bytes);
    *folded += strcmp(display->measure.name, "samples") == 0 ? (uint64_t)rest : 0;

    buffer_add_text(out, "elapsed ");
    units_add_fixed(out, profile->duration_ns, ns_decimals);
    buffer_add_text(out, "\ngranularity ");
    units_add_fixed(out, profile->period_ns, ns_decimals);
    buffer_add_char(out, '\n');
    vec_for_each(line, &report.lines)
        add_line(&report, *line, out);
    return 0;
}
