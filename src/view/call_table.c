/* Lays it out, with every count in full. */
#include "view/call_table.h"

#include "base/units.h"
#include "profile/call_counts.h"
#include "view/table_line.h"

enum {
    FEW_CALLERS = 3,
    WIDTH = 13,
};

static void add_row(int64_t calls, const char *prefix, const char *name, size_t columns,
                    struct buffer *out)
{
    size_t line_start = out->len;
    buffer_printf(out, "%*s  %s", WIDTH, units_count((double)calls).text, prefix);
    size_t name_start = out->len;
    buffer_add_text(out, name);
    table_end_line(out, line_start, name_start, columns);
}

/* Returns the first edge of the next function. */
static const struct call_count *add_function(const struct display *display,
                                             const struct call_count *first,
                                             const struct call_count *end, size_t max_callers,
                                             size_t columns, struct buffer *out)
{
    add_row(first->callee_calls, "", display_name(display, first->callee)->text, columns, out);
    int64_t others = 0;
    const struct call_count *edge = first;
    for (; edge < end && edge->callee == first->callee; edge++) {
        if ((size_t)(edge - first) >= max_callers)
            others = value_add(others, edge->calls);
        else if (edge->caller != NO_CALLER)
            add_row(edge->calls, "  from ", display_name(display, edge->caller)->text, columns,
                    out);
    }
    if (others)
        add_row(others, "  from ", "others", columns, out);
    return edge;
}

void call_table_add(struct display *display, size_t max_functions, size_t columns,
                    struct buffer *out)
{
    AUTO(vec_release) vec_call_count counts = { 0 };
    call_counts_list(display, &counts);
    if (!counts.len)
        return;
    buffer_printf(out, "%s%*s  Function\n", out->len ? "\n" : "", WIDTH, "Calls");
    const struct call_count *edge = counts.items, *end = edge + counts.len;
    for (size_t rows = 0; edge < end && rows < max_functions; rows++)
        edge = add_function(display, edge, end, max_functions == SIZE_MAX ? SIZE_MAX : FEW_CALLERS,
                            columns, out);
    if (edge < end)
        buffer_add_text(out, "... and more, which -f top lists\n");
}
