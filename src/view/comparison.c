/* Lists the formats of a comparison, and writes it as folded text. */
#include "view/comparison.h"

#include "base/clock.h"
#include "view/comparison_words.h"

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

/* "STACK BASE NEW" with the costs as measured, which flamegraph.pl also draws. */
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
            for (const char *next = function_label(function); *next; next++)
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
        comparison_add_graph(comparison, html_write_diff, out);
        break;
    case COMPARISON_SVG:
        comparison_add_graph(comparison, svg_write_diff, out);
        break;
    case COMPARISON_FOLDED:
        add_folded(&comparison->diff->table, out);
        break;
    }
}
