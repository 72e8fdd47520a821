/* Each event is a row of values, without names. */
#include "view/page_events.h"

#include "profile/spans.h"
#include "view/page_labels.h"

/* The texts come first. */
static void add_row(struct json *json, const char *const *texts, size_t text_count,
                    const int64_t *numbers, size_t number_count)
{
    json_open_array(json);
    for (size_t i = 0; i < text_count; i++)
        json_add_text(json, texts[i]);
    for (size_t i = 0; i < number_count; i++)
        json_add_int(json, numbers[i]);
    json_close_array(json);
}

static void add_spans(const struct profile *profile, const struct events *events,
                      struct page_labels *labels, struct json *json)
{
    json_open_array(json_key(json, "spans"));
    vec_for_each(span, &events->spans) {
        int64_t row[7] = { span->start_ns, span_duration(span), (int64_t)span->number,
                           (int64_t)span->parent, span->is_unfinished };
        row[5] = page_labels_add(labels, profile, 0, span->labels);
        row[6] = page_labels_add(labels, profile, 0, span->attributes);
        add_row(json, NULL, 0, row, ARRAY_LEN(row));
    }
    json_close_array(json);
    json_open_array(json_key(json, "sums"));
    vec_for_each(sum, &events->span_sums) {
        int64_t row[] = { sum->start_ns,  sum->end_ns,
                          sum->count,     sum->duration_ns,
                          sum->is_nested, page_labels_add(labels, profile, 0, sum->labels) };
        add_row(json, NULL, 0, row, ARRAY_LEN(row));
    }
    json_close_array(json);
    json_add_int(json_key(json, "lostSpans"), events->lost_spans);
    json_add_bool(json_key(json, "countsAreUncertain"), events->are_counts_uncertain);
}

void page_events_add_json(const struct profile *profile, const struct events *events,
                          struct json *json)
{
    AUTO(page_labels_free) struct page_labels labels = { 0 };
    json_open_object(json);
    add_spans(profile, events, &labels, json);
    json_open_array(json_key(json, "markers"));
    vec_for_each(marker, &events->markers) {
        const char *name = profile_string(profile, marker->name);
        int64_t row[3] = { marker->time_ns, page_labels_add(&labels, profile, 0, marker->labels) };
        row[2] = page_labels_add(&labels, profile, 0, marker->attributes);
        add_row(json, &name, 1, row, ARRAY_LEN(row));
    }
    json_close_array(json);
    json_add_int(json_key(json, "droppedMarkers"), events->dropped_markers);
    json_open_array(json_key(json, "levels"));
    vec_for_each(level, &events->levels) {
        const char *texts[] = { profile_string(profile, level->name),
                                profile_string(profile, level->unit) };
        int64_t row[] = { level->time_ns, level->value,
                          page_labels_add(&labels, profile, 0, level->labels) };
        add_row(json, texts, ARRAY_LEN(texts), row, ARRAY_LEN(row));
    }
    json_close_array(json);
    page_labels_add_json(&labels, json_key(json, "labels"));
    json_close_object(json);
}
