/* Words one finding: who, how much, why, and called from where. */
#include <ctype.h>

#include "base/text.h"
#include "view/comparison_words.h"

enum {
    SHOWN_CALLERS = 3,
};

static const struct function *function_of(const struct finding *finding, uint32_t id)
{
    return &finding->basis->table->functions.items[id];
}

const char *finding_name(const struct finding *finding)
{
    return finding->function == NO_FUNCTION
               ? "[whole run]"
               : function_name(function_of(finding, finding->function));
}

void prose_add_metric(const struct prose *prose, const char *metric)
{
    static const char *const titles[][2] = {
        { "samples", "CPU time" },
        { "cpu", "CPU time" },
        { "wall", "wall time" },
        { "waiting", "waiting" },
        { "peak", "peak memory" },
        { "live", "live bytes" },
        { "allocated", "allocated bytes" },
        { "heap_peak", "the heap's peak" },
    };
    /* Another tool's bare counts may be of anything. */
    bool is_count = prose->comparison->diff->table.quantity == QUANTITY_COUNT;
    for (size_t i = is_count; i < ARRAY_LEN(titles); i++) {
        if (strcmp(metric, titles[i][0]) == 0) {
            buffer_add_text(prose->out, titles[i][1]);
            return;
        }
    }
    prose->add_name(prose->out, metric);
}

static void add_name(const struct prose *prose, const struct finding *finding)
{
    if (finding->function == NO_FUNCTION) {
        buffer_add_text(prose->out, "the run as a whole");
        return;
    }
    AUTO(buffer_free) struct buffer name = { 0 }, file = { 0 };
    buffer_add_text(&name, finding_name(finding));
    if (finding->line) {
        buffer_printf(&file, " (%s)", finding->file);
        name.len -= text_ends_with(buffer_text(&name), buffer_text(&file)) ? file.len : 0;
        buffer_printf(&name, " (%s:%u)", finding->file, finding->line);
    }
    prose->add_name(prose->out, buffer_text(&name));
    prose_add_guess(prose, function_of(finding, finding->function));
}

void prose_add_culprit(const struct prose *prose, const struct finding *finding)
{
    if (finding->basis == &prose->comparison->diff->basis)
        prose_add_function(prose, finding->function);
    else
        add_name(prose, finding);
}

void prose_add_growth(const struct prose *prose, const struct finding *finding, const char *verb)
{
    const struct basis *basis = finding->basis;
    add_name(prose, finding);
    if (basis->is_exact) {
        const double *calls = finding->estimate.cost;
        buffer_printf(prose->out, " is now called %s time%s a run, not %s",
                      units_count(calls[SIDE_NEW]).text, calls[SIDE_NEW] == 1 ? "" : "s",
                      units_count(calls[SIDE_BASE]).text);
        return;
    }
    buffer_printf(prose->out, " %s %s", verb,
                  spell_cost(basis->quantity, finding->estimate.growth).text);
    if (basis->quantity != QUANTITY_COUNT) {
        buffer_add_text(prose->out, " of ");
        prose_add_metric(prose, basis->metric);
    }
    if (basis == &prose->comparison->diff->basis && basis->table->per_second)
        buffer_add_text(prose->out, " a second");
    else if (prose->comparison->diff->table.seconds[SIDE_BASE] == 0)
        buffer_add_text(prose->out, " a run");
    if (basis->is_idle)
        buffer_printf(prose->out, ", where the base has only %s in all",
                      spell_cost(basis->quantity, basis->whole).text);
    else if (basis->whole > 0)
        buffer_printf(prose->out, ", %s of the base's %s",
                      spell_change(&finding->estimate, basis->whole).text,
                      finding->cause == CAUSE_WAITS ? "run time" : "total");
}

static const char *describe_cause(const struct prose *prose, const struct finding *finding)
{
    static const char *const causes[] = {
        [CAUSE_SELF] = "its own cost grew",
        [CAUSE_NEW] = "it is new, or took no time in the base",
        [CAUSE_CALLS] = "it spends more in what it calls",
        [CAUSE_SPREAD] = "the growth is spread over what it calls",
        [CAUSE_MORE_CALLS] = "it is called more often",
        [CAUSE_WAITS] = "it waits longer",
        [CAUSE_MEMORY] = "it raises the peak of memory",
        [CAUSE_WHOLE_RUN] = "neither CPU time nor waiting explains it, so less may run in parallel",
    };
    static const char *const waits[WAIT_CHILD + 1] = {
        [WAIT_SLEEP] = "it sleeps longer",
        [WAIT_DISK] = "it waits longer for I/O",
        [WAIT_LOCK] = "it waits longer for a lock",
    };
    if (finding->cause == CAUSE_MEMORY && finding->function == NO_FUNCTION)
        return prose->comparison->diff->options.paired
                   ? "no function is known to be the cause"
                   : "profiles made with --mode cpu,memory would name the cause";
    return finding->cause == CAUSE_WAITS && waits[finding->wait] ? waits[finding->wait]
                                                                 : causes[finding->cause];
}

void prose_add_cause(const struct prose *prose, const struct finding *finding)
{
    buffer_add_text(prose->out, describe_cause(prose, finding));
    if (finding->callee != NO_FUNCTION) {
        buffer_add_text(prose->out, ", mostly in ");
        prose->add_name(prose->out, function_name(function_of(finding, finding->callee)));
    }
}

/* The nearest first. The process stands in where few of them have a name that says anything. */
static size_t list_callers(const struct finding *finding, uint32_t nearest[SHOWN_CALLERS])
{
    size_t count = 0;
    for (size_t i = finding->callers.len; i-- > 0 && count < SHOWN_CALLERS;) {
        const struct function *caller = function_of(finding, finding->callers.items[i]);
        if (function_is_familiar(caller) || (i == 0 && caller->flags & FUNCTION_TASK))
            nearest[count++] = finding->callers.items[i];
    }
    return count;
}

bool finding_has_callers(const struct finding *finding)
{
    uint32_t nearest[SHOWN_CALLERS];
    return list_callers(finding, nearest) && function_is_familiar(function_of(finding, nearest[0]));
}

void prose_add_callers(const struct prose *prose, const struct finding *finding)
{
    uint32_t nearest[SHOWN_CALLERS];
    for (size_t count = list_callers(finding, nearest); count-- > 0;) {
        prose->add_name(prose->out, function_name(function_of(finding, nearest[count])));
        buffer_add_text(prose->out, count ? " → " : "");
    }
}

void prose_add_context(const struct prose *prose, const struct finding *finding)
{
    struct buffer *out = prose->out;
    if (finding->basis->is_exact) {
        if (finding_has_callers(finding)) {
            buffer_add_text(out, " The calls grew most from ");
            prose_add_callers(prose, finding);
            buffer_add_char(out, '.');
        }
        return;
    }
    buffer_add_char(out, ' ');
    size_t start = out->len;
    prose_add_cause(prose, finding);
    out->items[start] = (char)toupper((unsigned char)out->items[start]);
    buffer_add_char(out, '.');
    uint32_t nearest[SHOWN_CALLERS];
    if (list_callers(finding, nearest) && function_is_familiar(function_of(finding, nearest[0]))) {
        buffer_add_text(out, " It is called from ");
        prose->add_name(out, function_name(function_of(finding, nearest[0])));
        buffer_add_char(out, '.');
    }
}
