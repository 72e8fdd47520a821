/* Writes a flame graph as one SVG file. It is complete without its script, which adds zooming. */
#include <math.h>

#include "base/text.h"
#include "profile/coverage.h"
#include "view/assets.h"
#include "view/svg_layout.h"

/* In pixels. svg/svg.js reads what it needs of these from the graph's attributes. */
enum {
    IMAGE_WIDTH = 1200,
    MARGIN = 12,
    GRAPH_WIDTH = IMAGE_WIDTH - 2 * MARGIN,
    ROW_HEIGHT = 18,
    LINE_HEIGHT = 18,
    LABEL_MARGIN = 4,
    FOOTER_HEIGHT = 32,
};
#define MIN_BOX_WIDTH 0.1
#define LETTER_WIDTH 6.65 /* of the style sheet's fixed-width font */

enum {
    MAX_TITLE_COLUMNS = 110,
    MAX_LINE_COLUMNS = 176,
    MAX_BLAMED_LINES = 5,
};

struct drawing {
    const struct flame_data *data;
    struct svg_layout layout;
    struct buffer body;
    struct buffer line; /* the text that is being put together */
    size_t y;           /* down to which the image is filled */
};

/* How many bytes of clean text fit. */
static size_t fitting_size(const struct buffer *text, size_t max_columns)
{
    size_t size = 0;
    for (size_t columns = 0; size < text->len;) {
        uint32_t code_point;
        size_t length = text_decode(text->items + size, text->len - size, &code_point);
        columns += text_columns(code_point);
        if (columns > max_columns)
            break;
        size += length;
    }
    return size;
}

/* Appends any text as XML's character data, cut to `max_columns`. */
static void add_escaped(struct buffer *out, const char *text, size_t max_columns)
{
    AUTO(buffer_free) struct buffer clean = { 0 };
    text_add_clean(&clean, text, strlen(text));
    bool is_cut = fitting_size(&clean, max_columns) < clean.len;
    size_t size = is_cut ? fitting_size(&clean, max_columns - 1) : clean.len;
    for (size_t at = 0; at < size; at++) {
        char c = clean.items[at];
        if (c == '<' || c == '>' || c == '&')
            buffer_add_text(out, c == '<' ? "&lt;" : c == '>' ? "&gt;" : "&amp;");
        else
            buffer_add_char(out, c);
    }
    if (is_cut)
        buffer_add_text(out, "\u2026");
}

/* Draws the drawing's line below what is there, wrapped at spaces, and empties it. */
static void end_line(struct drawing *drawing, const char *class)
{
    AUTO(buffer_free) struct buffer rest = { 0 };
    text_add_clean(&rest, buffer_text(&drawing->line), drawing->line.len);
    for (size_t at = 0; at < rest.len;) {
        struct buffer left = { .items = rest.items + at, .len = rest.len - at };
        size_t size = fitting_size(&left, MAX_LINE_COLUMNS);
        const char *space = size < left.len ? memrchr(left.items, ' ', size) : NULL;
        size = space ? (size_t)(space - left.items) + 1 : size;
        drawing->line.len = 0;
        buffer_add(&drawing->line, left.items, size);
        drawing->y += LINE_HEIGHT;
        buffer_printf(&drawing->body, "<text class=\"%s\" x=\"%d\" y=\"%zu\">", class, MARGIN,
                      drawing->y);
        add_escaped(&drawing->body, buffer_text(&drawing->line), SIZE_MAX);
        buffer_add_text(&drawing->body, "</text>\n");
        at += size;
    }
    drawing->line.len = 0;
}

static const struct measure *shown_measure(const struct drawing *drawing)
{
    return &drawing->data->inputs[INPUT_NEW].display->measure;
}

static void add_cost(struct drawing *drawing, double cost)
{
    const struct measure *measure = shown_measure(drawing);
    buffer_add_text(&drawing->line, measure_amount(measure, cost / measure->scale).text);
    bool is_one_sample = cost == 1 && strcmp(measure->name, "samples") == 0;
    if (measure->quantity == QUANTITY_COUNT)
        buffer_printf(&drawing->line, " %s", is_one_sample ? "sample" : measure->name);
}

/* Apart from the dust that scaled sums leave behind. */
static bool is_same_cost(double a, double b)
{
    return fabs(a - b) <= 1e-9 * fmax(a, b);
}

/* The verdict's own figure where it has one for just this box. The page's changeOf does the same.
 */
static struct flame_figure change_of(const struct flame_data *data, const struct svg_box *box)
{
    const struct flame_diff *diff = data->diff;
    struct flame_figure own = { box->depth ? data->functions.items[box->function].name : "",
                                box->costs[INPUT_BASE], box->costs[INPUT_NEW] };
    for (size_t i = 0; i < diff->figure_count; i++) {
        const struct flame_figure *figure = &diff->figures[i];
        if (is_same_cost(figure->base, own.base) && is_same_cost(figure->new, own.new) &&
            strcmp(figure->function, own.function) == 0)
            return *figure;
    }
    double corrected = own.new / diff->drift;
    own.change = is_same_cost(corrected, own.base) ? 0 : corrected - own.base;
    if (diff->whole > 0)
        snprintf(own.text.text, sizeof(own.text.text), "%+.1f%%", 100 * own.change / diff->whole);
    return own;
}

static void add_figures(struct drawing *drawing, const struct svg_box *box)
{
    double cost = box->costs[INPUT_NEW], base = box->costs[INPUT_BASE];
    if (!drawing->data->diff) {
        add_cost(drawing, cost);
        buffer_printf(&drawing->line, ", %.2f%%", 100 * box->width);
        return;
    }
    add_cost(drawing, base);
    buffer_add_text(&drawing->line, " \u2192 ");
    add_cost(drawing, cost);
    struct amount change = change_of(drawing->data, box).text;
    buffer_printf(&drawing->line, "%s%s%s", *change.text ? ", " : "", change.text,
                  base == 0   ? ", new"
                  : cost == 0 ? ", gone"
                              : "");
}

static void draw_input(struct drawing *drawing, uint32_t input)
{
    const struct profile *profile = drawing->data->inputs[input].display->profile;
    const struct sample_counts *counts = &profile->counts;
    struct buffer *line = &drawing->line;
    if (drawing->data->diff)
        buffer_add_text(line, input == INPUT_BASE ? "Base: " : "New:  ");
    add_cost(drawing, drawing->layout.boxes.len ? drawing->layout.boxes.items->costs[input] : 0);
    if (shown_measure(drawing)->quantity != QUANTITY_COUNT)
        buffer_printf(line, " (%s)", shown_measure(drawing)->name);
    if (drawing->data->diff)
        buffer_printf(line, " per %s", drawing->data->diff->per);
    if (profile->duration_ns)
        buffer_printf(line, " \u00b7 recorded for %s",
                      units_duration((double)coverage_recorded_ns(profile)).text);
    if (sample_counts_taken(counts))
        buffer_printf(line, " \u00b7 %s samples taken, %s lost, %s cut short%s",
                      units_count((double)sample_counts_taken(counts)).text,
                      units_count((double)counts->lost).text,
                      units_count((double)sample_counts_truncated(counts)).text,
                      sample_counts_spell_missed(counts).text);
    end_line(drawing, "note");
}

static void draw_findings(struct drawing *drawing, const struct flame_diff *diff)
{
    buffer_add_text(&drawing->line, diff->summary);
    end_line(drawing, "verdict");
    for (size_t i = 0; i < diff->blamed_count && i < MAX_BLAMED_LINES; i++) {
        const struct flame_blame *blame = &diff->blamed[i];
        buffer_printf(&drawing->line, "\u2022 %s %s", blame->function, blame->note);
        end_line(drawing, "finding");
    }
    if (diff->blamed_count > MAX_BLAMED_LINES) {
        buffer_printf(&drawing->line, "and %zu more", diff->blamed_count - MAX_BLAMED_LINES);
        end_line(drawing, "finding");
    }
    vec_for_each(total, &diff->totals) {
        buffer_add_text(&drawing->line, *total);
        end_line(drawing, "finding");
    }
}

static void draw_header(struct drawing *drawing)
{
    const struct flame_data *data = drawing->data;
    drawing->y = 26;
    buffer_printf(&drawing->body, "<text class=\"title\" x=\"%d\" y=\"%zu\">", MARGIN, drawing->y);
    add_escaped(&drawing->body, data->title, MAX_TITLE_COLUMNS);
    buffer_add_text(&drawing->body, "</text>\n");
    if (data->diff)
        draw_findings(drawing, data->diff);
    for (uint32_t input = data->input_count; input-- > 0;)
        draw_input(drawing, input);
    for (uint32_t id = 0; id < interner_count(&data->notices); id++) {
        buffer_add_text(&drawing->line, interner_bytes(&data->notices, id));
        end_line(drawing, "notice");
    }
    drawing->y += MARGIN;
}

static uint32_t look_of(const struct flame_data *data, const struct svg_box *box)
{
    if (!box->depth)
        return LOOK_PROCESS;
    return box->inlined ? LOOK_INLINED : data->functions.items[box->function].look;
}

static uint32_t colour_of(const struct flame_data *data, const struct svg_box *box,
                          const char *name)
{
    if (data->diff)
        return look_change_colour(
            box->costs[INPUT_BASE] == 0
                ? 1
                : fmax(-1, fmin(1, change_of(data, box).change /
                                       fmax(box->costs[INPUT_NEW], box->costs[INPUT_BASE]))));
    return look_colour(look_of(data, box), look_shade_of(name));
}

static bool is_blamed(const struct flame_data *data, const char *name)
{
    for (size_t i = 0; data->diff && i < data->diff->blamed_count; i++)
        if (strcmp(data->diff->blamed[i].frame, name) == 0)
            return true;
    return false;
}

static void draw_box(struct drawing *drawing, const struct svg_box *box)
{
    const struct flame_data *data = drawing->data;
    struct buffer *out = &drawing->body;
    const char *name = box->depth ? data->functions.items[box->function].name : "all";
    buffer_printf(&drawing->line, "%s (", name);
    add_figures(drawing, box);
    buffer_add_text(out, "<g><title>");
    add_escaped(out, buffer_text(&drawing->line), SIZE_MAX);
    drawing->line.len = 0;

    double x = MARGIN + box->x * GRAPH_WIDTH, width = box->width * GRAPH_WIDTH;
    size_t y = drawing->y + (size_t)box->depth * ROW_HEIGHT;
    buffer_printf(out, ")</title><rect x=\"%.3f\" y=\"%zu\" width=\"%.3f\" height=\"%d\" ", x, y,
                  width, ROW_HEIGHT - 1);
    if (width >= 4)
        buffer_add_text(out, "rx=\"2\" ");
    if (box->depth && is_blamed(data, name))
        buffer_add_text(out, "class=\"blamed\" ");
    if (box->costs[INPUT_NEW] == 0)
        buffer_add_text(out, "fill=\"url(#gone)\"/>");
    else
        buffer_printf(out, "fill=\"#%06x\"/>", colour_of(data, box, name));

    double columns = (width - 2 * LABEL_MARGIN) / LETTER_WIDTH;
    if (columns >= 3) {
        buffer_printf(out, "<text x=\"%.1f\" y=\"%zu\">", x + LABEL_MARGIN, y + 12);
        add_escaped(out, name, (size_t)columns);
        buffer_add_text(out, "</text>");
    }
    buffer_add_text(out, "</g>\n");
}

static void draw_graph(struct drawing *drawing)
{
    if (!drawing->layout.boxes.len) {
        buffer_add_text(&drawing->line, "This profile has no samples.");
        end_line(drawing, "note");
        return;
    }
    buffer_printf(&drawing->body,
                  "<g id=\"frames\" data-letter-width=\"%g\" data-label-margin=\"%d\">\n",
                  LETTER_WIDTH, LABEL_MARGIN);
    vec_for_each(box, &drawing->layout.boxes)
        draw_box(drawing, box);
    buffer_add_text(&drawing->body, "</g>\n");
    drawing->y += (size_t)drawing->layout.row_count * ROW_HEIGHT;
}

/* Returns where the next entry goes. */
static int draw_key_entry(struct drawing *drawing, int x, const char *title, const char *fill)
{
    buffer_printf(&drawing->body,
                  "<rect x=\"%d\" y=\"%zu\" width=\"10\" height=\"10\" rx=\"2\" fill=\"%s\"/>"
                  "<text class=\"note\" x=\"%d\" y=\"%zu\">%s</text>\n",
                  x, drawing->y + 11, fill, x + 15, drawing->y + 20, title);
    return x + 30 + (int)((double)strlen(title) * LETTER_WIDTH);
}

static int draw_key_colour(struct drawing *drawing, int x, const char *title, uint32_t rgb)
{
    char fill[16];
    snprintf(fill, sizeof(fill), "#%06x", rgb);
    return draw_key_entry(drawing, x, title, fill);
}

static void draw_change_key(struct drawing *drawing, int x)
{
    bool has_more = false, has_less = false, has_gone = false;
    vec_for_each(box, &drawing->layout.boxes) {
        double change = change_of(drawing->data, box).change;
        bool is_gone = box->costs[INPUT_NEW] == 0;
        has_more |= change > 0 && !is_gone;
        has_less |= change < 0 && !is_gone;
        has_gone |= is_gone;
    }
    if (has_more)
        x = draw_key_colour(drawing, x, "More", look_change_colour(1));
    if (has_less)
        x = draw_key_colour(drawing, x, "Less", look_change_colour(-1));
    if (has_gone)
        draw_key_entry(drawing, x, "Gone", "url(#gone)");
}

static void draw_key(struct drawing *drawing)
{
    int x = MARGIN;
    if (drawing->data->diff) {
        draw_change_key(drawing, x);
    } else {
        bool occurs[LOOK_COUNT] = { 0 };
        vec_for_each(box, &drawing->layout.boxes)
            occurs[look_of(drawing->data, box)] = true;
        for (uint32_t look = 0; look < LOOK_COUNT; look++)
            if (occurs[look] && look_is_in_key(look))
                x = draw_key_colour(drawing, x, look_row(look)->title, look_colour(look, 0));
    }
    drawing->y += FOOTER_HEIGHT;
}

static void write_image(const struct flame_data *data, struct buffer *out)
{
    struct drawing drawing = { .data = data };
    svg_layout_build(&drawing.layout, data, MIN_BOX_WIDTH / GRAPH_WIDTH);
    draw_header(&drawing);
    draw_graph(&drawing);
    draw_key(&drawing);

    buffer_printf(out,
                  "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"
                  "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%d\" height=\"%zu\" "
                  "viewBox=\"0 0 %d %zu\">\n<title>",
                  IMAGE_WIDTH, drawing.y, IMAGE_WIDTH, drawing.y);
    add_escaped(out, data->title, MAX_TITLE_COLUMNS);
    buffer_printf(out, "</title>\n<style><![CDATA[\n%s]]></style>\n", svg_style);
    if (data->diff)
        buffer_printf(out,
                      "<defs><pattern id=\"gone\" width=\"6\" height=\"6\" "
                      "patternUnits=\"userSpaceOnUse\" patternTransform=\"rotate(45)\">"
                      "<path d=\"M0 0h6v6H0z\" fill=\"#%06x\"/>"
                      "<path d=\"M0 0h2v6H0z\" fill=\"#fff\" opacity=\".45\"/></pattern></defs>\n",
                      look_change_colour(-1));
    buffer_add_text(out, "<rect width=\"100%\" height=\"100%\" fill=\"#fff\"/>\n");
    buffer_add(out, drawing.body.items, drawing.body.len);
    buffer_printf(out, "<script><![CDATA[\n%s]]></script>\n</svg>\n", svg_script);

    svg_layout_free(&drawing.layout);
    buffer_free(&drawing.body);
    buffer_free(&drawing.line);
}

int svg_write(struct display *display, struct buffer *out, struct error *err)
{
    AUTO(flame_data_freep) struct flame_data *data = flame_data_of_profile(display);
    write_image(data, out);
    return 0;
}

void svg_write_diff(const struct flame_diff *diff, struct buffer *out)
{
    AUTO(flame_data_freep) struct flame_data *data = flame_data_of_diff(diff);
    write_image(data, out);
}
