/* Writes a comparison as Markdown for a pull request or a job summary. */
#include "view/comparison_words.h"

enum {
    MAX_NAME_SIZE = 300, /* keeps the whole within a comment's 65,536 characters */
};

/* GitHub makes a link of whatever has "://" or "www.", even within <code>. */
static bool would_start_link(const char *text, size_t at)
{
    return strncmp(text + at, "://", 3) == 0 ||
           (at >= 3 && strncasecmp(text + at - 3, "www.", 4) == 0);
}

/* Entities are text to every renderer, in a table too, where a backslash is not. */
static void add_escaped(struct buffer *out, const char *text, size_t size)
{
    for (size_t i = 0; i < size; i++) {
        if (strchr("\\`*_[]<>&|~!#@$", text[i]) || would_start_link(text, i))
            buffer_printf(out, "&#%d;", text[i]);
        else
            buffer_add_char(out, text[i]);
    }
}

static void add_code(struct buffer *out, const char *name)
{
    size_t whole = strlen(name), size = whole < MAX_NAME_SIZE ? whole : MAX_NAME_SIZE;
    while (size < whole && (name[size] & 0xc0) == 0x80)
        size--;
    const char *cut = size < whole ? "..." : "";
    if (size && strcspn(name, "\\`<>&|") >= size) {
        buffer_printf(out, "`%.*s%s`", (int)size, name, cut);
        return;
    }
    buffer_add_text(out, "<code>");
    add_escaped(out, name, size);
    buffer_printf(out, "%s</code>", cut);
}

static void add_findings(const struct prose *prose, const char *title, const vec_finding *findings)
{
    struct buffer *out = prose->out;
    if (findings->len)
        buffer_printf(out, "\n| %s | Change | Cause | Called from |\n|---|--:|---|---|\n", title);
    vec_for_each(finding, findings) {
        buffer_add_text(out, "| ");
        prose_add_culprit(prose, finding);
        buffer_printf(out, " | %s | ", spell_growth(finding->basis, &finding->estimate).text);
        prose_add_cause(prose, finding);
        buffer_add_text(out, " | ");
        prose_add_callers(prose, finding);
        buffer_add_text(out, " |\n");
    }
}

static void add_costs(struct buffer *out, enum quantity quantity, const struct estimate *estimate,
                      struct amount change)
{
    for_each_side(side)
        buffer_printf(out, " | %s", spell_cost(quantity, estimate->cost[side]).text);
    buffer_printf(out, " | %s", change.text);
}

static void add_totals(const struct prose *prose)
{
    struct buffer *out = prose->out;
    buffer_add_char(out, '\n');
    for_each_side(side) {
        buffer_add_text(out, side == SIDE_BASE ? "- Base: " : "- New: ");
        add_code(out, prose->comparison->titles[side]);
        buffer_add_text(out, ", ");
        prose_add_extent(prose, side);
        buffer_add_char(out, '\n');
    }
    buffer_printf(out, "\n| Per %s | Base | New | Change |\n|---|--:|--:|--:|\n",
                  comparison_unit_of_work(prose->comparison));
    struct total_row rows[MAX_TOTAL_ROWS];
    size_t count = comparison_list_totals(prose->comparison, rows);
    for (const struct total_row *row = rows; row < rows + count; row++) {
        buffer_printf(out, "| %s", row->title);
        add_costs(out, row->quantity, row->estimate, row->change);
        buffer_add_text(out, " |\n");
    }
}

static void add_functions(const struct prose *prose)
{
    const struct basis *basis = &prose->comparison->diff->basis;
    const struct changes *changes = prose->comparison->changes;
    struct buffer *out = prose->out;
    if (!changes->functions.len || diff_is_negligible(prose->comparison->diff))
        return;
    buffer_add_text(out, "\n| Function | Self base | Self new | Self change | Total change |\n"
                         "|---|--:|--:|--:|--:|\n");
    vec_for_each(change, &changes->functions) {
        if (!change->is_leading)
            continue;
        buffer_add_text(out, "| ");
        prose_add_function(prose, change->function);
        add_costs(out, basis->quantity, &change->self, spell_growth(basis, &change->self));
        buffer_printf(out, " | %s |\n", spell_growth(basis, &change->total).text);
    }
    buffer_add_char(out, '\n');
    prose_add_key(prose, basis);
    buffer_add_char(out, '\n');
}

void comparison_add_markdown(const struct comparison *comparison, struct buffer *out)
{
    const struct prose prose = { comparison, out, add_code };
    bool is_partial =
        comparison->diff->verdict == VERDICT_PASS && comparison->changes->unjudged.len;
    buffer_printf(out, "### hotwalk: %s%s\n\n", verdict_name(comparison->diff->verdict),
                  is_partial ? ", but not all was judged" : "");
    prose_add_conclusion(&prose);
    buffer_add_char(out, '\n');
    add_findings(&prose, "Regression", &comparison->diff->regressions);
    add_findings(&prose, "In doubt", &comparison->diff->suspects);
    add_totals(&prose);
    add_functions(&prose);

    AUTO(interner_free) struct interner notes = { 0 };
    comparison_list_notes(comparison, &notes);
    comparison_list_notices(comparison, &notes);
    for (uint32_t id = 0; id < interner_count(&notes); id++) {
        buffer_add_text(out, id ? "- " : "\n- ");
        add_escaped(out, interner_bytes(&notes, id), interner_size(&notes, id));
        buffer_add_char(out, '\n');
    }
}
