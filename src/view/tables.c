/* Lays out the table of hottest functions and the call tree. */
#include "view/tables.h"

#include <math.h>
#include <sys/param.h>

#include "analysis/allocation_sites.h"
#include "analysis/hottest.h"
#include "base/clock.h"
#include "profile/calltree.h"
#include "profile/coverage.h"
#include "view/call_table.h"
#include "view/group_tables.h"
#include "view/table_line.h"

enum {
    SCREEN_FUNCTIONS = 25,
    SCREEN_TASKS = 5,
    SCREEN_CALLEES = 8,
    SCREEN_GROUPS = 15,
    SCREEN_SITES = 5,
    MAX_SITES = 20,
    TREE_SMALLEST_PART = 1000, /* a branch below a thousandth of the total is not opened */
    TREE_MAX_INDENT = 100,
};

struct table {
    const struct display *display;
    struct buffer *out;
    int64_t total;
    double whole; /* of which shares are given. As in pprof, negative values count by their size */
    int amount_width;
    size_t columns;
};

static struct table table_for(const struct display *display, int64_t total, size_t columns,
                              struct buffer *out)
{
    int64_t negative = 0;
    for (uint32_t sample = 0; sample < profile_sample_count(display->profile); sample++)
        negative = value_add(negative, MIN(display_value(display, sample), 0));
    double whole = (double)total - 2 * (double)negative;
    int width = (int)strlen(measure_amount(&display->measure, negative ? -whole : whole).text);
    int least = display->measure.quantity == QUANTITY_COUNT && !display->measure.decimals ? 5 : 8;
    return (struct table){ display, out, total, whole, width > least ? width : least, columns };
}

static void add_cost(const struct table *table, int64_t value)
{
    buffer_printf(table->out, "%6s %*s  ", units_share(fabs((double)value), table->whole).text,
                  table->amount_width,
                  measure_amount(&table->display->measure, (double)value).text);
}

static void add_cost_title(const struct table *table, const char *title)
{
    buffer_printf(table->out, "%5s%% %*s  ", title, table->amount_width, title);
}

/* Ends the line that began at `line_start`. */
static void add_name(const struct table *table, size_t line_start, uint32_t id)
{
    const struct name *name = display_name(table->display, id);
    size_t name_start = table->out->len;
    buffer_add(table->out, name->text, name->size);
    table_end_line(table->out, line_start, name_start, table->columns);
}

static void add_functions(const struct table *table, const struct hottest *hottest, size_t max_rows,
                          const char *title)
{
    if (!hottest->functions.len)
        return;
    add_cost_title(table, "Self");
    add_cost_title(table, "Total");
    buffer_printf(table->out, "%s\n", title);
    for (size_t i = 0; i < hottest->functions.len && i < max_rows; i++) {
        size_t line_start = table->out->len;
        add_cost(table, hottest->functions.items[i].self);
        add_cost(table, hottest->functions.items[i].total);
        add_name(table, line_start, hottest->functions.items[i].name);
    }
}

/* An allocation's own function is mostly a container's or an interpreter's, which says little. */
static void add_allocation_sites(const struct table *table, struct display *display,
                                 size_t max_rows)
{
    if (!display->profile->metrics.items[display->measure.metric].traits.samples_heap ||
        !table->total)
        return;
    AUTO(allocation_sites_free) struct allocation_sites sites = { 0 };
    allocation_sites_find(&sites, display);
    add_cost_title(table, "Total");
    buffer_add_text(table->out, "Allocated by\n");
    for (size_t i = 0; i < sites.rows.len && i < max_rows; i++) {
        size_t line_start = table->out->len;
        add_cost(table, sites.rows.items[i].value);
        size_t name_start = table->out->len;
        buffer_add_text(table->out, sites.rows.items[i].name);
        table_end_line(table->out, line_start, name_start, table->columns);
    }
    if (sites.in_imports)
        buffer_printf(table->out, "... and %s while modules were imported\n",
                      measure_amount(&display->measure, (double)sites.in_imports).text);
    buffer_add_char(table->out, '\n');
}

static void add_tasks(const struct table *table, const struct hottest *hottest, enum name_role role,
                      size_t max_rows)
{
    size_t rows = 0;
    vec_for_each(task, &hottest->tasks) {
        if (display_name(table->display, task->name)->role != role || rows == max_rows)
            continue;
        if (!rows++) {
            buffer_add_char(table->out, '\n');
            add_cost_title(table, "Total");
            buffer_add_text(table->out, role == NAME_PROCESS ? "Process\n" : "Thread\n");
        }
        size_t line_start = table->out->len;
        add_cost(table, task->total);
        add_name(table, line_start, task->name);
    }
}

static void add_total(const struct display *display, int64_t total, struct buffer *out)
{
    const struct profile *profile = display->profile;
    const struct measure *measure = &display->measure;
    buffer_printf(out, "Total: %s %s", measure_amount(measure, (double)total).text, measure->name);
    if (profile->period_ns && strcmp(measure->name, "samples") == 0)
        buffer_printf(
            out, " at %s Hz",
            units_count(round(100.0 * NS_PER_SECOND / (double)profile->period_ns) / 100).text);
    if (profile->duration_ns)
        buffer_printf(out, " in %s", units_duration((double)coverage_recorded_ns(profile)).text);
    if (profile->metrics.len > 1) {
        buffer_add_text(out, " (metrics: ");
        measure_list(profile, out);
        buffer_add_char(out, ')');
    }
    buffer_add_char(out, '\n');
}

static void add_heading(const struct table *table)
{
    const struct display *display = table->display;
    struct buffer *out = table->out;
    const struct profile *profile = display->profile;
    const struct sample_counts *counts = &profile->counts;
    const char *target = profile_fact(profile, "target");
    if (target)
        buffer_printf(out, "Target: %s\n", target);
    add_total(display, table->total, out);
    if (table->whole > (double)table->total)
        buffer_printf(
            out, "Note: some values are negative, so shares are of %s, the sum without signs\n",
            measure_amount(&display->measure, table->whole).text);
    if (counts->lost || sample_counts_truncated(counts))
        buffer_printf(out, "Of %s samples taken, %s were lost and %s cut short.\n",
                      units_count((double)sample_counts_taken(counts)).text,
                      units_count((double)counts->lost).text,
                      units_count((double)sample_counts_truncated(counts)).text);
    vec_for_each(notice, &profile->notices)
        buffer_printf(out, "Note: %s\n", profile_string(profile, notice->text));
    AUTO(buffer_free) struct buffer gaps = { 0 };
    if (coverage_describe(profile, &gaps))
        buffer_printf(out, "Note: %s\n", buffer_text(&gaps));
    buffer_add_char(out, '\n');
}

static void add_top(struct display *display, size_t max_functions, size_t max_tasks, size_t columns,
                    struct buffer *out)
{
    AUTO(hottest_free) struct hottest hottest = { 0 };
    hottest_find(&hottest, display);
    struct table table = table_for(display, hottest.total, columns, out);
    add_heading(&table);
    add_allocation_sites(&table, display, max_functions == SIZE_MAX ? MAX_SITES : SCREEN_SITES);
    add_functions(&table, &hottest, max_functions, "Function");
    if (hottest.functions.len > max_functions)
        buffer_printf(out, "... and %s more, which -f top lists\n",
                      units_count((double)(hottest.functions.len - max_functions)).text);
    call_table_add(display, max_functions == SIZE_MAX ? SIZE_MAX : SCREEN_CALLEES, columns, out);
    add_tasks(&table, &hottest, NAME_PROCESS, max_tasks);
    add_tasks(&table, &hottest, NAME_THREAD, max_tasks);
    group_tables_add(display, max_tasks == SIZE_MAX ? SIZE_MAX : SCREEN_GROUPS, columns, out);
}

int top_write(struct display *display, struct buffer *out, struct error *err)
{
    add_top(display, SIZE_MAX, SIZE_MAX, 0, out);
    return 0;
}

void top_add_screen(struct display *display, size_t columns, struct buffer *out)
{
    add_top(display, SCREEN_FUNCTIONS, SCREEN_TASKS, columns, out);
}

void top_add_table(struct display *display, struct display *own, size_t max_rows, size_t columns,
                   struct buffer *out)
{
    AUTO(hottest_free) struct hottest hottest = { 0 };
    hottest_find(&hottest, own ?: display);
    struct table table = table_for(own ?: display, hottest.total, columns, out);
    add_allocation_sites(&table, display, SCREEN_SITES);
    add_functions(&table, &hottest, max_rows,
                  own ? "Function (own code; --frames all shows the rest)" : "Function");
    call_table_add(display, SCREEN_CALLEES, columns, out);
    group_tables_add(display, max_rows, columns, out);
}

static void add_indent(struct buffer *out, size_t depth)
{
    size_t level = depth - 1;
    buffer_printf(out, "%*s", 2 * (int)(level < TREE_MAX_INDENT ? level : TREE_MAX_INDENT), "");
    if (level > TREE_MAX_INDENT)
        buffer_printf(out, "[%zu] ", depth);
}

static bool is_large(const struct table *table, const struct call_node *node)
{
    return fabs((double)node->total) >= floor(table->whole / TREE_SMALLEST_PART);
}

/* One line for the node and the small siblings that follow it. Returns the last of them. */
static uint32_t add_small_branches(const struct table *table, const struct calltree *tree,
                                   uint32_t node, size_t depth)
{
    int64_t total = 0;
    size_t count = 0;
    for (uint32_t next = node; next && !is_large(table, &tree->nodes.items[next]);
         next = tree->nodes.items[next].next_sibling, count++) {
        total = value_add(total, tree->nodes.items[next].total);
        node = next;
    }
    add_cost(table, total);
    buffer_printf(table->out, "%*s  ", 7 + table->amount_width, "");
    add_indent(table->out, depth);
    buffer_printf(table->out, "... %s more below 0.1%%\n", units_count((double)count).text);
    return node;
}

int tree_write(struct display *display, struct buffer *out, struct error *err)
{
    AUTO(calltree_free) struct calltree tree = { 0 };
    calltree_build(&tree, display);
    struct table table = table_for(display, tree.nodes.items[0].total, 0, out);
    add_heading(&table);
    add_cost_title(&table, "Total");
    add_cost_title(&table, "Self");
    buffer_add_text(out, "Call tree\n");

    size_t depth = 0;
    for (uint32_t id = calltree_next(&tree, 0, true, &depth); id;) {
        const struct call_node *node = &tree.nodes.items[id];
        bool is_shown = is_large(&table, node);
        if (is_shown) {
            add_cost(&table, node->total);
            add_cost(&table, node->self);
            add_indent(out, depth);
            add_name(&table, out->len, node->name);
        } else {
            id = add_small_branches(&table, &tree, id, depth);
        }
        id = calltree_next(&tree, id, is_shown, &depth);
    }
    return 0;
}
