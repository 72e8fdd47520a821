/* Lists the formats of a comparison, and writes those that show whole stacks. */
#include "view/comparison.h"

#include "base/alloc.h"
#include "base/clock.h"
#include "view/comparison_words.h"
#include "view/flame.h"

enum comparison_format {
    COMPARISON_TABLE,
    COMPARISON_MARKDOWN,
    COMPARISON_JSON,
    COMPARISON_HTML,
    COMPARISON_SVG,
    COMPARISON_FOLDED,
};

static const struct format formats[] = {
    [COMPARISON_TABLE] = { "top" },
    [COMPARISON_MARKDOWN] = { "md", { ".md", ".markdown" } },
    [COMPARISON_JSON] = { "json", { ".json" } },
    [COMPARISON_HTML] = { "html", { ".html" } },
    [COMPARISON_SVG] = { "svg", { ".svg" } },
    [COMPARISON_FOLDED] = { "folded", { ".folded", ".txt" } },
};

const struct format_list comparison_formats = { formats, ARRAY_LEN(formats) };

static int compare_lines(const void *left, const void *right)
{
    return strcmp(*(const char *const *)left, *(const char *const *)right);
}

/* "STACK BASE NEW" with the costs per run as measured, which flamegraph.pl also draws. */
static void add_folded(const struct cost_table *table, struct buffer *out)
{
    AUTO(interner_free) struct interner texts = { 0 };
    AUTO(vec_release) vec_text lines = { 0 };
    AUTO(buffer_free) struct buffer line = { 0 };
    double unit = table->quantity == QUANTITY_TIME ? NS_PER_US : 1;
    vec_for_each(path, &table->paths) {
        line.len = 0;
        for (size_t depth = 0; depth < path->len; depth++) {
            const struct function *function = &table->functions.items[path->functions[depth]];
            for (const char *next = function_name(function); *next; next++)
                buffer_add_char(&line, *next == ';' ? ':' : *next);
            buffer_add_text(&line, depth + 1 < path->len ? ";" : "");
        }
        for_each_side(side) {
            buffer_add_char(&line, ' ');
            units_add_fixed(&line, value_round(path->cost[side] / unit * 1000), 3);
        }
        vec_push(&lines, interner_bytes(&texts, interner_add(&texts, line.items, line.len)));
    }
    vec_sort(&lines, compare_lines);
    vec_for_each(text, &lines)
        buffer_printf(out, "%s\n", *text);
}

/* A side's display with the cost table's names and unit: the graph pairs what the gate pairs. */
static struct display *align_display(const struct basis *basis, enum side side)
{
    const struct cost_table *table = basis->table;
    const struct display *given = basis->inputs[side].display;
    struct display *display = display_new(given->profile, given->shaping);
    display->measure.quantity = table->quantity;
    display->measure.scale = table->scale[side];
    for (size_t id = 0; id < display->names.len; id++) {
        struct name *name = &display->names.items[id];
        if (given->shaping->lines && name->frame->line)
            continue;
        name->text =
            function_name(&table->functions.items[table->function_of_name[side].items[id]]);
        name->size = strlen(name->text);
    }
    return display;
}

typedef VEC(struct flame_figure) vec_figure;

static void add_figure(vec_figure *figures, const struct basis *basis, const char *function,
                       const struct estimate *estimate)
{
    vec_push(figures, { function, estimate->cost[SIDE_BASE], estimate->cost[SIDE_NEW],
                        estimate->growth, spell_change(estimate, basis->whole) });
}

static void list_figures(const struct comparison *comparison, const struct basis *basis,
                         const vec_finding *findings, vec_figure *figures)
{
    const struct diff *diff = comparison->diff;
    if (basis == &diff->basis) {
        add_figure(figures, basis, "", &diff->total);
        vec_for_each(change, &comparison->changes->functions) {
            const char *name = function_name(&diff->table.functions.items[change->function]);
            add_figure(figures, basis, name, &change->total);
            add_figure(figures, basis, name, &change->self);
        }
    } else if (basis == &comparison->checks->waiting.basis) {
        add_figure(figures, basis, "", &comparison->checks->waiting.total);
    }
    vec_for_each(finding, findings)
        if (finding->basis == basis)
            add_figure(figures, basis, finding_name(finding), &finding->estimate);
}

static void add_graph(const struct comparison *comparison,
                      void (*draw)(const struct flame_diff *, struct buffer *), struct buffer *out)
{
    const struct diff *diff = comparison->diff;
    const vec_finding *findings = diff->regressions.len ? &diff->regressions : &diff->suspects;
    /* The graph is of the metric in which the worst finding lies. */
    const struct basis *basis =
        findings->len && findings->items[0].basis->table ? findings->items[0].basis : &diff->basis;
    const struct cost_table *table = basis->table;
    AUTO(display_freep) struct display *base = align_display(basis, SIDE_BASE);
    AUTO(display_freep) struct display *new = align_display(basis, SIDE_NEW);
    AUTO(buffer_free) struct buffer summary = { 0 };
    prose_add_conclusion(&(struct prose){ comparison, &summary, buffer_add_text });

    AUTO_FREE struct amount *changes = alloc_zeroed(findings->len + 1, sizeof(*changes));
    AUTO_FREE struct flame_blame *blamed = alloc_zeroed(findings->len + 1, sizeof(*blamed));
    for (size_t i = 0; i < findings->len; i++) {
        changes[i] = spell_change(&findings->items[i].estimate, findings->items[i].basis->whole);
        blamed[i].function = finding_name(&findings->items[i]);
        blamed[i].note = changes[i].text;
    }

    AUTO(interner_free) struct interner notes = { 0 };
    AUTO(vec_release) vec_text notices = { 0 };
    comparison_list_notes(comparison, &notes);
    for (uint32_t id = 0; id < interner_count(&notes); id++)
        vec_push(&notices, interner_bytes(&notes, id));

    AUTO(buffer_free) struct buffer key = { 0 };
    prose_add_key(&(struct prose){ comparison, &key, buffer_add_text }, basis);
    vec_push(&notices, buffer_text(&key));

    AUTO(vec_release) vec_figure figures = { 0 };
    list_figures(comparison, basis, findings, &figures);
    draw(
        &(struct flame_diff){
            .base = { base, comparison->titles[SIDE_BASE], 1 / (double)table->runs[SIDE_BASE] },
            .new = { new, comparison->titles[SIDE_NEW], 1 / (double)table->runs[SIDE_NEW] },
            .figures = figures.items,
            .figure_count = figures.len,
            .drift = basis == &diff->basis ? 1 + comparison->changes->drift.growth : 1,
            .whole = basis->whole,
            .verdict = verdict_name(diff->verdict),
            .summary = buffer_text(&summary),
            .blamed = blamed,
            .blamed_count = findings->len,
            .notices = notices.items,
            .notice_count = notices.len,
        },
        out);
}

void comparison_render(const struct format *format, const struct comparison *comparison,
                       struct buffer *out)
{
    switch ((enum comparison_format)(format - formats)) {
    case COMPARISON_TABLE:
        comparison_add_table(comparison, out);
        break;
    case COMPARISON_MARKDOWN:
        comparison_add_markdown(comparison, out);
        break;
    case COMPARISON_JSON:
        comparison_add_json(comparison, out);
        break;
    case COMPARISON_HTML:
        add_graph(comparison, html_write_diff, out);
        break;
    case COMPARISON_SVG:
        add_graph(comparison, svg_write_diff, out);
        break;
    case COMPARISON_FOLDED:
        add_folded(&comparison->diff->table, out);
        break;
    }
}
