/* Reads pprof's description and samples, from hotwalk or from any other tool. */
#include <inttypes.h>

#include "formats/pprof.h"
#include "formats/pprof_events.h"
#include "formats/readers.h"
#include "profile/coverage.h"
#include "profile/facts.h"
#include "profile/notices.h"

enum {
    MAX_FACTS = 1000, /* and as many notices; the rest are skipped */
    MAX_COMMENT_SIZE = 4096,
};

struct decoder {
    int64_t factors[PROFILE_MAX_METRICS]; /* to the model's units */
    int64_t period, period_factor;
    uint32_t default_type;
    uint64_t default_metric;
    struct buffer comments;

    vec_u64 locations, hidden;
    vec_u32 stack;
    VEC(struct label) labels;
    vec_u32 event_label_sets;
};

static void decoder_free(struct decoder *decoder)
{
    buffer_free(&decoder->comments);
    vec_free(&decoder->locations);
    vec_free(&decoder->hidden);
    vec_free(&decoder->stack);
    vec_free(&decoder->labels);
    vec_free(&decoder->event_label_sets);
}

enum pprof_likeness pprof_recognise(struct cursor in)
{
    struct cursor start = in;
    uint64_t first_number = cursor_varint(&start) >> 3;
    bool has_empty_string = false, has_type = false;
    for (struct wire_field field; wire_next(&in, &field);) {
        has_empty_string |=
            field.number == PPROF_STRING && field.type == WIRE_BYTES && !field.body.left;
        has_type |= field.number == PPROF_SAMPLE_TYPE;
    }
    if (!in.failed && has_empty_string && has_type)
        return PPROF_WELL_FORMED;
    return first_number && first_number <= PPROF_DEFAULT_TYPE ? PPROF_BEGINS_ALIKE : PPROF_UNLIKE;
}

static const char *text_at(struct pprof_tables *tables, uint64_t index)
{
    return profile_string(tables->builder->profile, pprof_string(tables, index));
}

static int64_t scaled(int64_t value, int64_t factor)
{
    return factor == 1 ? value : value_round((long double)value * factor);
}

static int64_t not_negative(uint64_t value)
{
    return value <= INT64_MAX ? (int64_t)value : 0;
}

struct type {
    const char *name, *unit;
    int64_t factor;
    uint32_t decimals;
};

static struct type read_type(struct pprof_tables *tables, struct cursor *in)
{
    struct type type = { "", "" };
    for (struct wire_field field; wire_next(in, &field);) {
        if (field.number == PPROF_TYPE_NAME)
            type.name = text_at(tables, field.value);
        else if (field.number == PPROF_TYPE_UNIT)
            type.unit = text_at(tables, field.value);
        else if (field.number == PPROF_TYPE_DECIMALS && field.value <= PROFILE_MAX_DECIMALS)
            type.decimals = (uint32_t)field.value;
    }
    type.unit = builder_convert_unit(type.unit, &type.factor);
    return type;
}

static int read_metric(struct pprof_tables *tables, struct cursor *in, struct decoder *decoder)
{
    struct profile *profile = tables->builder->profile;
    if (profile->metrics.len == PROFILE_MAX_METRICS)
        return error_set(tables->builder->err,
                         "there are more sample types than the limit of %d; drop some",
                         PROFILE_MAX_METRICS);
    struct type type = read_type(tables, in);
    uint32_t metric = profile_add_metric(profile, type.name, type.unit);
    profile->metrics.items[metric].decimals = type.decimals;
    decoder->factors[metric] = type.factor;
    return 0;
}

struct wire_label {
    uint32_t key, text;
    uint64_t number;
    bool is_numeric;
};

static struct wire_label read_label(struct pprof_tables *tables, struct cursor *in)
{
    struct wire_label label = { 0 };
    for (struct wire_field field; wire_next(in, &field);) {
        if (field.number == PPROF_LABEL_KEY)
            label.key = pprof_string(tables, field.value);
        else if (field.number == PPROF_LABEL_TEXT)
            label.text = pprof_string(tables, field.value);
        else if (field.number == PPROF_LABEL_NUMBER)
            label.number = field.value;
        label.is_numeric |= field.number == PPROF_LABEL_NUMBER || field.number == PPROF_LABEL_UNIT;
    }
    return label;
}

static struct run read_run(struct cursor *in)
{
    struct run run = { 0 };
    for (struct wire_field field; wire_next(in, &field);) {
        if (field.number == PPROF_RUN_CPU)
            run.cpu_ns = not_negative(field.value);
        else if (field.number == PPROF_RUN_WALL)
            run.wall_ns = not_negative(field.value);
        else if (field.number == PPROF_RUN_PEAK)
            run.peak_bytes = not_negative(field.value);
    }
    return run;
}

static struct stretch read_gap(struct cursor *in)
{
    struct stretch gap = { 0 };
    for (struct wire_field field; wire_next(in, &field);) {
        if (field.number == PPROF_GAP_FROM)
            gap.from_ns = not_negative(field.value);
        else if (field.number == PPROF_GAP_TO)
            gap.to_ns = not_negative(field.value);
    }
    return gap;
}

/* A reason that a later release added still counts as a stack cut short. */
static void read_kept(struct profile *profile, struct wire_label label)
{
    enum stack_end end = 0;
    while (end < STACK_END_COUNT &&
           strcmp(stack_end_name(end), profile_string(profile, label.key)) != 0)
        end++;
    profile->counts.kept_by_end[end < STACK_END_COUNT ? end : STACK_UNSUPPORTED] += label.number;
}

static void read_missed(struct profile *profile, struct wire_label label)
{
    enum miss_cause cause = MISS_CAUSE_COUNT - 1;
    while (cause != MISS_UNKNOWN &&
           strcmp(miss_cause_name(cause), profile_string(profile, label.key)) != 0)
        cause--;
    profile->counts.missed_by_cause[cause] += label.number;
}

static void read_count(struct sample_counts *counts, const struct wire_field *field)
{
#define COUNT_FIELD(member, stored, rule) \
    if (field->number == PPROF_##stored)  \
        counts->member = field->value;
#include "profile/count_fields.def"
#undef COUNT_FIELD
}

static void read_addition(struct pprof_tables *tables, struct wire_field *field,
                          struct decoder *decoder)
{
    struct profile *profile = tables->builder->profile;
    if (field->number == PPROF_DEFAULT_METRIC) {
        decoder->default_metric = field->value;
    } else if (field->number == PPROF_HAS_TIMELINE) {
        profile->has_timeline = field->value;
    } else if (field->number == PPROF_FACT && profile->facts.len < MAX_FACTS) {
        struct wire_label fact = read_label(tables, &field->body);
        facts_add_stored(profile, fact.key, fact.text);
    } else if (field->number == PPROF_NOTICE && profile->notices.len < MAX_FACTS) {
        notices_add_stored(profile, pprof_string(tables, field->value));
    } else if (field->number == PPROF_RUN) {
        vec_push(&profile->runs, read_run(&field->body));
    } else if (field->number == PPROF_GAP) {
        coverage_add_stored(profile, read_gap(&field->body));
    } else if (field->number == PPROF_MISSED) {
        read_missed(profile, read_label(tables, &field->body));
    } else if (field->number == PPROF_KEPT) {
        read_kept(profile, read_label(tables, &field->body));
    } else {
        read_count(&profile->counts, field);
    }
}

static void read_comments(struct pprof_tables *tables, struct cursor *in, struct buffer *comments)
{
    while (in->left) {
        const char *text = text_at(tables, cursor_varint(in));
        if (*text && comments->len < MAX_COMMENT_SIZE)
            buffer_printf(comments, "%s%s", comments->len ? "; " : "", text);
    }
}

static int read_description(struct pprof_tables *tables, struct wire_field *field, void *context)
{
    struct decoder *decoder = context;
    struct profile *profile = tables->builder->profile;
    if (field->number == PPROF_SAMPLE_TYPE)
        return read_metric(tables, &field->body, decoder);
    if (field->number == PPROF_TIME) {
        profile->start_unix_ns = not_negative(field->value);
    } else if (field->number == PPROF_DURATION) {
        profile->duration_ns = not_negative(field->value);
    } else if (field->number == PPROF_PERIOD) {
        decoder->period = not_negative(field->value);
    } else if (field->number == PPROF_PERIOD_TYPE) {
        struct type type = read_type(tables, &field->body);
        decoder->period_factor = strcmp(type.unit, "nanoseconds") == 0 ? type.factor : 0;
    } else if (field->number == PPROF_DEFAULT_TYPE) {
        decoder->default_type = pprof_string(tables, field->value);
    } else if (tables->version) {
        read_addition(tables, field, decoder);
    } else if (field->number == PPROF_COMMENT) {
        read_comments(tables, &field->body, &decoder->comments);
    }
    return 0;
}

static uint32_t choose_default_metric(const struct pprof_tables *tables,
                                      const struct decoder *decoder)
{
    const struct profile *profile = tables->builder->profile;
    if (tables->version && decoder->default_metric < profile->metrics.len)
        return (uint32_t)decoder->default_metric;
    int metric = profile_find_metric(profile, "samples");
    if (metric < 0 && decoder->default_type)
        metric = profile_find_metric(profile, profile_string(profile, decoder->default_type));
    return metric < 0 ? (uint32_t)profile->metrics.len - 1 : (uint32_t)metric;
}

/* Stops early where the stack will be refused as too deep anyway. */
static void read_numbers(struct cursor *in, vec_u64 *numbers)
{
    while (in->left && numbers->len <= 2 * (size_t)READ_MAX_DEPTH)
        vec_push(numbers, cursor_varint(in));
}

static void add_label(struct pprof_tables *tables, struct cursor *in, struct decoder *decoder)
{
    struct wire_label label = read_label(tables, in);
    struct label added = { label.key, label.text };
    if (!label.text && label.is_numeric) {
        struct profile *profile = tables->builder->profile;
        added = profile_number_label(profile, profile_string(profile, label.key),
                                     (int64_t)label.number);
        /* Another tool's number may be in a unit, which is not kept. */
        if (!tables->version)
            added = (struct label){ added.key, added.value };
    }
    vec_push(&decoder->labels, added);
}

static int push_location(struct pprof_tables *tables, vec_u32 *stack, uint64_t id)
{
    const struct pprof_location *location = pprof_location(tables, id);
    if (!location)
        return error_set(
            tables->builder->err,
            "a sample refers to location %" PRIu64 ", which is missing; get a whole copy", id);
    for (size_t i = 0; i < location->frame_count; i++)
        vec_push(stack, tables->frames.items[location->first_frame + i]);
    return builder_check_depth(tables->builder, stack->len);
}

static int add_stack(struct pprof_tables *tables, struct decoder *decoder, uint32_t *id)
{
    vec_u32 *stack = &decoder->stack;
    stack->len = 0;
    size_t shown = 0;
    for (size_t pair = 0; pair <= decoder->hidden.len; pair += 2) {
        bool has_hidden = pair + 1 < decoder->hidden.len;
        uint64_t wanted = has_hidden ? decoder->hidden.items[pair] : UINT64_MAX;
        for (; wanted && shown < decoder->locations.len; wanted--)
            if (push_location(tables, stack, decoder->locations.items[shown++]) < 0)
                return -1;
        if (has_hidden && push_location(tables, stack, decoder->hidden.items[pair + 1]) < 0)
            return -1;
    }
    return builder_add_leaf_first_stack(tables->builder, stack, id);
}

static int add_timeline(struct profile_builder *builder, struct cursor *in, struct sample sample)
{
    int64_t time_ns = 0, values[PROFILE_MAX_METRICS] = { 0 };
    while (in->left) {
        time_ns = wire_apply_difference(cursor_varint(in), time_ns);
        for (size_t i = 0; i < builder->profile->metrics.len; i++)
            values[i] = wire_apply_difference(cursor_varint(in), values[i]);
        sample.time_ns = time_ns < 0 ? SAMPLE_NO_TIME : time_ns;
        if (builder_add_sample(builder, sample, values) < 0)
            return -1;
    }
    return in->failed ? error_set(builder->err, "a sample's times are cut short; get a sound copy")
                      : 0;
}

static int read_sample(struct pprof_tables *tables, struct wire_field *record, void *context)
{
    struct decoder *decoder = context;
    struct profile *profile = tables->builder->profile;
    int64_t values[PROFILE_MAX_METRICS];
    size_t value_count = 0;
    struct cursor timeline = { 0 };
    decoder->locations.len = decoder->hidden.len = decoder->labels.len = 0;
    for (struct wire_field field; wire_next(&record->body, &field);) {
        if (field.number == PPROF_SAMPLE_LOCATIONS)
            read_numbers(&field.body, &decoder->locations);
        else if (field.number == PPROF_SAMPLE_LABEL)
            add_label(tables, &field.body, decoder);
        else if (field.number == PPROF_SAMPLE_HIDDEN && tables->version)
            read_numbers(&field.body, &decoder->hidden);
        else if (field.number == PPROF_SAMPLE_TIMELINE && profile->has_timeline)
            timeline = field.body;
        for (; field.number == PPROF_SAMPLE_VALUES && field.body.left; value_count++) {
            int64_t value = (int64_t)cursor_varint(&field.body);
            if (value_count < profile->metrics.len)
                values[value_count] = scaled(value, decoder->factors[value_count]);
        }
        if (field.body.failed)
            cursor_fail(&record->body);
    }
    if (value_count != profile->metrics.len)
        return error_set(tables->builder->err,
                         "a sample has %zu values for %zu sample types; get a sound copy",
                         value_count, profile->metrics.len);

    struct sample sample = { .time_ns = SAMPLE_NO_TIME };
    sample.labels = profile_add_label_set(profile, decoder->labels.items, decoder->labels.len);
    if (add_stack(tables, decoder, &sample.stack) < 0)
        return -1;
    return timeline.left ? add_timeline(tables->builder, &timeline, sample)
                         : builder_add_sample(tables->builder, sample, values);
}

/* A label set stands before the first event that has it. */
static int read_event(struct pprof_tables *tables, struct wire_field *record, void *context)
{
    struct decoder *decoder = context;
    if (record->number != PPROF_EVENT_LABELS)
        return pprof_events_read(tables, record, &decoder->event_label_sets);
    decoder->labels.len = 0;
    for (struct wire_field field; wire_next(&record->body, &field);)
        if (field.number == PPROF_SAMPLE_LABEL)
            add_label(tables, &field.body, decoder);
    vec_push(&decoder->event_label_sets,
             profile_add_label_set(tables->builder->profile, decoder->labels.items,
                                   decoder->labels.len));
    return builder_count_event(tables->builder);
}

int pprof_read(struct profile_builder *builder, struct cursor in)
{
    struct profile *profile = builder->profile;
    AUTO(pprof_tables_free) struct pprof_tables tables = { builder, in };
    AUTO(decoder_free) struct decoder decoder = { 0 };
    if (pprof_tables_read(&tables) < 0 || pprof_each(&tables, 0, read_description, &decoder) < 0)
        return -1;
    if (!profile->metrics.len)
        return error_set(builder->err,
                         "byte %zu: the pprof data ends without a sample type; get a "
                         "whole copy",
                         in.left);
    profile->default_metric = choose_default_metric(&tables, &decoder);
    profile->period_ns = scaled(decoder.period, decoder.period_factor);
    if (decoder.comments.len)
        profile_set_fact(profile, "comment", buffer_text(&decoder.comments));
    if (tables.version && pprof_each(&tables, 0, read_event, &decoder) < 0)
        return -1;
    return pprof_each(&tables, PPROF_SAMPLE, read_sample, &decoder);
}
