/* Lays out a comparison for a terminal or a log. */
#include "view/comparison_words.h"
#include "view/group_tables.h"
#include "view/table_line.h"

enum {
    CHANGE_WIDTH = 15, /* in bytes, of which the ± takes two */
};

static void add_findings(const struct prose *prose, const char *title, const vec_finding *findings)
{
    struct buffer *out = prose->out;
    if (findings->len)
        buffer_printf(out, "\n%s\n", title);
    vec_for_each(finding, findings) {
        buffer_printf(out, "%*s  ", CHANGE_WIDTH,
                      spell_growth(finding->basis, &finding->estimate).text);
        prose_add_culprit(prose, finding);
        buffer_add_text(out, ": ");
        prose_add_cause(prose, finding);
        if (finding->callers.len) {
            buffer_printf(out, "\n%*s called from ", CHANGE_WIDTH, "");
            prose_add_callers(prose, finding);
        }
        buffer_add_char(out, '\n');
    }
}

static void add_costs(struct buffer *out, enum quantity quantity, const struct estimate *estimate,
                      struct amount change)
{
    for_each_side(side)
        buffer_printf(out, "%9s ", spell_cost(quantity, estimate->cost[side]).text);
    buffer_printf(out, "%*s", CHANGE_WIDTH, change.text);
}

static void add_totals(const struct prose *prose)
{
    struct buffer *out = prose->out;
    buffer_add_char(out, '\n');
    for_each_side(side) {
        buffer_printf(out, "%-5s %s (",
                      side == SIDE_BASE ? "Base:" : "New:", prose->comparison->titles[side]);
        prose_add_extent(prose, side);
        buffer_add_text(out, ")\n");
    }
    buffer_printf(out, "\n%9s %9s %*s  Per %s\n", "Base", "New", CHANGE_WIDTH - 1, "Change",
                  comparison_unit_of_work(prose->comparison));
    struct total_row rows[MAX_TOTAL_ROWS];
    size_t count = comparison_list_totals(prose->comparison, rows);
    for (const struct total_row *row = rows; row < rows + count; row++) {
        add_costs(out, row->quantity, row->estimate, row->change);
        buffer_printf(out, "  %s\n", row->title);
    }
}

static void add_groups(const struct comparison *comparison, struct buffer *out)
{
    const struct cost_table *table = &comparison->diff->table;
    double extents[SIDE_COUNT];
    for_each_side(side)
        extents[side] = table->per_second ? table->seconds[side] : (double)table->runs[side];
    group_tables_add_pair(comparison->inputs[SIDE_BASE].display,
                          comparison->inputs[SIDE_NEW].display, extents, comparison->columns, out);
}

static void add_functions(const struct prose *prose)
{
    const struct comparison *comparison = prose->comparison;
    const struct basis *basis = &comparison->diff->basis;
    struct buffer *out = prose->out;
    if (!comparison->changes->functions.len || diff_is_negligible(comparison->diff))
        return;
    buffer_printf(out, "\n%9s %9s %*s %*s  Function\n", "Self base", "Self new", CHANGE_WIDTH - 1,
                  "Self change", CHANGE_WIDTH - 1, "Total change");
    vec_for_each(change, &comparison->changes->functions) {
        if (!change->is_leading)
            continue;
        size_t start = out->len;
        add_costs(out, basis->quantity, &change->self, spell_growth(basis, &change->self));
        buffer_printf(out, " %*s  ", CHANGE_WIDTH, spell_growth(basis, &change->total).text);
        size_t name_start = out->len;
        prose_add_function(prose, change->function);
        table_end_line(out, start, name_start, comparison->columns);
    }
    buffer_add_char(out, '\n');
    prose_add_key(prose, basis);
    buffer_add_char(out, '\n');
}

void comparison_add_table(const struct comparison *comparison, struct buffer *out)
{
    const struct prose prose = { comparison, out, buffer_add_text };
    prose_add_verdict(&prose);
    buffer_add_char(out, '\n');
    prose_add_remedy(&prose);
    buffer_add_text(out, comparison->diff->obstacle ? "\n" : "");
    add_findings(&prose, "Regressions, the worst first:", &comparison->diff->regressions);
    add_findings(&prose, "In doubt:", &comparison->diff->suspects);
    add_totals(&prose);
    add_groups(comparison, out);
    add_functions(&prose);

    AUTO(interner_free) struct interner notes = { 0 };
    comparison_list_notes(comparison, &notes);
    comparison_list_notices(comparison, &notes);
    for (uint32_t id = 0; id < interner_count(&notes); id++)
        buffer_printf(out, "%s\n", (const char *)interner_bytes(&notes, id));
}
