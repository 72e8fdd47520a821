/* Gives the page and the SVG a comparison's stacks, with the words and figures of its verdict. */
#include "view/comparison_words.h"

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
            function_label(&table->functions.items[table->function_of_name[side].items[id]]);
        name->size = strlen(name->text);
    }
    return display;
}

static const char *finding_label(const struct finding *finding)
{
    return finding->function == NO_FUNCTION
               ? finding_name(finding)
               : function_label(&finding->basis->table->functions.items[finding->function]);
}

typedef VEC(struct flame_figure) vec_figure;

static void add_figure(vec_figure *figures, const struct basis *basis, const char *function,
                       const struct estimate *estimate)
{
    vec_push(figures, { function, estimate->cost[SIDE_BASE], estimate->cost[SIDE_NEW],
                        estimate->growth, spell_growth(basis, estimate) });
}

static void list_figures(const struct comparison *comparison, const struct basis *basis,
                         const vec_finding *findings, vec_figure *figures)
{
    const struct diff *diff = comparison->diff;
    if (basis == &diff->basis) {
        add_figure(figures, basis, "", &diff->total);
        vec_for_each(change, &comparison->changes->functions) {
            const char *name = function_label(&diff->table.functions.items[change->function]);
            add_figure(figures, basis, name, &change->total);
            add_figure(figures, basis, name, &change->self);
        }
    } else if (basis == &comparison->checks->waiting.basis) {
        add_figure(figures, basis, "", &comparison->checks->waiting.total);
    }
    vec_for_each(finding, findings)
        if (finding->basis == basis)
            add_figure(figures, basis, finding_label(finding), &finding->estimate);
}

/* What stands above the graph. */
struct header {
    const struct comparison *comparison;
    struct buffer text;    /* being put together */
    struct interner texts; /* holds the finished ones */
    VEC(struct flame_blame) blamed;
    vec_text totals, notices, own;
};

static void header_free(struct header *header)
{
    buffer_free(&header->text);
    interner_free(&header->texts);
    vec_free(&header->blamed);
    vec_free(&header->totals);
    vec_free(&header->notices);
    vec_free(&header->own);
}

static const char *take_text(struct header *header)
{
    uint32_t id = interner_add_text(&header->texts, buffer_text(&header->text));
    header->text.len = 0;
    return interner_bytes(&header->texts, id);
}

/* A process is no function, so what it calls stands for it. */
static const char *find_frame(const struct finding *finding, const struct basis *drawn)
{
    if (finding->basis != drawn || finding->function == NO_FUNCTION)
        return "";
    const struct function *functions = drawn->table->functions.items;
    if (!(functions[finding->function].flags & FUNCTION_TASK))
        return finding_label(finding);
    return finding->callee == NO_FUNCTION ? "" : function_label(&functions[finding->callee]);
}

static void add_blame(struct header *header, const struct prose *prose,
                      const struct finding *finding, const struct basis *drawn)
{
    const struct basis *basis = finding->basis;
    struct flame_blame blame = { finding_label(finding), .frame = find_frame(finding, drawn) };
    if (finding->line)
        buffer_printf(prose->out, "(%s:%u) ", finding->file, finding->line);
    buffer_printf(prose->out, "%s in ", spell_growth(basis, &finding->estimate).text);
    prose_add_metric(prose, basis->metric);
    buffer_add_text(prose->out, ": ");
    prose_add_cause(prose, finding);
    if (finding_has_callers(finding)) {
        buffer_add_text(prose->out, "; called from ");
        prose_add_callers(prose, finding);
    }
    blame.note = take_text(header);
    vec_push(&header->blamed, blame);
}

static void list_totals(struct header *header)
{
    struct total_row rows[MAX_TOTAL_ROWS];
    size_t count = comparison_list_totals(header->comparison, rows);
    for (const struct total_row *row = rows; row < rows + count; row++) {
        buffer_printf(&header->text, "%s: %s \u2192 %s (%s)", row->title,
                      spell_cost(row->quantity, row->estimate->cost[SIDE_BASE]).text,
                      spell_cost(row->quantity, row->estimate->cost[SIDE_NEW]).text,
                      row->change.text);
        vec_push(&header->totals, take_text(header));
    }
}

static void list_notices(struct header *header, const struct prose *prose,
                         const struct basis *basis)
{
    AUTO(interner_free) struct interner notes = { 0 };
    comparison_list_notes(header->comparison, &notes);
    for (uint32_t id = 0; id < interner_count(&notes); id++) {
        buffer_add_text(&header->text, interner_bytes(&notes, id));
        vec_push(&header->notices, take_text(header));
    }
    prose_add_key(prose, basis);
    vec_push(&header->notices, take_text(header));
}

void comparison_add_graph(const struct comparison *comparison,
                          void (*draw)(const struct flame_diff *, struct buffer *),
                          struct buffer *out)
{
    const struct diff *diff = comparison->diff;
    const vec_finding *findings = diff->regressions.len ? &diff->regressions : &diff->suspects;
    /* The graph is of the metric in which the worst finding lies. */
    const struct basis *basis =
        findings->len && findings->items[0].basis->table ? findings->items[0].basis : &diff->basis;
    const struct cost_table *table = basis->table;
    AUTO(display_freep) struct display *base = align_display(basis, SIDE_BASE);
    AUTO(display_freep) struct display *new = align_display(basis, SIDE_NEW);

    AUTO(header_free) struct header header = { comparison };
    const struct prose prose = { comparison, &header.text, buffer_add_text };
    prose_add_conclusion(&prose);
    const char *summary = take_text(&header);
    vec_for_each(finding, findings)
        add_blame(&header, &prose, finding, basis);
    list_totals(&header);
    list_notices(&header, &prose, basis);
    vec_for_each(function, &table->functions)
        if (function_is_familiar(function) &&
            function->total[SIDE_BASE] + function->total[SIDE_NEW] > 0)
            vec_push(&header.own, function_label(function));

    AUTO(vec_release) vec_figure figures = { 0 };
    list_figures(comparison, basis, findings, &figures);
    draw(
        &(struct flame_diff){
            .base = { base, comparison->titles[SIDE_BASE], 1 / (double)table->runs[SIDE_BASE] },
            .new = { new, comparison->titles[SIDE_NEW], 1 / (double)table->runs[SIDE_NEW] },
            .figures = figures.items,
            .figure_count = figures.len,
            .drift = basis == &diff->basis ? 1 + comparison->changes->drift.growth : 1,
            .whole = basis->is_idle ? 0 : basis->whole,
            .per = comparison_unit_of_work(comparison),
            .verdict = verdict_name(diff->verdict),
            .is_partial = diff->verdict == VERDICT_PASS && comparison->changes->unjudged.len,
            .summary = summary,
            .blamed = header.blamed.items,
            .blamed_count = header.blamed.len,
            .totals = header.totals,
            .notices = header.notices,
            .own_functions = header.own,
        },
        out);
}
