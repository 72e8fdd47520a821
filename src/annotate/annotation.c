/* Finds the function by its name, and lays out the columns of figures. */
#include "annotate/annotation.h"

#include <math.h>
#include <sys/param.h>

#include "analysis/hottest.h"
#include "base/did_you_mean.h"
#include "base/text.h"

enum {
    MAX_OFFERED = 5,
    SHARE_WIDTH = 6,
};

/* The best first. */
enum fit {
    FIT_WHOLE,     /* "Cart.total (cart.py)" */
    FIT_FUNCTION,  /* "Cart.total" */
    FIT_LAST_PART, /* "total" */
    FIT_ANYWHERE,  /* only to be offered */
    FIT_NONE,
};

static enum fit fit_of(const struct display *display, const struct name *name, const char *typed)
{
    const char *function = profile_string(display->profile, name->frame->function);
    size_t size = strlen(function), typed_size = strlen(typed);
    if (name->role != NAME_FRAME)
        return FIT_NONE;
    if (strcmp(name->text, typed) == 0)
        return FIT_WHOLE;
    if (strcmp(function, typed) == 0)
        return FIT_FUNCTION;
    if (text_has_suffix(function, size, typed) && strchr(".:#\\", function[size - typed_size - 1]))
        return FIT_LAST_PART;
    return strcasestr(name->text, typed) ? FIT_ANYWHERE : FIT_NONE;
}

int annotation_find_name(struct display *display, const char *typed, uint32_t *name,
                         struct error *err)
{
    AUTO(hottest_free) struct hottest hottest = { 0 };
    hottest_find(&hottest, display);
    enum fit best = FIT_NONE;
    struct did_you_mean spelling = did_you_mean_for(typed);
    vec_for_each(entry, &hottest.functions) {
        const struct name *each = display_name(display, entry->name);
        enum fit fit = fit_of(display, each, typed);
        best = MIN(best, fit);
        did_you_mean_consider(&spelling, profile_string(display->profile, each->frame->function));
    }

    AUTO(buffer_free) struct buffer offered = { 0 };
    size_t count = 0;
    vec_for_each(entry, &hottest.functions) {
        const struct name *each = display_name(display, entry->name);
        if (best == FIT_NONE || fit_of(display, each, typed) != best || count++ >= MAX_OFFERED)
            continue;
        *name = entry->name;
        buffer_printf(&offered, "%s'%.120s'", offered.len ? ", " : "", each->text);
    }
    buffer_add_text(&offered, count > MAX_OFFERED ? ", ..." : "");
    if (best < FIT_ANYWHERE)
        return count == 1 ? 1
                          : error_set(err, "%zu functions are called '%.100s'; choose one of %s",
                                      count, typed, buffer_text(&offered));
    if (!count && spelling.nearest)
        buffer_printf(&offered, "'%.120s'", spelling.nearest);
    error_format(err, "no function '%.100s' has samples", typed);
    if (offered.len)
        error_format_remedy(err, "did you mean %s?", buffer_text(&offered));
    else
        error_format_remedy(err, "'hotwalk report FILE -f top' lists those that have");
    return 0;
}

void annotation_begin(struct annotation *annotation)
{
    struct display *display = annotation->display;
    const struct measure *measure = &display->measure;
    int64_t sum = 0;
    double unsigned_sum = 0;
    bool has_negative = false;
    for (uint32_t sample = 0; sample < profile_sample_count(display->profile); sample++) {
        struct path path = display_path(display, sample);
        int64_t value = display_value(display, sample);
        sum = value_add(sum, value);
        unsigned_sum += fabs((double)value);
        has_negative |= value < 0;
        for (size_t i = path.head_len; i < path.len; i++)
            if (path.names[i] == annotation->name)
                cost_add(&annotation->cost, sample, value, i + 1 == path.len);
        if (annotation->cost.last_sample == sample + 1)
            annotation->whole += fabs((double)value);
    }
    struct amount total = measure_amount(measure, (double)annotation->cost.total);
    int least = measure->quantity == QUANTITY_COUNT && !measure->decimals ? 5 : 8;
    struct amount widest =
        measure_amount(measure, has_negative ? -annotation->whole : annotation->whole);
    annotation->amount_width = MAX((int)strlen(widest.text), least);
    buffer_printf(annotation->out, "Function: %s\nTotal: %s of %s %s (%s)\n",
                  display_name(display, annotation->name)->text, total.text,
                  measure_amount(measure, (double)sum).text, measure->name,
                  units_share(fabs((double)annotation->cost.total), unsigned_sum).text);
    if (has_negative)
        buffer_add_text(annotation->out,
                        "Note: some values are negative, so shares are of sums without signs\n");
}

void annotation_add_titles(const struct annotation *annotation, const char *rest)
{
    buffer_printf(annotation->out, " %*s %*s  %*s %*s  %s\n", SHARE_WIDTH, "Self%",
                  annotation->amount_width, "Self", SHARE_WIDTH, "Total%", annotation->amount_width,
                  "Total", rest);
}

static void add_value(const struct annotation *annotation, int64_t value)
{
    struct amount share = units_share(fabs((double)value), annotation->whole);
    struct amount amount = measure_amount(&annotation->display->measure, (double)value);
    buffer_printf(annotation->out, "%*s %*s  ", SHARE_WIDTH, value ? share.text : "",
                  annotation->amount_width, value ? amount.text : "");
}

void annotation_add_cost(const struct annotation *annotation, const struct cost *cost,
                         bool is_hottest)
{
    buffer_add_char(annotation->out, is_hottest ? '>' : ' ');
    add_value(annotation, cost ? cost->self : 0);
    add_value(annotation, cost ? cost->total : 0);
}

bool annotation_is_hotter(int64_t value, int64_t other)
{
    return fabsl((long double)value) > fabsl((long double)other);
}

void annotation_end_row(const struct annotation *annotation)
{
    struct buffer *out = annotation->out;
    while (out->items[out->len - 1] == ' ')
        out->len--;
    buffer_add_char(out, '\n');
}

void annotation_add_note(const struct annotation *annotation, const char *start,
                         const struct error *fault)
{
    buffer_printf(annotation->out, "Note: %s", start);
    text_add_clean(annotation->out, fault->message, strlen(fault->message));
    buffer_add_char(annotation->out, '\n');
}
