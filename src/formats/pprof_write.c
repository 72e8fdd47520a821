/* Writes pprof, with what only hotwalk knows in fields that other readers skip. */
#include "base/gzip.h"
#include "formats/format.h"
#include "formats/pprof.h"
#include "formats/pprof_events.h"
#include "formats/pprof_locations.h"
#include "profile/copier.h"
#include "profile/coverage.h"

struct encoder {
    const struct profile *profile;
    struct buffer *out;
    struct interner strings;
    vec_u32 index_of_string; /* 0 until first used */
    struct pprof_locations *locations;
    struct interner encoded_labels;
    vec_u32 labels_of_set; /* the id + 1 */
    struct buffer scratch;
};

static void encoder_free(struct encoder *encoder)
{
    interner_free(&encoder->strings);
    pprof_locations_free(encoder->locations);
    interner_free(&encoder->encoded_labels);
    vec_free(&encoder->index_of_string);
    vec_free(&encoder->labels_of_set);
    buffer_free(&encoder->scratch);
}

static uint32_t text_index(struct encoder *encoder, const char *text)
{
    return interner_add_text(&encoder->strings, text);
}

static uint32_t string_index(struct encoder *encoder, uint32_t id)
{
    uint32_t *slot = copier_slot(&encoder->index_of_string, id);
    if (id && !*slot)
        *slot = text_index(encoder, profile_string(encoder->profile, id));
    return *slot;
}

static void add_type(struct encoder *encoder, unsigned field, const char *name, const char *unit,
                     uint32_t decimals)
{
    size_t opened = wire_open(encoder->out, field);
    wire_add_number(encoder->out, PPROF_TYPE_NAME, text_index(encoder, name));
    wire_add_number(encoder->out, PPROF_TYPE_UNIT, text_index(encoder, unit));
    wire_add_number(encoder->out, PPROF_TYPE_DECIMALS, decimals);
    wire_close(encoder->out, opened);
}

static void add_label(struct buffer *out, unsigned field, uint32_t key, unsigned value_field,
                      uint64_t value)
{
    size_t opened = wire_open(out, field);
    wire_add_number(out, PPROF_LABEL_KEY, key);
    wire_add_number(out, value_field, value);
    wire_close(out, opened);
}

static void add_metrics(struct encoder *encoder)
{
    const struct profile *profile = encoder->profile;
    vec_for_each(metric, &profile->metrics)
        add_type(encoder, PPROF_SAMPLE_TYPE, profile_string(profile, metric->name),
                 profile_string(profile, metric->unit), metric->decimals);
    if (!profile->metrics.len)
        return;

    /* pprof's users expect time where hotwalk shows samples. */
    bool has_cpu = profile_find_metric(profile, "cpu") >= 0;
    const char *shown =
        profile_string(profile, profile->metrics.items[profile->default_metric].name);
    if (has_cpu && strcmp(shown, "samples") == 0)
        shown = "cpu";
    wire_add_number(encoder->out, PPROF_DEFAULT_TYPE, text_index(encoder, shown));
    wire_add_number(encoder->out, PPROF_DEFAULT_METRIC, profile->default_metric);

    /* pprof cannot merge profiles that have no period type. */
    bool is_wall = !has_cpu && profile_find_metric(profile, "wall") >= 0;
    if (!profile->period_ns && profile_find_metric(profile, "inuse_space") >= 0)
        add_type(encoder, PPROF_PERIOD_TYPE, "space", "bytes", 0);
    else
        add_type(encoder, PPROF_PERIOD_TYPE, is_wall ? "wall" : "cpu", "nanoseconds", 0);
    wire_add_number(encoder->out, PPROF_PERIOD, (uint64_t)profile->period_ns);
}

static void add_comment(struct encoder *encoder, const char *key, const char *value)
{
    encoder->scratch.len = 0;
    buffer_printf(&encoder->scratch, "%s: %s", key, value);
    wire_add_number(encoder->out, PPROF_COMMENT,
                    text_index(encoder, buffer_text(&encoder->scratch)));
}

static void add_sample_counts(struct encoder *encoder)
{
    const struct sample_counts *counts = &encoder->profile->counts;
#define COUNT_FIELD(member, stored, rule) \
    wire_add_number(encoder->out, PPROF_##stored, counts->member);
#include "profile/count_fields.def"
#undef COUNT_FIELD
    for (int end = 0; end < STACK_END_COUNT; end++)
        if (counts->kept_by_end[end])
            add_label(encoder->out, PPROF_KEPT, text_index(encoder, stack_end_name(end)),
                      PPROF_LABEL_NUMBER, counts->kept_by_end[end]);
    for (int cause = 0; cause < MISS_CAUSE_COUNT; cause++)
        if (counts->missed_by_cause[cause])
            add_label(encoder->out, PPROF_MISSED, text_index(encoder, miss_cause_name(cause)),
                      PPROF_LABEL_NUMBER, counts->missed_by_cause[cause]);
    if (counts->lost)
        add_comment(encoder, "lost samples", units_count((double)counts->lost).text);
}

static void add_gaps(struct encoder *encoder)
{
    vec_for_each(gap, &encoder->profile->gaps) {
        size_t opened = wire_open(encoder->out, PPROF_GAP);
        wire_add_number(encoder->out, PPROF_GAP_FROM, (uint64_t)gap->from_ns);
        wire_add_number(encoder->out, PPROF_GAP_TO, (uint64_t)gap->to_ns);
        wire_close(encoder->out, opened);
    }
    AUTO(buffer_free) struct buffer notice = { 0 };
    if (coverage_describe(encoder->profile, &notice))
        add_comment(encoder, "note", buffer_text(&notice));
}

static void add_description(struct encoder *encoder)
{
    const struct profile *profile = encoder->profile;
    struct buffer *out = encoder->out;
    wire_add_number(out, PPROF_VERSION, PPROF_FORMAT_VERSION);
    wire_add_number(out, PPROF_TIME, (uint64_t)profile->start_unix_ns);
    wire_add_number(out, PPROF_DURATION, (uint64_t)profile->duration_ns);
    wire_add_number(out, PPROF_HAS_TIMELINE, profile->has_timeline);
    vec_for_each(fact, &profile->facts) {
        uint32_t key = string_index(encoder, fact->key);
        add_label(out, PPROF_FACT, key, PPROF_LABEL_TEXT, string_index(encoder, fact->value));
        add_comment(encoder, profile_string(profile, fact->key),
                    profile_string(profile, fact->value));
    }
    vec_for_each(notice, &profile->notices) {
        wire_add_number(out, PPROF_NOTICE, string_index(encoder, notice->text));
        add_comment(encoder, "note", profile_string(profile, notice->text));
    }
    vec_for_each(run, &profile->runs) {
        size_t opened = wire_open(out, PPROF_RUN);
        wire_add_number(out, PPROF_RUN_CPU, (uint64_t)run->cpu_ns);
        wire_add_number(out, PPROF_RUN_WALL, (uint64_t)run->wall_ns);
        wire_add_number(out, PPROF_RUN_PEAK, (uint64_t)run->peak_bytes);
        wire_close(out, opened);
    }
    add_gaps(encoder);
    add_sample_counts(encoder);
}

static void add_number_label(struct buffer *out, uint32_t key, int64_t number)
{
    size_t opened = wire_open(out, PPROF_SAMPLE_LABEL);
    wire_add_number(out, PPROF_LABEL_KEY, key);
    wire_add_number(out, PPROF_LABEL_NUMBER, (uint64_t)number);
    /* A zero is left off the wire, so only a unit marks it. pprof takes the key as one anyway. */
    if (!number)
        wire_add_number(out, PPROF_LABEL_UNIT, key);
    wire_close(out, opened);
}

static void add_labels(struct encoder *encoder, uint32_t id)
{
    const struct profile *profile = encoder->profile;
    struct buffer *encoded = &encoder->scratch;
    uint32_t *slot = copier_slot(&encoder->labels_of_set, id);
    if (!*slot) {
        struct label_set set = profile_label_set(profile, id);
        encoded->len = 0;
        for (const struct label *label = set.labels; label < set.labels + set.len; label++) {
            uint32_t key = string_index(encoder, label->key);
            if (label->is_number)
                add_number_label(encoded, key, label->number);
            else
                add_label(encoded, PPROF_SAMPLE_LABEL, key, PPROF_LABEL_TEXT,
                          string_index(encoder, label->value));
        }
        *slot = 1 + interner_add(&encoder->encoded_labels, encoded->items, encoded->len);
    }
    buffer_add(encoder->out, interner_bytes(&encoder->encoded_labels, *slot - 1),
               interner_size(&encoder->encoded_labels, *slot - 1));
}

static void add_timeline(struct encoder *encoder, const uint32_t *samples, size_t count)
{
    const struct profile *profile = encoder->profile;
    size_t opened = wire_open(encoder->out, PPROF_SAMPLE_TIMELINE);
    for (size_t i = 0; i < count; i++) {
        int64_t before_ns = i ? profile_sample(profile, samples[i - 1])->time_ns : 0;
        int64_t time_ns = profile_sample(profile, samples[i])->time_ns;
        wire_add_varint(encoder->out, wire_from_difference(time_ns, before_ns));
        for (size_t metric = 0; metric < profile->metrics.len; metric++) {
            int64_t before = i ? profile_values(profile, samples[i - 1])[metric] : 0;
            int64_t value = profile_values(profile, samples[i])[metric];
            wire_add_varint(encoder->out, wire_from_difference(value, before));
        }
    }
    wire_close(encoder->out, opened);
}

/* Samples that differ only in their times are one to pprof. */
static void add_sample(struct encoder *encoder, const uint32_t *samples, size_t count)
{
    const struct profile *profile = encoder->profile;
    const struct sample *first = profile_sample(profile, *samples);
    size_t opened = wire_open(encoder->out, PPROF_SAMPLE);
    pprof_locations_add_stack(encoder->locations, first->stack);
    size_t values = wire_open(encoder->out, PPROF_SAMPLE_VALUES);
    for (size_t metric = 0; metric < profile->metrics.len; metric++) {
        int64_t sum = 0;
        for (size_t i = 0; i < count; i++)
            sum = value_add(sum, profile_values(profile, samples[i])[metric]);
        wire_add_varint(encoder->out, (uint64_t)sum);
    }
    wire_close(encoder->out, values);
    add_labels(encoder, first->labels);
    if (profile->has_timeline)
        add_timeline(encoder, samples, count);
    wire_close(encoder->out, opened);
}

/* Stacks that begin alike end up side by side, within the reach of gzip's window. */
static int compare_samples(const void *left, const void *right, void *context)
{
    const struct profile *profile = ((const struct encoder *)context)->profile;
    const struct sample *a = profile_sample(profile, *(const uint32_t *)left);
    const struct sample *b = profile_sample(profile, *(const uint32_t *)right);
    if (a->stack == b->stack)
        return a->labels != b->labels ? COMPARE(a->labels, b->labels)
                                      : COMPARE(a->time_ns, b->time_ns);
    struct stack ours = profile_stack(profile, a->stack), theirs = profile_stack(profile, b->stack);
    for (size_t i = 0; i < ours.len && i < theirs.len; i++)
        if (ours.frames[i] != theirs.frames[i])
            return COMPARE(ours.frames[i], theirs.frames[i]);
    return COMPARE(ours.len, theirs.len);
}

static void add_samples(struct encoder *encoder)
{
    const struct profile *profile = encoder->profile;
    AUTO(vec_release) vec_u32 order = { 0 };
    for (uint32_t id = 0; id < profile_sample_count(profile); id++)
        vec_push(&order, id);
    if (order.len)
        qsort_r(order.items, order.len, sizeof(*order.items), compare_samples, encoder);
    for (size_t start = 0, end = 0; start < order.len; start = end) {
        const struct sample *first = profile_sample(profile, order.items[start]);
        for (; end < order.len; end++) {
            const struct sample *next = profile_sample(profile, order.items[end]);
            if (next->stack != first->stack || next->labels != first->labels)
                break;
        }
        add_sample(encoder, order.items + start, end - start);
    }
}

static uint32_t spell_string(void *encoder, uint32_t id)
{
    return string_index(encoder, id);
}

static void spell_labels(void *encoder, uint32_t label_set)
{
    add_labels(encoder, label_set);
}

void pprof_encode_raw(const struct profile *profile, struct buffer *out)
{
    AUTO(encoder_free) struct encoder encoder = { .profile = profile, .out = out };
    text_index(&encoder, "");
    add_metrics(&encoder);
    add_description(&encoder);
    const struct pprof_spelling spelling = { spell_string, spell_labels, &encoder };
    encoder.locations = pprof_locations_new(profile, &spelling, out);
    add_samples(&encoder);
    pprof_events_write(profile, &spelling, out);
    pprof_locations_add_tables(encoder.locations);
    for (uint32_t i = 0; i < interner_count(&encoder.strings); i++)
        wire_add_bytes(out, PPROF_STRING, interner_bytes(&encoder.strings, i),
                       interner_size(&encoder.strings, i));
}

void pprof_encode(const struct profile *profile, struct buffer *out)
{
    AUTO(buffer_free) struct buffer raw = { 0 };
    pprof_encode_raw(profile, &raw);
    gzip_compress(out, raw.items, raw.len);
}

int pprof_write(struct display *display, struct buffer *out, struct error *err)
{
    pprof_encode(display->profile, out);
    return 0;
}
