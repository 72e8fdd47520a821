/* Each kind of event is a table of numbers, whose cells are differences from the row before. */
#include "formats/pprof_events.h"

#include <sys/param.h>

#include "formats/pprof.h"
#include "profile/copier.h"
#include "profile/event_limits.h"
#include "profile/levels.h"
#include "profile/spans.h"

enum {
    MAX_COLUMNS = 64, /* a later release may add columns at the end */
    SPAN_UNFINISHED = 1,
    SUM_NESTED = 1,
};

struct writer {
    const struct pprof_spelling *spelling;
    struct buffer *out;
    vec_u32 index_of_set; /* from 1, in the order of writing */
    uint32_t set_count;
    struct buffer table;
    int64_t before[MAX_COLUMNS];
};

static void writer_free(struct writer *writer)
{
    vec_free(&writer->index_of_set);
    buffer_free(&writer->table);
}

static int64_t set_index(struct writer *writer, uint32_t set)
{
    uint32_t *slot = copier_slot(&writer->index_of_set, set);
    if (set && !*slot) {
        size_t opened = wire_open(writer->out, PPROF_EVENT_LABELS);
        writer->spelling->add_labels(writer->spelling->encoder, set);
        wire_close(writer->out, opened);
        *slot = ++writer->set_count;
    }
    return *slot;
}

static int64_t string_index(const struct writer *writer, uint32_t id)
{
    return writer->spelling->string_index(writer->spelling->encoder, id);
}

static void add_row(struct writer *writer, const int64_t *row, size_t width)
{
    if (!writer->table.len) {
        wire_add_varint(&writer->table, width);
        memset(writer->before, 0, sizeof(writer->before));
    }
    for (size_t i = 0; i < width; i++) {
        wire_add_varint(&writer->table, wire_from_difference(row[i], writer->before[i]));
        writer->before[i] = row[i];
    }
}

static void end_table(struct writer *writer, unsigned field)
{
    if (writer->table.len)
        wire_add_bytes(writer->out, field, writer->table.items, writer->table.len);
    writer->table.len = 0;
}

static void write_spans(struct writer *writer, const struct events *events)
{
    vec_for_each(span, &events->spans) {
        int64_t labels = set_index(writer, span->labels);
        int64_t row[] = {
            span->start_ns,
            span_duration(span),
            (int64_t)span->number,
            /* Most have no parent, or one that began just before. */
            span->parent ? (int64_t)(span->number - span->parent) : 0,
            labels,
            set_index(writer, span->attributes),
            span->is_unfinished ? SPAN_UNFINISHED : 0,
        };
        add_row(writer, row, ARRAY_LEN(row));
    }
    end_table(writer, PPROF_SPANS);
    vec_for_each(sum, &events->span_sums) {
        int64_t row[] = {
            sum->count,
            sum->duration_ns,
            sum->longest_ns,
            sum->start_ns,
            sum->end_ns,
            set_index(writer, sum->labels),
            sum->is_nested ? SUM_NESTED : 0,
        };
        add_row(writer, row, ARRAY_LEN(row));
    }
    end_table(writer, PPROF_SPAN_SUMS);
    wire_add_number(writer->out, PPROF_LOST_SPANS, (uint64_t)events->lost_spans);
    wire_add_number(writer->out, PPROF_SPAN_COUNTS_UNCERTAIN, events->are_counts_uncertain);
}

void pprof_events_write(const struct profile *profile, const struct pprof_spelling *spelling,
                        struct buffer *out)
{
    const struct events *events = &profile->events;
    AUTO(writer_free) struct writer writer = { spelling, out };
    write_spans(&writer, events);
    vec_for_each(marker, &events->markers) {
        int64_t row[4] = { marker->time_ns, string_index(&writer, marker->name) };
        row[2] = set_index(&writer, marker->labels);
        row[3] = set_index(&writer, marker->attributes);
        add_row(&writer, row, ARRAY_LEN(row));
    }
    end_table(&writer, PPROF_MARKERS);
    wire_add_number(out, PPROF_DROPPED_MARKERS, (uint64_t)events->dropped_markers);

    AUTO(vec_release) vec_level levels = { 0 };
    vec_append(&levels, events->levels.items, events->levels.len);
    levels_sort(&levels);
    vec_for_each(level, &levels) {
        int64_t row[5] = { level->time_ns, level->value, string_index(&writer, level->name) };
        row[3] = string_index(&writer, level->unit);
        row[4] = set_index(&writer, level->labels);
        add_row(&writer, row, ARRAY_LEN(row));
    }
    end_table(&writer, PPROF_LEVELS);
}

struct reader {
    struct pprof_tables *tables;
    const vec_u32 *label_sets;
    struct events *events;
    bool lacks_set;
};

static uint32_t set_at(struct reader *reader, int64_t index)
{
    if (index > 0 && (uint64_t)index <= reader->label_sets->len)
        return reader->label_sets->items[index - 1];
    reader->lacks_set |= index != 0;
    return 0;
}

static void read_span(struct reader *reader, const int64_t *row)
{
    struct span span = {
        .start_ns = row[0],
        .end_ns = value_add(row[0], MAX(row[1], 0)),
        .number = (uint64_t)row[2],
        .parent = row[3] ? (uint64_t)row[2] - (uint64_t)row[3] : 0,
        .labels = set_at(reader, row[4]),
        .attributes = set_at(reader, row[5]),
        .is_unfinished = row[6] & SPAN_UNFINISHED,
    };
    vec_push(&reader->events->spans, span);
}

static void read_sum(struct reader *reader, const int64_t *row)
{
    struct span_sum sum = {
        .count = MAX(row[0], 1),
        .duration_ns = MAX(row[1], 0),
        .longest_ns = MAX(row[2], 0),
        .start_ns = row[3],
        .end_ns = MAX(row[3], row[4]),
        .labels = set_at(reader, row[5]),
        .is_nested = row[6] & SUM_NESTED,
    };
    vec_push(&reader->events->span_sums, sum);
}

static void read_marker(struct reader *reader, const int64_t *row)
{
    vec_push(&reader->events->markers, { row[0], pprof_string(reader->tables, (uint64_t)row[1]),
                                         set_at(reader, row[2]), set_at(reader, row[3]) });
}

static void read_level(struct reader *reader, const int64_t *row)
{
    vec_push(&reader->events->levels,
             { row[0], row[1], pprof_string(reader->tables, (uint64_t)row[2]),
               pprof_string(reader->tables, (uint64_t)row[3]), set_at(reader, row[4]) });
}

static int read_table(struct reader *reader, struct cursor *in,
                      void (*read_row)(struct reader *, const int64_t *))
{
    struct profile_builder *builder = reader->tables->builder;
    int64_t row[MAX_COLUMNS] = { 0 };
    uint64_t width = cursor_varint(in);
    if (!width || width > MAX_COLUMNS)
        cursor_fail(in);
    while (in->left && !in->failed) {
        for (size_t i = 0; i < width; i++)
            row[i] = wire_apply_difference(cursor_varint(in), row[i]);
        read_row(reader, row);
        events_limit(builder->profile);
        if (builder_count_event(builder) < 0)
            return -1;
    }
    if (in->failed || reader->lacks_set)
        return error_set(builder->err,
                         "its spans, markers or levels are corrupt; get a sound copy");
    return 0;
}

int pprof_events_read(struct pprof_tables *tables, struct wire_field *field,
                      const vec_u32 *label_sets)
{
    struct reader reader = { tables, label_sets, &tables->builder->profile->events };
    if (field->number == PPROF_SPANS)
        return read_table(&reader, &field->body, read_span);
    if (field->number == PPROF_SPAN_SUMS)
        return read_table(&reader, &field->body, read_sum);
    if (field->number == PPROF_MARKERS)
        return read_table(&reader, &field->body, read_marker);
    if (field->number == PPROF_LEVELS)
        return read_table(&reader, &field->body, read_level);
    if (field->number == PPROF_DROPPED_MARKERS)
        reader.events->dropped_markers = (int64_t)MIN(field->value, INT64_MAX);
    else if (field->number == PPROF_LOST_SPANS)
        reader.events->lost_spans = (int64_t)MIN(field->value, INT64_MAX);
    else if (field->number == PPROF_SPAN_COUNTS_UNCERTAIN)
        reader.events->are_counts_uncertain = field->value;
    return 0;
}
