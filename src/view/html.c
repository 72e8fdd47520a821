/*
 * Writes the page: its template around two blocks of data, which page/data.js reads. The first is
 * JSON with all the text, and the second holds the tables of numbers.
 */
#include "base/alloc.h"
#include "base/clock.h"
#include "base/json.h"
#include "base/version.h"
#include "profile/coverage.h"
#include "profile/moment.h"
#include "view/assets.h"
#include "view/flame_data.h"
#include "view/page_events.h"
#include "view/page_labels.h"

struct page {
    const struct flame_data *data;
    const struct profile *profile; /* of a comparison, the new one */
    bool has_timeline;
    uint32_t metric_count;
    struct page_labels labels;
    uint32_t *label_set_of_sample; /* by the samples of `data` */
};

/* A comparison shows one metric, which each side has at a place of its own. */
static struct measure page_measure(const struct page *page, uint32_t metric, uint32_t input)
{
    const struct display *display = page->data->inputs[input].display;
    return page->data->diff ? display->measure : measure_of(display->profile, metric);
}

static void add_pair(struct json *json, const char *first, const char *second)
{
    json_open_array(json);
    json_add_text(json, first);
    json_add_text(json, second ? second : "");
    json_close_array(json);
}

static void add_texts(struct json *json, const struct interner *texts)
{
    json_open_array(json);
    for (uint32_t id = 0; id < interner_count(texts); id++)
        json_add_text(json, interner_bytes(texts, id));
    json_close_array(json);
}

static void add_list(struct json *json, const vec_text *texts)
{
    json_open_array(json);
    vec_for_each(text, texts)
        json_add_text(json, *text);
    json_close_array(json);
}

static void add_sample_counts(struct json *json, const struct sample_counts *counts)
{
    json_add_double(json_key(json, "kept"), (double)sample_counts_kept(counts));
    json_add_double(json_key(json, "lost"), (double)counts->lost);
    json_add_double(json_key(json, "missed"), (double)sample_counts_missed(counts));
    json_add_double(json_key(json, "lostMappings"), (double)counts->lost_mapping_records);
    json_open_array(json_key(json, "truncated"));
    for (enum stack_end end = STACK_WHOLE + 1; end < STACK_END_COUNT; end++) {
        if (!counts->kept_by_end[end])
            continue;
        json_open_array(json);
        json_add_text(json, stack_end_name(end));
        json_add_double(json, (double)counts->kept_by_end[end]);
        json_close_array(json);
    }
    json_close_array(json);
}

static void add_input(struct json *json, const struct flame_side *input)
{
    const struct profile *profile = input->display->profile;
    json_open_object(json);
    json_add_text(json_key(json, "name"), input->name);
    json_open_array(json_key(json, "facts"));
    vec_for_each(fact, &profile->facts)
        add_pair(json, profile_string(profile, fact->key), profile_string(profile, fact->value));
    json_close_array(json);
    json_add_int(json_key(json, "startUnixMs"), profile->start_unix_ns / NS_PER_MS);
    json_add_int(json_key(json, "zoneMinutes"), moment_zone_minutes(profile->start_unix_ns));
    json_open_array(json_key(json, "gaps"));
    vec_for_each(gap, &profile->gaps) {
        json_open_array(json);
        json_add_int(json, value_add(gap->from_ns, -profile->start_unix_ns));
        json_add_int(json, value_add(gap->to_ns, -profile->start_unix_ns));
        json_close_array(json);
    }
    json_close_array(json);
    json_add_int(json_key(json, "durationNs"), profile->duration_ns);
    json_add_int(json_key(json, "recordedNs"), coverage_recorded_ns(profile));
    json_add_int(json_key(json, "periodNs"), profile->period_ns);
    json_add_int(json_key(json, "runs"), (int64_t)profile->runs.len);
    add_sample_counts(json, &profile->counts);
    json_close_object(json);
}

static void add_findings(struct json *json, const struct flame_diff *diff)
{
    if (!diff) {
        json_add_null(json);
        return;
    }
    json_open_object(json);
    json_add_text(json_key(json, "verdict"), diff->is_partial ? "partial" : diff->verdict);
    json_add_text(json_key(json, "summary"), diff->summary);
    json_add_text(json_key(json, "per"), diff->per);
    add_list(json_key(json, "totals"), &diff->totals);
    add_list(json_key(json, "own"), &diff->own_functions);
    json_open_array(json_key(json, "blamed"));
    for (size_t i = 0; i < diff->blamed_count; i++) {
        json_open_object(json);
        json_add_text(json_key(json, "name"), diff->blamed[i].function);
        json_add_text(json_key(json, "note"), diff->blamed[i].note);
        json_add_text(json_key(json, "frame"), diff->blamed[i].frame);
        json_close_object(json);
    }
    json_close_array(json);
    json_add_double(json_key(json, "drift"), diff->drift);
    json_add_double(json_key(json, "whole"), diff->whole);
    json_open_array(json_key(json, "figures"));
    for (size_t i = 0; i < diff->figure_count; i++) {
        const struct flame_figure *figure = &diff->figures[i];
        json_open_object(json);
        json_add_text(json_key(json, "name"), figure->function);
        json_add_double(json_key(json, "base"), figure->base);
        json_add_double(json_key(json, "value"), figure->new);
        json_add_double(json_key(json, "change"), figure->change);
        json_add_text(json_key(json, "text"), figure->text.text);
        json_close_object(json);
    }
    json_close_array(json);
    json_close_object(json);
}

static void add_metric(struct json *json, const struct page *page, uint32_t metric)
{
    static const char *const quantities[] = {
        [QUANTITY_COUNT] = "count",
        [QUANTITY_TIME] = "time",
        [QUANTITY_BYTES] = "bytes",
    };
    struct measure measure = page_measure(page, metric, INPUT_NEW);
    json_open_object(json);
    json_add_text(json_key(json, "name"), measure.name);
    json_add_text(json_key(json, "quantity"), quantities[measure.quantity]);
    json_add_bool(json_key(json, "lasts"),
                  page->profile->metrics.items[measure.metric].traits.lasts);
    json_open_array(json_key(json, "scales"));
    for (uint32_t input = 0; input < page->data->input_count; input++)
        json_add_double(json,
                        page_measure(page, metric, input).scale * page->data->inputs[input].scale);
    json_close_array(json);
    json_close_object(json);
}

static void add_label_keys(struct json *json)
{
    json_open_array(json);
    for (const struct label_key *key = label_keys; key->name; key++) {
        json_open_object(json);
        json_add_text(json_key(json, "name"), key->name);
        json_add_bool(json_key(json, "leads"), key->leads);
        json_add_bool(json_key(json, "variesWithinSpan"), key->varies_within_span);
        json_add_text(json_key(json, "busyValue"), key->busy_value ? key->busy_value : "");
        json_close_object(json);
    }
    json_close_array(json);
}

/* Only those in use, since the page offers a filter for each key in which they differ. */
static void number_label_sets(struct page *page)
{
    const struct flame_data *data = page->data;
    page->label_set_of_sample = alloc_zeroed(data->samples.len, sizeof(uint32_t));
    for (size_t i = 0; i < data->samples.len; i++) {
        const struct flame_sample *entry = &data->samples.items[i];
        const struct profile *profile = data->inputs[entry->input].display->profile;
        uint32_t labels = profile_sample(profile, entry->id)->labels;
        page->label_set_of_sample[i] =
            page_labels_add(&page->labels, profile, entry->input, labels);
    }
}

static void add_unit_ladder(struct json *json, const struct unit_ladder *ladder)
{
    json_open_object(json);
    json_add_int(json_key(json, "step"), ladder->step);
    json_open_array(json_key(json, "names"));
    /* Text for terminals keeps to ASCII, which a page need not. */
    for (const char *const *name = ladder->names; *name; name++)
        json_add_text(json, strcmp(*name, "us") == 0 ? "\u00b5s" : *name);
    json_close_array(json);
    json_close_object(json);
}

static void add_units(struct json *json)
{
    json_open_object(json);
    add_unit_ladder(json_key(json, "time"), &units_of_time);
    add_unit_ladder(json_key(json, "bytes"), &units_of_size);
    add_unit_ladder(json_key(json, "clock"), &units_of_clock);
    json_add_int(json_key(json, "clockFromSeconds"), UNITS_CLOCK_FROM_SECONDS);
    json_close_object(json);
}

static void add_about(const struct page *page, struct buffer *out)
{
    const struct flame_data *data = page->data;
    struct json json = json_onto(out);
    json_open_object(&json);
    json_add_text(json_key(&json, "title"), data->title);
    json_add_text(json_key(&json, "version"), HOTWALK_VERSION);
    look_add_json(json_key(&json, "scheme"));
    add_units(json_key(&json, "units"));
    json_open_array(json_key(&json, "inputs"));
    for (uint32_t input = 0; input < data->input_count; input++)
        add_input(&json, &data->inputs[input]);
    json_close_array(&json);
    add_findings(json_key(&json, "findings"), data->diff);
    add_texts(json_key(&json, "notices"), &data->notices);
    json_open_array(json_key(&json, "metrics"));
    for (uint32_t metric = 0; metric < page->metric_count; metric++)
        add_metric(&json, page, metric);
    json_close_array(&json);
    json_add_int(json_key(&json, "metric"), data->diff ? 0 : page->profile->default_metric);
    json_add_bool(json_key(&json, "timeline"), page->has_timeline);
    json_open_array(json_key(&json, "names"));
    vec_for_each(function, &data->functions)
        json_add_text(&json, function->name);
    json_close_array(&json);
    add_texts(json_key(&json, "texts"), &data->texts);
    add_label_keys(json_key(&json, "labelKeys"));
    page_labels_add_json(&page->labels, json_key(&json, "labels"));
    page_events_add_json(page->profile, data->diff ? &(struct events){ 0 } : &page->profile->events,
                         json_key(&json, "packedEvents"));
    json_close_object(&json);
}

/*
 * Five bits to a character, the lowest first, and a sixth that says that more follow. The
 * characters run from "?" to "~", none of which means anything inside a <script>.
 */
static void pack(struct buffer *out, uint64_t number)
{
    for (; number >= 32; number >>= 5)
        buffer_add_char(out, (char)('?' + 32 + number % 32));
    buffer_add_char(out, (char)('?' + number));
}

static void pack_sites(const struct flame_data *data, struct buffer *out)
{
    pack(out, interner_count(&data->sites));
    for (uint32_t id = 0; id < interner_count(&data->sites); id++) {
        const struct flame_site *site = flame_site(data, id);
        pack(out, site->function);
        pack(out, site->file);
        pack(out, site->module);
        pack(out, site->line);
        pack(out, site->inlined);
    }
}

struct numbered_stack {
    struct stack stack;
    uint32_t id;
};

static size_t shared_len(struct stack a, struct stack b)
{
    size_t len = 0;
    while (len < a.len && len < b.len && a.frames[len] == b.frames[len])
        len++;
    return len;
}

static int compare_stacks(const void *left, const void *right)
{
    struct stack a = ((const struct numbered_stack *)left)->stack;
    struct stack b = ((const struct numbered_stack *)right)->stack;
    size_t at = shared_len(a, b);
    return at < a.len && at < b.len ? COMPARE(a.frames[at], b.frames[at]) : COMPARE(a.len, b.len);
}

/* Sorts the stacks, so that each shares most of the one before. Returns each one's new place. */
static uint32_t *pack_stacks(const struct flame_data *data, struct buffer *out)
{
    uint32_t count = interner_count(&data->stacks);
    AUTO_FREE struct numbered_stack *sorted = alloc_zeroed(count, sizeof(*sorted));
    size_t total_len = 0;
    for (uint32_t id = 0; id < count; id++) {
        sorted[id] = (struct numbered_stack){ flame_stack(data, id), id };
        total_len += sorted[id].stack.len;
    }
    qsort(sorted, count, sizeof(*sorted), compare_stacks);

    pack(out, count);
    pack(out, total_len);
    uint32_t *places = alloc_zeroed(count, sizeof(*places));
    for (uint32_t place = 0; place < count; place++) {
        struct stack stack = sorted[place].stack;
        size_t shared = place ? shared_len(sorted[place - 1].stack, stack) : 0;
        pack(out, shared);
        pack(out, stack.len - shared);
        for (size_t i = shared; i < stack.len; i++)
            pack(out, stack.frames[i]);
        places[sorted[place].id] = place;
    }
    return places;
}

static void pack_samples(const struct page *page, const uint32_t *stack_places, struct buffer *out)
{
    const struct flame_data *data = page->data;
    pack(out, data->samples.len);
    vec_for_each(entry, &data->samples) {
        const struct profile *profile = data->inputs[entry->input].display->profile;
        const struct sample *sample = profile_sample(profile, entry->id);
        pack(out, stack_places[entry->stack]);
        pack(out, page->label_set_of_sample[entry - data->samples.items]);
        if (page->has_timeline)
            pack(out, sample->time_ns < 0 ? 0 : (uint64_t)sample->time_ns + 1);
    }
    for (uint32_t metric = 0; metric < page->metric_count; metric++) {
        for (uint32_t input = 0; input < data->input_count; input++) {
            uint32_t column = page_measure(page, metric, input).metric;
            vec_for_each(entry, &data->samples)
                pack(out, entry->input == input ? flame_value(data, entry, column) : 0);
        }
    }
}

static void add_tables(const struct page *page, struct buffer *out)
{
    vec_for_each(function, &page->data->functions) {
        pack(out, function->look);
        pack(out, look_shade_of(function->name));
    }
    pack_sites(page->data, out);
    AUTO_FREE uint32_t *stack_places = pack_stacks(page->data, out);
    pack_samples(page, stack_places, out);
}

static void write_page(const struct flame_data *data, struct buffer *out)
{
    const struct profile *profile = data->inputs[INPUT_NEW].display->profile;
    struct page page = {
        .data = data,
        .profile = profile,
        .has_timeline = profile->has_timeline && !data->diff,
        .labels.compares = data->diff,
        .metric_count = data->diff ? 1 : profile->metrics.len,
    };
    number_label_sets(&page);

    const char *mark = strstr(page_template, PAGE_DATA_MARK);
    buffer_add(out, page_template, (size_t)(mark - page_template));
    buffer_add_text(out, "<script id=\"profile-about\" type=\"application/json\">");
    add_about(&page, out);
    buffer_add_text(out, "</script>\n<script id=\"profile-tables\" type=\"text/plain\">");
    add_tables(&page, out);
    buffer_add_text(out, "</script>");
    buffer_add_text(out, mark + strlen(PAGE_DATA_MARK));

    page_labels_free(&page.labels);
    free(page.label_set_of_sample);
}

int html_write(struct display *display, struct buffer *out, struct error *err)
{
    AUTO(flame_data_freep) struct flame_data *data = flame_data_of_profile(display);
    write_page(data, out);
    return 0;
}

void html_write_diff(const struct flame_diff *diff, struct buffer *out)
{
    AUTO(flame_data_freep) struct flame_data *data = flame_data_of_diff(diff);
    write_page(data, out);
}
