/* The page gets only text. It adds up each line's cost itself, by what its reader has chosen. */
#include "annotate/page_source.h"

#include <math.h>
#include <sys/param.h>

#include "base/json.h"

enum {
    MAX_FUNCTIONS = 500,
    MAX_BYTES = 4 << 20,
};

/* A sample's weight is the sum of its shares of all metrics, in these parts. */
#define WHOLE 1e12
#define LEAST_WEIGHT (WHOLE / 1000)
#define BEFORE "<script id=\"profile-about\""

static void sum_lines(struct listings *listings, struct display *display)
{
    const struct profile *profile = display->profile;
    double totals[PROFILE_MAX_METRICS] = { 0 };
    for (size_t i = 0; i < profile->values.len; i++)
        totals[i % profile->metrics.len] += fabs((double)profile->values.items[i]);
    for (uint32_t sample = 0; sample < profile_sample_count(profile); sample++) {
        double weight = 0;
        for (size_t i = 0; i < profile->metrics.len; i++)
            weight += totals[i] ? fabs((double)profile_values(profile, sample)[i]) / totals[i] : 0;
        struct path path = display_path(display, sample);
        for (size_t i = path.head_len; i < path.len; i++)
            if (display_path_frame(display, i)->line)
                listings_add(listings, display, path, i, sample, value_round(weight * WHOLE));
    }
    listings_sort(listings);
}

/* The page knows a file only by its short name, so it would mix the lines of two that share one. */
static bool has_twin(const struct listings *listings, const struct listing *listing)
{
    vec_for_each(other, &listings->all)
        if (other->name == listing->name && other->frame->file == listing->frame->file &&
            other->frame->path != listing->frame->path)
            return true;
    return false;
}

static const char *build_id_of(const struct profile *profile, const struct frame *frame)
{
    return frame->kind == FRAME_NATIVE
               ? profile_string(profile, profile_module(profile, frame->module)->build_id)
               : "";
}

/* Beside each line stands its change, which is true only if the base had the same line there. */
static bool differs_in_base(const struct profile *base, const struct profile *new,
                            const struct frame *frame)
{
    for (uint32_t id = 0; base && id < interner_count(&base->frames); id++) {
        const struct frame *old = profile_frame(base, id);
        if (strcmp(profile_string(base, old->function), profile_string(new, frame->function)) !=
                0 ||
            strcmp(profile_string(base, old->file), profile_string(new, frame->file)) != 0)
            continue;
        if (strcmp(profile_source(base, old), profile_source(new, frame)) != 0 ||
            strcmp(build_id_of(base, old), build_id_of(new, frame)) != 0)
            return true;
    }
    return false;
}

static void add_lines(struct json *json, const struct profile *profile,
                      const struct listing *listing, const struct source_file *file)
{
    AUTO(vec_release) vec_u32 lines = { 0 };
    AUTO(buffer_free) struct buffer text = { 0 };
    source_file_choose_lines(file, profile, listing, &lines);
    json_open_array(json);
    for (size_t i = 0; i < lines.len && json->out->len < MAX_BYTES; i++) {
        text.len = 0;
        source_file_add_line(file, lines.items[i], &text);
        json_open_array(json);
        json_add_int(json, lines.items[i]);
        json_add_text(json, buffer_text(&text));
        json_close_array(json);
    }
    json_close_array(json);
}

static void add_excerpts(struct json *json, struct display *display, const struct profile *base,
                         struct source_finder *finder, struct page_source_outcome *outcome)
{
    const struct profile *profile = display->profile;
    AUTO(listings_free) struct listings listings = { 0 };
    sum_lines(&listings, display);
    vec_for_each(listing, &listings.all) {
        if ((double)listing->cost.total < LEAST_WEIGHT || json->out->len >= MAX_BYTES ||
            outcome->shown + outcome->left_out == MAX_FUNCTIONS)
            break;
        struct found_source found = { 0 };
        struct error refusal = { 0 };
        if (has_twin(&listings, listing))
            error_format(&refusal, "two files of this name have such a function; 'hotwalk "
                                   "annotate' shows both");
        else if (differs_in_base(base, profile, listing->frame))
            error_format(&refusal, "the base ran it from another file or build; 'hotwalk annotate' "
                                   "shows each side");
        else
            source_finder_find(finder, profile, listing, &found, &refusal);
        json_open_object(json);
        json_add_text(json_key(json, "name"), display_name(display, listing->name)->text);
        json_add_text(json_key(json, "file"), profile_string(profile, listing->frame->file));
        if (found.file) {
            outcome->shown++;
            json_add_bool(json_key(json, "unchecked"), found.is_unchecked);
            add_lines(json_key(json, "lines"), profile, listing, found.file);
        } else {
            if (!outcome->left_out++)
                outcome->first_refusal = refusal;
            json_add_text(json_key(json, "refusal"), refusal.message);
        }
        json_close_object(json);
    }
}

int64_t page_profiles_start_unix_ns(struct page_profiles profiles)
{
    int64_t main_ns = profiles.main->start_unix_ns;
    int64_t base_ns = profiles.base ? profiles.base->start_unix_ns : 0;
    return main_ns && base_ns ? MIN(main_ns, base_ns) : MAX(main_ns, base_ns);
}

int page_source_add(struct buffer *page, struct page_profiles profiles,
                    const struct shaping *shaping, struct source_finder *finder,
                    struct page_source_outcome *outcome, struct error *err)
{
    AUTO(profile_freep) struct profile *shaped = profile_shape(profiles.main, shaping, err);
    if (!shaped)
        return -1;
    AUTO(display_freep) struct display *display = display_new(shaped, shaping);
    AUTO(buffer_free) struct buffer block = { 0 };
    buffer_add_text(&block, "<script id=\"profile-source\" type=\"application/json\">");
    struct json json = json_onto(&block);
    json_open_array(&json);
    add_excerpts(&json, display, profiles.base, finder, outcome);
    json_close_array(&json);
    buffer_add_text(&block, "</script>\n");

    const char *text = buffer_text(page), *place = strstr(text, BEFORE);
    size_t at = place ? (size_t)(place - text) : page->len;
    buffer_add(&block, text + at, page->len - at);
    page->len = at;
    buffer_add(page, block.items, block.len);
    return 0;
}
