/*
 * Splits a window into series by family of metrics, service and container, and those into requests.
 * Pyroscope makes a series of each distinct set of sample labels, so none is sent: the process
 * becomes the root frame.
 */
#include "serve/pyroscope.h"

#include <ctype.h>

#include "base/alloc.h"
#include "base/base64.h"
#include "base/clock.h"
#include "base/gzip.h"
#include "base/hash.h"
#include "base/json.h"
#include "base/text.h"
#include "formats/format.h"
#include "profile/copier.h"
#include "profile/shape.h"
#include "serve/family.h"
#include "serve/workload.h"

enum {
    /* Before compression. A profile may have 4 MiB, but a request above the burst of 2 never
     * passes. */
    MAX_REQUEST_BYTES = 1 << 20,
    MAX_SAMPLES = 16000,
    MAX_DEPTH = 1000,
    MAX_OWN_LABELS = 20, /* of 30: hotwalk adds five, and the server some more */
    MAX_LABEL_BYTES = 1024,
};

struct packer {
    const struct profile *window; /* with the metrics of one family */
    bool is_heap;
    const char *host;
    struct interner series; /* each is a JSON array of labels */
    vec_u32 series_of_labels;

    int64_t next_start_ns; /* of the series' next profile */
    vec_parcel *parcels;
    struct parcel open;
    size_t open_bytes;
};

static void packer_free(struct packer *packer)
{
    interner_free(&packer->series);
    vec_free(&packer->series_of_labels);
}

static bool is_label_name(const char *name, size_t length)
{
    for (size_t i = 0; i < length; i++)
        if (!isalnum((unsigned char)name[i]) && name[i] != '_' && name[i] != '.')
            return false;
    return !isdigit((unsigned char)*name) && !text_starts_with(name, "__");
}

int pyroscope_check_labels(const vec_text *labels, struct error *err)
{
    if (labels->len > MAX_OWN_LABELS)
        return error_set(err, "Pyroscope limits the number of labels; give at most %d",
                         MAX_OWN_LABELS);
    vec_for_each(label, labels) {
        size_t key_length = strcspn(*label, "=");
        if (!is_label_name(*label, key_length))
            return error_set(err,
                             "Pyroscope refuses the label '%.*s'; use letters, digits and _, and "
                             "start with a letter",
                             (int)key_length, *label);
        if (strlen(*label) > MAX_LABEL_BYTES)
            return error_set(err, "the label '%.40s' is too long; give at most %d bytes", *label,
                             MAX_LABEL_BYTES);
    }
    return 0;
}

static void add_label(struct json *json, const char *name, const char *value)
{
    if (!*value)
        return;
    json_open_object(json);
    json_add_text(json_key(json, "name"), name);
    json_add_text(json_key(json, "value"), value);
    json_close_object(json);
}

static bool is_pushed(const struct profile *window, struct label_set set, const char *key)
{
    for (const struct label *label = set.labels; label < set.labels + set.len; label++)
        if (strcmp(profile_string(window, label->key), key) == 0)
            return !profile_label_traits(window, label).has_many_values;
    return false;
}

static uint32_t find_series(struct packer *packer, uint32_t label_set)
{
    const struct profile *window = packer->window;
    struct workload workload = workload_of(profile_label(window, label_set, LABEL_CGROUP),
                                           profile_label(window, label_set, LABEL_PROCESS));
    const char *name = packer->is_heap ? "memory" : window->metrics.items[0].traits.family;
    /* Without __delta__, it would take allocations for running totals, as Go's are. */
    const char *const defaults[][2] = { { "__name__", name },
                                        { "__delta__", packer->is_heap ? "false" : "" },
                                        { "service_name", workload.service },
                                        { "container", workload.container },
                                        { "host", packer->host } };
    AUTO(buffer_free) struct buffer text = { 0 };
    struct json json = json_onto(&text);
    json_open_array(&json);
    struct label_set set = profile_label_set(window, label_set);
    for (size_t i = 0; i < ARRAY_LEN(defaults); i++)
        if (!is_pushed(window, set, defaults[i][0]))
            add_label(&json, defaults[i][0], defaults[i][1]);
    for (const struct label *label = set.labels; label < set.labels + set.len; label++)
        if (!profile_label_traits(window, label).has_many_values)
            add_label(&json, profile_string(window, label->key),
                      profile_string(window, label->value));
    json_close_array(&json);
    return interner_add(&packer->series, text.items, text.len);
}

static uint32_t series_of(const struct packer *packer, uint32_t sample)
{
    return packer->series_of_labels.items[profile_sample(packer->window, sample)->labels];
}

/* Of a stack that is too deep, the server would keep the root and lose what was running. */
static uint32_t copy_stack(struct copier *copier, const struct sample *sample)
{
    struct profile *to = copier->to;
    AUTO(vec_release) vec_u32 frames = { 0 };
    const char *process = profile_label(copier->from, sample->labels, LABEL_PROCESS);
    struct frame root = { .function = profile_add_string(to, process ? process : "[unknown]") };
    vec_push(&frames, profile_add_frame(to, &root));

    struct stack stack = profile_stack(to, copier_stack(copier, sample->stack));
    size_t kept = stack.len;
    if (frames.len + kept > MAX_DEPTH) {
        vec_push(&frames, profile_add_truncated_frame(to));
        kept = MAX_DEPTH - frames.len;
    }
    vec_append(&frames, stack.frames + stack.len - kept, kept);
    return profile_add_stack(to, frames.items, frames.len);
}

/* Returns how many ticks of the timer they stand for. */
static uint64_t encode(const struct packer *packer, const uint32_t *samples, size_t count,
                       struct buffer *out)
{
    const struct profile *window = packer->window;
    AUTO(profile_freep) struct profile *part = profile_new();
    AUTO(copier_free) struct copier copier = { window, part };
    copier_metrics(&copier);
    part->start_unix_ns = packer->next_start_ns;
    part->duration_ns = window->duration_ns;
    part->period_ns = window->period_ns;
    uint64_t total = 0;
    for (size_t i = 0; i < count; i++) {
        struct sample sample = { .stack = copy_stack(&copier, profile_sample(window, samples[i])),
                                 .time_ns = SAMPLE_NO_TIME };
        profile_add_sample(part, sample, profile_values(window, samples[i]));
        total += (uint64_t)profile_ticks(window, samples[i]);
    }
    pprof_encode_raw(part, out);
    return total;
}

static void close_parcel(struct packer *packer)
{
    if (!packer->open.body.len)
        return;
    packer->open.start_unix_ns = packer->window->start_unix_ns;
    vec_push(packer->parcels, packer->open);
    packer->open = (struct parcel){ 0 };
    packer->open_bytes = 0;
}

static void add_random_uuid(struct json *json)
{
    uint64_t now_ns = (uint64_t)clock_monotonic_ns();
    uint16_t bits[8];
    for (size_t i = 0; i < ARRAY_LEN(bits); i++)
        bits[i] = (uint16_t)hash_u64(now_ns * ARRAY_LEN(bits) + i);
    AUTO_FREE char *text =
        alloc_printf("%04x%04x-%04x-4%03x-%04x-%04x%04x%04x", bits[0], bits[1], bits[2],
                     bits[3] & 0xfff, (bits[4] & 0x3fff) | 0x8000, bits[5], bits[6], bits[7]);
    json_add_text(json, text);
}

static void add_profile(struct packer *packer, uint32_t series, const struct buffer *pprof,
                        uint64_t samples)
{
    if (packer->open_bytes + pprof->len > MAX_REQUEST_BYTES)
        close_parcel(packer);
    packer->open_bytes += pprof->len;

    AUTO(buffer_free) struct buffer compressed = { 0 };
    AUTO(buffer_free) struct buffer text = { 0 };
    gzip_compress(&compressed, pprof->items, pprof->len);
    base64_encode(&text, compressed.items, compressed.len);

    AUTO(buffer_free) struct buffer object = { 0 };
    struct json writer = json_onto(&object), *json = &writer;
    json_open_object(json);
    json_add_encoded(json_key(json, "labels"), interner_bytes(&packer->series, series));
    json_open_array(json_key(json, "samples"));
    json_open_object(json);
    json_add_bytes(json_key(json, "rawProfile"), text.items, text.len);
    add_random_uuid(json_key(json, "ID"));
    json_close_object(json);
    json_close_array(json);
    json_close_object(json);
    parcel_add(&packer->open, object.items, object.len, samples);
}

/* The samples are of one series. */
static void add_samples(struct packer *packer, const uint32_t *samples, size_t count)
{
    if (count <= MAX_SAMPLES) {
        AUTO(buffer_free) struct buffer pprof = { 0 };
        uint64_t total = encode(packer, samples, count, &pprof);
        if (pprof.len <= MAX_REQUEST_BYTES || count == 1) {
            add_profile(packer, series_of(packer, *samples), &pprof, total);
            /* Pyroscope takes a series' profiles of one millisecond for copies, and shows one. */
            packer->next_start_ns += NS_PER_MS;
            return;
        }
    }
    add_samples(packer, samples, count / 2);
    add_samples(packer, samples + count / 2, count - count / 2);
}

static int compare_by_series(const void *left, const void *right, void *packer)
{
    uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;
    uint32_t ours = series_of(packer, a), theirs = series_of(packer, b);
    return ours != theirs ? COMPARE(ours, theirs) : COMPARE(a, b);
}

static void add_family(struct packer *packer, const struct profile *window)
{
    packer->window = window;
    packer->series_of_labels.len = 0;
    for (uint32_t id = 0; id < interner_count(&window->label_sets); id++)
        vec_push(&packer->series_of_labels, find_series(packer, id));

    AUTO(vec_release) vec_u32 order = { 0 };
    for (uint32_t id = 0; id < profile_sample_count(window); id++)
        vec_push(&order, id);
    if (order.len)
        qsort_r(order.items, order.len, sizeof(*order.items), compare_by_series, packer);
    for (size_t start = 0, end = 0; start < order.len; start = end) {
        uint32_t series = series_of(packer, order.items[start]);
        while (end < order.len && series_of(packer, order.items[end]) == series)
            end++;
        packer->next_start_ns = window->start_unix_ns;
        add_samples(packer, order.items + start, end - start);
    }
}

/*
 * The heap goes by the names of Go's, so that Pyroscope treats it as it does those. They have none
 * for a peak.
 */
static struct profile *take_heap(const struct profile *window)
{
    static const char *const types[][2] = { { "live", "inuse_space" },
                                            { "allocated", "alloc_space" },
                                            { "allocations", "alloc_objects" } };
    uint32_t metrics = 0;
    for (size_t i = 0; i < ARRAY_LEN(types); i++) {
        int metric = profile_find_metric(window, types[i][0]);
        metrics |= metric < 0 ? 0 : UINT32_C(1) << metric;
    }
    struct profile *heap = family_keep(window, metrics);
    for (size_t i = 0; i < ARRAY_LEN(types); i++) {
        int metric = profile_find_metric(heap, types[i][0]);
        if (metric >= 0)
            heap->metrics.items[metric].name = profile_add_string(heap, types[i][1]);
    }
    heap->period_ns = 0;
    return heap;
}

int pyroscope_pack(const struct profile *window, const char *host, vec_parcel *parcels,
                   struct error *err)
{
    /* Shaping leaves out the interpreter's frames, so that the depth is the one that is shown. */
    AUTO(profile_freep) struct profile *shaped = profile_shape(window, &(struct shaping){ 0 }, err);
    if (!shaped)
        return -1;
    AUTO(packer_free) struct packer packer = { .host = host, .parcels = parcels };
    uint32_t packed = 0;
    for (size_t metric = 0; metric < shaped->metrics.len; metric++) {
        if (packed >> metric & 1)
            continue;
        const char *family = shaped->metrics.items[metric].traits.family;
        uint32_t metrics = family_metrics(shaped, family);
        packed |= metrics;
        packer.is_heap = strcmp(family, FAMILY_HEAP) == 0;
        AUTO(profile_freep)
        struct profile *part = packer.is_heap ? take_heap(shaped) : family_keep(shaped, metrics);
        add_family(&packer, part);
    }
    packer.window = shaped;
    close_parcel(&packer);
    return 0;
}
