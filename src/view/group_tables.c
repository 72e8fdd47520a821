/* Lays out columns of amounts beside each value of a label. */
#include "view/group_tables.h"

#include <sys/param.h>

#include "analysis/groups.h"
#include "view/table_line.h"

enum {
    MAX_CELLS = 8,
    MAX_PAIR_ROWS = 20,
};

struct row {
    struct amount cells[MAX_CELLS];
    size_t cell_count;
    const char *value;
};

/* The first row has the titles. */
typedef VEC(struct row) vec_row;

static const struct amount unknown = { "-" };

static void add_cell(struct row *row, struct amount cell)
{
    row->cells[row->cell_count++] = cell;
}

static void add_title(struct row *row, const char *title)
{
    snprintf(row->cells[row->cell_count++].text, sizeof(row->cells->text), "%s", title);
}

static void add_rows(const vec_row *rows, const char *key, size_t columns, struct buffer *out)
{
    size_t widths[MAX_CELLS] = { 0 };
    vec_for_each(row, rows)
        for (size_t i = 0; i < row->cell_count; i++)
            widths[i] = MAX(widths[i], strlen(row->cells[i].text));
    buffer_add_char(out, '\n');
    vec_for_each(row, rows) {
        size_t start = out->len;
        for (size_t i = 0; i < row->cell_count; i++)
            buffer_printf(out, "%*s  ", (int)widths[i], row->cells[i].text);
        size_t name_start = out->len;
        if (row == rows->items)
            buffer_printf(out, "By %s", key);
        else if (row->value)
            buffer_printf(out, "%s=%s", key, row->value);
        else
            buffer_printf(out, "(no %s)", key);
        table_end_line(out, start, name_start, columns);
    }
}

static void add_omitted(size_t count, size_t max_rows, const char *remedy, struct buffer *out)
{
    if (count > max_rows)
        buffer_printf(out, "... and %s more%s\n", units_count((double)(count - max_rows)).text,
                      remedy);
}

static struct amount cost_of_one(const struct measure *measure, const struct group *group)
{
    return group->spans.count
               ? measure_amount(measure, (double)group->cost / (double)group->spans.count)
               : unknown;
}

static struct amount time_of_one(int64_t total_ns, const struct group *group)
{
    return group->spans.count ? units_duration((double)total_ns / (double)group->spans.count)
                              : unknown;
}

static struct amount span_count(const struct group *group)
{
    return group->spans.count ? units_count((double)group->spans.count) : unknown;
}

static void add_span_notes(const struct profile *profile, const struct groups *groups,
                           const char *key, struct buffer *out)
{
    if (!groups_key_names_spans(key))
        return;
    if (groups->has_nested)
        buffer_add_text(out, "A span's cost leaves out the spans within it; --group-by root_span "
                             "counts them in.\n");
    if (profile->events.are_counts_uncertain)
        buffer_add_text(out, "Spans are not counted, since the selection keeps an unknown part of "
                             "them; widen it.\n");
    else if (profile->events.lost_spans)
        buffer_printf(out, "Spans that were lost, and are in no count: %s.\n",
                      units_count((double)profile->events.lost_spans).text);
}

/* Samples become CPU time: a fraction of one says little, and two profiles may differ in rate. */
static struct measure measure_for_one(const struct display *display)
{
    int cpu = profile_find_metric(display->profile, "cpu");
    return cpu >= 0 && strcmp(display->measure.name, "samples") == 0
               ? measure_of(display->profile, (uint32_t)cpu)
               : display->measure;
}

static void add_table(const struct display *display, const char *key, size_t max_rows,
                      size_t columns, struct buffer *out)
{
    const struct measure *measure = &display->measure;
    AUTO(groups_free) struct groups groups = { 0 };
    groups_find(&groups, display->profile, measure->metric, key);
    if (!groups.rows.len || !groups.rows.items[0].value)
        return;
    bool shows_cpu = measure_for_one(display).metric != measure->metric;
    const char *const titles[] = { "Total%",    "Total",  "Count", shows_cpu ? "CPU each" : "Each",
                                   "Mean time", "Longest" };
    AUTO(vec_release) vec_row rows = { 0 };
    vec_push(&rows, { 0 });
    for (size_t i = 0; i < (groups.counts_spans ? ARRAY_LEN(titles) : 2); i++)
        add_title(rows.items, titles[i]);
    for (size_t i = 0; i < MIN(groups.rows.len, max_rows); i++) {
        const struct group *group = &groups.rows.items[i];
        vec_push(&rows, { .value = group->value });
        struct row *row = &rows.items[rows.len - 1];
        add_cell(row, units_share((double)group->cost, (double)groups.total));
        add_cell(row, measure_amount(measure, (double)group->cost));
        if (!groups.counts_spans)
            continue;
        add_cell(row, span_count(group));
        add_cell(row, shows_cpu ? time_of_one(group->cpu_ns, group) : cost_of_one(measure, group));
        add_cell(row, time_of_one(group->spans.duration_ns, group));
        add_cell(row,
                 group->spans.count ? units_duration((double)group->spans.longest_ns) : unknown);
    }
    add_rows(&rows, key, columns, out);
    add_omitted(groups.rows.len, max_rows, ", which -f top lists", out);
    add_span_notes(display->profile, &groups, key, out);
}

void group_tables_add(const struct display *display, size_t max_rows, size_t columns,
                      struct buffer *out)
{
    vec_for_each(key, &display->shaping->groups)
        add_table(display, *key, max_rows, columns, out);
    if (!display->shaping->groups.len && events_has_spans(&display->profile->events))
        add_table(display, LABEL_SPAN, max_rows, columns, out);
}

/* One side of a comparison. */
struct side_groups {
    const struct display *display;
    double extent;
    struct measure measure;
    struct groups groups;
    struct interner values; /* their ids are the rows' places */
};

static void side_groups_find(struct side_groups *side, const char *key)
{
    side->measure = measure_for_one(side->display);
    groups_find(&side->groups, side->display->profile, side->measure.metric, key);
    vec_for_each(group, &side->groups.rows)
        if (group->value)
            interner_add_text(&side->values, group->value);
}

static void side_groups_free(struct side_groups *side)
{
    groups_free(&side->groups);
    interner_free(&side->values);
}

static const struct group *side_group(const struct side_groups *side, const char *value)
{
    static const struct group absent;
    uint32_t id;
    return interner_find(&side->values, value, strlen(value), &id) ? &side->groups.rows.items[id]
                                                                   : &absent;
}

static struct row pair_row(const struct side_groups *const sides[2], const char *value,
                           bool counts_spans)
{
    struct row row = { .value = value };
    for (int i = 0; i < 2; i++)
        add_cell(&row, units_share((double)side_group(sides[i], value)->cost,
                                   (double)sides[i]->groups.total));
    for (int i = 0; counts_spans && i < 2; i++)
        add_cell(&row, span_count(side_group(sides[i], value)));
    for (int i = 0; i < 2; i++) {
        const struct group *group = side_group(sides[i], value);
        add_cell(&row, counts_spans ? cost_of_one(&sides[i]->measure, group)
                                    : measure_amount(&sides[i]->measure,
                                                     (double)group->cost / sides[i]->extent));
    }
    return row;
}

static void add_pair_table(const struct display *base_display, const struct display *new_display,
                           const double extents[2], const char *key, size_t columns,
                           struct buffer *out)
{
    AUTO(side_groups_free) struct side_groups base = { base_display, extents[0] };
    AUTO(side_groups_free) struct side_groups new = { new_display, extents[1] };
    side_groups_find(&base, key);
    side_groups_find(&new, key);
    const struct side_groups *const sides[] = { &base, &new };
    AUTO(interner_free) struct interner values = { 0 };
    for (uint32_t place = 0; place < MAX(base.groups.rows.len, new.groups.rows.len); place++)
        for (int i = 2; i--;)
            if (place < interner_count(&sides[i]->values))
                interner_add_text(&values, sides[i]->groups.rows.items[place].value);
    if (!interner_count(&values))
        return;

    bool counts_spans = base.groups.counts_spans && new.groups.counts_spans;
    const char *const span_titles[] = { "Base%",     "New%",     "Base count", "New count",
                                        "Base each", "New each", NULL };
    const char *const plain_titles[] = { "Base%", "New%", "Base", "New", NULL };
    AUTO(vec_release) vec_row rows = { 0 };
    vec_push(&rows, { 0 });
    for (const char *const *title = counts_spans ? span_titles : plain_titles; *title; title++)
        add_title(rows.items, *title);
    for (uint32_t id = 0; id < MIN(interner_count(&values), MAX_PAIR_ROWS); id++)
        vec_push(&rows, pair_row(sides, interner_bytes(&values, id), counts_spans));
    add_rows(&rows, key, columns, out);
    add_omitted(interner_count(&values), MAX_PAIR_ROWS, "", out);
    add_span_notes(new_display->profile, &new.groups, key, out);
}

void group_tables_add_pair(const struct display *base, const struct display *new,
                           const double extents[2], size_t columns, struct buffer *out)
{
    vec_for_each(key, &new->shaping->groups)
        add_pair_table(base, new, extents, *key, columns, out);
}
