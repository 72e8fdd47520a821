/* Writes callgrind's format: each function's cost by line, and its calls with their inclusive cost.
 */
#include <ctype.h>

#include "base/version.h"
#include "formats/format.h"
#include "profile/call_counts.h"
#include "profile/copier.h"

#define NO_CALLEE UINT32_MAX

struct site {
    uint32_t function, line, callee;
};

struct cost {
    struct site site;
    int64_t value, calls;
};

struct callgrind {
    struct display *display;
    struct buffer *out;
    int calls; /* the index of that metric, or -1 */
    struct interner sites;
    VEC(struct cost) costs;
    vec_u32 last_sample; /* + 1, for each name */
    vec_u32 is_function_named, is_file_named, is_object_named;
};

static void callgrind_free(struct callgrind *file)
{
    interner_free(&file->sites);
    vec_free(&file->costs);
    vec_free(&file->last_sample);
    vec_free(&file->is_function_named);
    vec_free(&file->is_file_named);
    vec_free(&file->is_object_named);
}

static uint32_t source_of(const struct frame *frame)
{
    return frame->path ? frame->path : frame->file;
}

/*
 * Readers take a function's inclusive cost for the sum of the calls to it. So only its outermost
 * call in a stack carries the cost, and recursion never adds up to more than the whole.
 */
static void add_sample(struct callgrind *file, uint32_t sample, int64_t value, int64_t calls)
{
    struct display *display = file->display;
    struct path path = display_path(display, sample);
    for (size_t i = 0; i < path.len; i++) {
        const struct frame *frame = display_path_frame(display, i);
        bool is_in_own_file =
            source_of(frame) == source_of(display_name(display, path.names[i])->frame);
        struct site site = { path.names[i], is_in_own_file ? frame->line : 0,
                             i + 1 < path.len ? path.names[i + 1] : NO_CALLEE };
        uint32_t id = interner_add(&file->sites, &site, sizeof(site));
        if (id == file->costs.len)
            vec_push(&file->costs, { site });
        struct cost *cost = &file->costs.items[id];
        *copier_slot(&file->last_sample, site.function) = sample + 1;
        if (file->calls < 0 || i + 2 == path.len)
            cost->calls = value_add(cost->calls, calls);
        if (site.callee == NO_CALLEE || *copier_slot(&file->last_sample, site.callee) != sample + 1)
            cost->value = value_add(cost->value, value);
    }
}

static int compare_costs(const void *left, const void *right)
{
    const struct site *a = left, *b = right;
    return a->function != b->function ? COMPARE(a->function, b->function)
           : a->line != b->line       ? COMPARE(a->line, b->line)
                                      : COMPARE(a->callee, b->callee);
}

/* A name is spelled once, and then stands as its number. */
static void add_reference(struct buffer *out, const char *prefix, const char *key,
                          vec_u32 *is_named, uint32_t id, const char *text)
{
    uint32_t *named = copier_slot(is_named, id);
    buffer_printf(out, "%s%s=(%u)%s%s\n", prefix, key, id + 1, *named ? "" : " ",
                  *named  ? ""
                  : *text ? text
                          : "???");
    *named = true;
}

static void add_function(struct callgrind *file, const char *prefix, uint32_t id)
{
    const struct profile *profile = file->display->profile;
    const struct name *name = display_name(file->display, id);
    uint32_t object = profile_module(profile, name->frame->module)->path;
    add_reference(file->out, prefix, "ob", &file->is_object_named, object,
                  profile_string(profile, object));
    add_reference(file->out, prefix, "fl", &file->is_file_named, source_of(name->frame),
                  profile_source(profile, name->frame));
    add_reference(file->out, prefix, "fn", &file->is_function_named, id, name->text);
}

/* Costs are whole numbers, so a count with a fraction is written in its smallest steps. */
static void add_header(struct callgrind *file, int64_t total)
{
    const struct measure *measure = &file->display->measure;
    const char *target = profile_fact(file->display->profile, "target");
    struct buffer *out = file->out;
    buffer_add_text(out, "# callgrind format\nversion: 1\ncreator: hotwalk " HOTWALK_VERSION "\n");
    if (target)
        buffer_printf(out, "cmd: %s\n", target);
    buffer_printf(out, "desc: Call counts: %s\n",
                  file->calls >= 0 ? CALL_COUNTS_EXACT : CALL_COUNTS_OF_SAMPLES);
    buffer_add_text(out, "positions: line\nevents: ");
    if (!isalpha((unsigned char)*measure->name))
        buffer_add_text(out, "cost");
    for (const char *c = measure->name; *c; c++)
        buffer_add_char(out, isalnum((unsigned char)*c) ? *c : '_');
    if (measure->quantity == QUANTITY_TIME)
        buffer_add_text(out, "_us");
    if (measure->decimals)
        buffer_printf(out, "_e%u", measure->decimals);
    buffer_printf(out, "\nsummary: %lld\n", (long long)measure_whole(measure, total));
}

/* How many samples were taken of the stack. At least 1, and just that where it is unknown. */
static int64_t count_samples(const struct profile *profile, uint32_t sample)
{
    int metric = profile_find_metric(profile, "samples");
    if (metric < 0)
        return 1;
    int64_t count = profile_values(profile, sample)[metric];
    for (uint32_t i = 0; i < profile->metrics.items[metric].decimals; i++)
        count /= 10;
    return count > 0 ? count : 1;
}

int callgrind_write(struct display *display, struct buffer *out, struct error *err)
{
    AUTO(callgrind_free)
    struct callgrind file = { display, out, call_counts_metric(display->profile) };
    const struct measure *measure = &display->measure;
    int64_t total = 0;
    for (uint32_t sample = 0; sample < profile_sample_count(display->profile); sample++) {
        int64_t value = display_value(display, sample);
        int64_t calls = file.calls < 0 ? 0 : profile_values(display->profile, sample)[file.calls];
        if (value < 0 || (!value && calls <= 0))
            continue;
        if (file.calls < 0)
            calls = count_samples(display->profile, sample);
        add_sample(&file, sample, value, calls);
        total = value_add(total, value);
    }
    vec_sort(&file.costs, compare_costs);

    add_header(&file, total);
    vec_for_each(cost, &file.costs) {
        if (cost == file.costs.items || cost[-1].site.function != cost->site.function) {
            buffer_add_char(out, '\n');
            add_function(&file, "", cost->site.function);
        }
        if (cost->site.callee != NO_CALLEE) {
            add_function(&file, "c", cost->site.callee);
            buffer_printf(out, "calls=%lld %u\n", (long long)(cost->calls > 0 ? cost->calls : 1),
                          display_line(display, display_name(display, cost->site.callee)));
        }
        buffer_printf(out, "%u %lld\n", cost->site.line,
                      (long long)measure_whole(measure, cost->value));
    }
    return 0;
}
