/* Lists a function's lines, and then those of the code that is inlined into it. */
#include <math.h>

#include "annotate/annotation.h"

enum {
    MAX_LISTINGS = 20,
    LINE_WIDTH = 5,
};

struct source_table {
    struct annotation *annotation;
    const struct profile *profile;
    struct listings own, inlined;
    const struct cost *hottest;
};

static void source_table_free(struct source_table *table)
{
    listings_free(&table->own);
    listings_free(&table->inlined);
}

static void sum_lines(struct source_table *table)
{
    struct display *display = table->annotation->display;
    uint32_t name = table->annotation->name;
    for (uint32_t sample = 0; sample < profile_sample_count(table->profile); sample++) {
        int64_t value = display_value(display, sample);
        struct path path = display_path(display, sample);
        size_t innermost = path.len;
        for (size_t i = path.head_len; value && i < path.len; i++)
            if (path.names[i] == name)
                listings_add(&table->own, display, path, innermost = i, sample, value);
        if (innermost + 1 < path.len && path_ends_within(display, path, innermost))
            listings_add(&table->inlined, display, path, path.len - 1, sample, value);
    }
    listings_sort(&table->own);
    listings_sort(&table->inlined);
}

/* A function that mostly calls others is best known by its costliest call. */
static bool mostly_calls(const struct source_table *table)
{
    double own = 0, total = 0;
    vec_for_each(listing, &table->own.all) {
        own += (double)listing->cost.self;
        total += (double)listing->cost.total;
    }
    vec_for_each(listing, &table->inlined.all)
        own += (double)listing->cost.self;
    return fabs(total - own) > fabs(own);
}

static void find_hottest(struct source_table *table, const struct listings *listings, bool by_total)
{
    vec_for_each(listing, &listings->all) {
        vec_for_each(each, &listing->lines) {
            const struct cost *best = table->hottest, *cost = &each->cost;
            if (each->line && (!best || (by_total ? annotation_is_hotter(cost->total, best->total)
                                                  : annotation_is_hotter(cost->self, best->self))))
                table->hottest = cost;
        }
    }
}

static void add_row(const struct source_table *table, const struct listing *listing, uint32_t line,
                    const struct source_file *file)
{
    const struct annotation *annotation = table->annotation;
    const struct cost *cost = listing_cost_of(listing, line);
    annotation_add_cost(annotation, cost, cost && cost == table->hottest);
    if (line)
        buffer_printf(annotation->out, "%*u  ", LINE_WIDTH, line);
    else
        buffer_printf(annotation->out, "%*s  (unknown line)", LINE_WIDTH, "?");
    if (file)
        source_file_add_line(file, line, annotation->out);
    annotation_end_row(annotation);
}

static void add_listing(const struct source_table *table, const struct listing *listing,
                        bool is_inlined)
{
    const struct annotation *annotation = table->annotation;
    struct buffer *out = annotation->out;
    const char *path = profile_source(table->profile, listing->frame);
    struct found_source found = { 0 };
    struct error refusal;
    AUTO(vec_release) vec_u32 lines = { 0 };
    if (source_finder_find(annotation->sources, table->profile, listing, &found, &refusal) == 0 &&
        !is_inlined)
        source_file_choose_lines(found.file, table->profile, listing, &lines);
    else
        vec_for_each(each, &listing->lines)
            if (each->line)
                vec_push(&lines, each->line);

    buffer_add_char(out, '\n');
    if (is_inlined)
        buffer_printf(out, "Inlined: %s, from ",
                      display_name(annotation->display, listing->name)->text);
    buffer_printf(out, "%s%s\n", is_inlined ? "" : "File: ", *path ? path : "unknown");
    if (!found.file)
        annotation_add_note(annotation, "the source is left out: ", &refusal);
    else if (found.is_unchecked)
        buffer_add_text(out, "Note: the file in --source-dir is newer than the code that ran, and "
                             "is shown on your word\n");
    annotation_add_titles(annotation, " Line  Source");
    vec_for_each(line, &lines) {
        if (found.file && !is_inlined && line > lines.items && *line > line[-1] + 1) {
            annotation_add_cost(annotation, NULL, false);
            buffer_printf(out, "%*s\n", LINE_WIDTH, "...");
        }
        add_row(table, listing, *line, found.file);
    }
    if (listing_cost_of(listing, 0))
        add_row(table, listing, 0, NULL);
}

static void add_listings(const struct source_table *table, const struct listings *listings,
                         bool is_inlined)
{
    for (size_t i = 0; i < listings->all.len && i < MAX_LISTINGS; i++)
        add_listing(table, &listings->all.items[i], is_inlined);
    if (listings->all.len > MAX_LISTINGS)
        buffer_printf(table->annotation->out, "... and %zu more %s, which cost less\n",
                      listings->all.len - MAX_LISTINGS,
                      is_inlined ? "inlined functions" : "of that name");
}

int annotation_add_source(struct annotation *annotation, struct error *err)
{
    AUTO(source_table_free)
    struct source_table table = { annotation, annotation->display->profile };
    sum_lines(&table);
    bool by_total = mostly_calls(&table);
    find_hottest(&table, &table.own, by_total);
    if (!table.hottest) {
        const struct name *name = display_name(annotation->display, annotation->name);
        return error_set(err, "the profile has no lines for '%.200s'; %s", name->text,
                         name->frame->file_offset
                             ? "build it with -g or install its debug info, or add --instructions"
                             : "they come with 'hotwalk record', for code that has line tables");
    }
    find_hottest(&table, &table.inlined, by_total);
    annotation_begin(annotation);
    add_listings(&table, &table.own, false);
    add_listings(&table, &table.inlined, true);
    return 0;
}
