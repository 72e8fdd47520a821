/* Sums a window by its labels, and packs an hour of such sums into a file's bytes. */
#include "serve/hour_index.h"

#include <sys/param.h>

#include "analysis/wait_kind.h"
#include "base/alloc.h"
#include "base/gzip.h"
#include "base/hash.h"
#include "formats/protobuf.h"
#include "profile/measure.h"
#include "serve/workload.h"

enum {
    /* Past this many, a window gives up the values of its labels, but for those of the workload. */
    MAX_SERIES = 128,
    MAX_FILE_BYTES = 64 << 20,
};

static const char magic[] = "hotwalk index 1\n";

void hour_index_free(struct hour_index *index)
{
    interner_free(&index->texts);
    vec_free(&index->entries);
    buffer_free(&index->rows);
    map_free(&index->places);
    *index = (struct hour_index){ 0 };
}

static uint64_t key_of(struct stretch window)
{
    return hash_u64((uint64_t)window.from_ns) ^ (uint64_t)window.to_ns;
}

const struct index_entry *hour_index_find(const struct hour_index *index, struct stretch window)
{
    const struct map_entry *place = map_find(&index->places, key_of(window));
    const struct index_entry *entry = place ? &index->entries.items[place->value] : NULL;
    return entry && entry->window.from_ns == window.from_ns ? entry : NULL;
}

static const struct index_entry *add_entry(struct hour_index *index, struct index_entry entry)
{
    map_insert(&index->places, key_of(entry.window), NULL)->value = index->entries.len;
    vec_push(&index->entries, entry);
    return &index->entries.items[index->entries.len - 1];
}

bool hour_index_keeps_key(const char *key)
{
    const struct label_key *known = label_key_of(key);
    return !known->has_many_values || strcmp(key, LABEL_PROCESS) == 0;
}

static void add_pair(struct buffer *text, const char *first, const char *second)
{
    buffer_add(text, first, strlen(first) + 1);
    buffer_add(text, second, strlen(second) + 1);
}

/* One window, on its way into the index. */
struct summary {
    const struct profile *profile;
    size_t width;
    int64_t *totals;       /* a row of metrics for each label set */
    bool *is_at_lock;      /* by label set */
    struct map vague_keys; /* those whose values are given up */
    struct interner series;
    vec_u32 series_of_labels;
};

static void summary_free(struct summary *summary)
{
    free(summary->totals);
    free(summary->is_at_lock);
    map_free(&summary->vague_keys);
    interner_free(&summary->series);
    vec_free(&summary->series_of_labels);
}

static bool is_in_use(const struct summary *summary, uint32_t labels)
{
    return !values_are_zero(summary->totals + labels * summary->width, summary->width);
}

static void spell_series(const struct summary *summary, uint32_t labels, struct buffer *text)
{
    const struct profile *profile = summary->profile;
    struct workload workload = workload_of(profile_label(profile, labels, LABEL_CGROUP),
                                           profile_label(profile, labels, LABEL_PROCESS));
    if (!profile_label(profile, labels, LABEL_SERVICE))
        add_pair(text, LABEL_SERVICE, workload.service);
    if (*workload.container && !profile_label(profile, labels, LABEL_CONTAINER))
        add_pair(text, LABEL_CONTAINER, workload.container);
    struct label_set set = profile_label_set(profile, labels);
    for (const struct label *label = set.labels; label < set.labels + set.len; label++) {
        const char *key = profile_string(profile, label->key);
        /* That a thread waits at a lock is worth showing, whichever it is. */
        if ((strcmp(key, LABEL_LOCK) == 0 && summary->is_at_lock[labels]) ||
            map_find(&summary->vague_keys, label->key))
            add_pair(text, key, "");
        else if (hour_index_keeps_key(key))
            add_pair(text, key, profile_string(profile, label->value));
    }
}

static void find_series(struct summary *summary)
{
    interner_free(&summary->series);
    summary->series_of_labels.len = 0;
    AUTO(buffer_free) struct buffer text = { 0 };
    for (uint32_t id = 0; id < interner_count(&summary->profile->label_sets); id++) {
        text.len = 0;
        if (is_in_use(summary, id))
            spell_series(summary, id, &text);
        vec_push(&summary->series_of_labels,
                 text.len ? interner_add(&summary->series, text.items, text.len) : 0);
    }
}

static bool may_be_vague(const char *key)
{
    static const char *const needed[] = { LABEL_SERVICE, LABEL_CONTAINER, LABEL_PROCESS,
                                          LABEL_STATE };
    for (size_t i = 0; i < ARRAY_LEN(needed); i++)
        if (strcmp(key, needed[i]) == 0)
            return false;
    return hour_index_keeps_key(key);
}

/* False if no key is left that has several values to give up. */
static bool give_up_widest_key(struct summary *summary)
{
    const struct profile *profile = summary->profile;
    AUTO(map_free) struct map seen = { 0 }, value_counts = { 0 };
    uint32_t widest = 0;
    uint64_t most = 1;
    for (uint32_t id = 0; id < interner_count(&profile->label_sets); id++) {
        struct label_set set = profile_label_set(profile, id);
        for (size_t i = 0; i < set.len && is_in_use(summary, id); i++) {
            struct label label = set.labels[i];
            bool is_new;
            map_insert(&seen, (uint64_t)label.key << 32 | label.value, &is_new);
            if (!is_new || map_find(&summary->vague_keys, label.key) ||
                !may_be_vague(profile_string(profile, label.key)))
                continue;
            uint64_t count = ++map_insert(&value_counts, label.key, NULL)->value;
            widest = count > most ? label.key : widest;
            most = MAX(most, count);
        }
    }
    if (most > 1)
        map_insert(&summary->vague_keys, widest, NULL);
    return most > 1;
}

/* CPU time says all that the count of samples does, and at any rate. */
static bool is_indexed(const struct profile *profile, uint32_t metric)
{
    return strcmp(measure_of(profile, metric).name, "samples") != 0 ||
           profile_find_metric(profile, "cpu") < 0;
}

static uint32_t add_metrics(struct hour_index *index, const struct profile *profile)
{
    AUTO(buffer_free) struct buffer text = { 0 };
    for (uint32_t i = 0; i < profile->metrics.len; i++)
        if (is_indexed(profile, i))
            add_pair(&text, profile_string(profile, profile->metrics.items[i].name),
                     profile_string(profile, profile->metrics.items[i].unit));
    return interner_add(&index->texts, buffer_text(&text), text.len);
}

static void add_rows(struct hour_index *index, const struct summary *summary)
{
    const struct profile *profile = summary->profile;
    size_t width = summary->width, count = interner_count(&summary->series);
    AUTO_FREE int64_t *rows = alloc_zeroed(count * width, sizeof(*rows));
    for (uint32_t id = 0; id < summary->series_of_labels.len; id++) {
        for (size_t i = 0; i < width && is_in_use(summary, id); i++) {
            int64_t *sum = &rows[summary->series_of_labels.items[id] * width + i];
            *sum = value_add(*sum, summary->totals[id * width + i]);
        }
    }
    for (uint32_t id = 0; id < count; id++) {
        wire_add_varint(&index->rows,
                        interner_add(&index->texts, interner_bytes(&summary->series, id),
                                     interner_size(&summary->series, id)));
        for (uint32_t i = 0; i < width; i++) {
            bool is_time = measure_of(profile, i).quantity == QUANTITY_TIME;
            if (is_indexed(profile, i))
                wire_add_varint(&index->rows, (uint64_t)MAX(rows[id * width + i], 0) /
                                                  (is_time ? INDEX_TIME_UNIT_NS : 1));
        }
    }
}

/* Every wait at a futex has the label, also that of a pool's idle threads for work. */
static void find_lock_waits(struct summary *summary)
{
    const struct profile *profile = summary->profile;
    size_t count = interner_count(&profile->label_sets);
    summary->is_at_lock = alloc_zeroed(count, sizeof(bool));
    AUTO_FREE bool *is_judged = alloc_zeroed(count, sizeof(bool));
    for (uint32_t id = 0; id < profile_sample_count(profile); id++) {
        const struct sample *sample = profile_sample(profile, id);
        if (is_judged[sample->labels])
            continue;
        is_judged[sample->labels] = true;
        summary->is_at_lock[sample->labels] =
            profile_label(profile, sample->labels, LABEL_LOCK) &&
            (profile_label(profile, sample->labels, LABEL_HOLDER) ||
             wait_kind_of(profile, sample) == WAIT_LOCK);
    }
}

const struct index_entry *hour_index_add(struct hour_index *index, struct stretch window,
                                         const struct profile *profile)
{
    size_t width = profile->metrics.len;
    AUTO(summary_free)
    struct summary summary = {
        profile, width, alloc_zeroed(interner_count(&profile->label_sets) * width, sizeof(int64_t))
    };
    for (uint32_t id = 0; id < profile_sample_count(profile); id++) {
        int64_t *totals = summary.totals + profile_sample(profile, id)->labels * width;
        for (size_t i = 0; i < width; i++)
            totals[i] = value_add(totals[i], profile_values(profile, id)[i]);
    }
    find_lock_waits(&summary);
    do
        find_series(&summary);
    while (interner_count(&summary.series) > MAX_SERIES && give_up_widest_key(&summary));

    struct index_entry entry = { window, profile->duration_ns, add_metrics(index, profile),
                                 index->rows.len };
    add_rows(index, &summary);
    entry.rows_size = index->rows.len - entry.rows_offset;
    index->is_changed = true;
    return add_entry(index, entry);
}

static void add_sized(struct buffer *out, struct cursor bytes)
{
    wire_add_varint(out, bytes.left);
    buffer_add(out, bytes.next, bytes.left);
}

void hour_index_encode(const struct hour_index *index, struct buffer *out)
{
    AUTO(buffer_free) struct buffer raw = { 0 };
    buffer_add_text(&raw, magic);
    wire_add_varint(&raw, interner_count(&index->texts));
    for (uint32_t id = 0; id < interner_count(&index->texts); id++)
        add_sized(&raw, hour_index_text(index, id));
    vec_for_each(entry, &index->entries) {
        wire_add_varint(&raw, (uint64_t)entry->window.from_ns);
        wire_add_varint(&raw, (uint64_t)entry->window.to_ns);
        wire_add_varint(&raw, (uint64_t)entry->duration_ns);
        wire_add_varint(&raw, entry->metrics);
        add_sized(&raw, hour_index_rows(index, entry));
    }
    gzip_compress(out, raw.items, raw.len);
}

static bool read_tables(struct hour_index *index, struct cursor in)
{
    if (!cursor_starts_with(in, magic))
        return false;
    cursor_skip(&in, strlen(magic));
    uint64_t text_count = cursor_varint(&in);
    for (uint64_t id = 0; id < text_count; id++) {
        struct cursor text = cursor_take(&in, cursor_varint(&in));
        if (in.failed || interner_add(&index->texts, text.next, text.left) != id)
            return false;
    }
    while (in.left) {
        struct index_entry entry = { 0 };
        entry.window.from_ns = (int64_t)cursor_varint(&in);
        entry.window.to_ns = (int64_t)cursor_varint(&in);
        entry.duration_ns = (int64_t)cursor_varint(&in);
        uint64_t metrics = cursor_varint(&in);
        struct cursor rows = cursor_take(&in, cursor_varint(&in));
        if (in.failed || metrics >= text_count || entry.duration_ns < 0)
            return false;
        entry.metrics = (uint32_t)metrics;
        entry.rows_offset = (size_t)((const char *)rows.next - index->rows.items);
        entry.rows_size = rows.left;
        add_entry(index, entry);
    }
    return !in.failed;
}

bool hour_index_decode(struct hour_index *index, const void *bytes, size_t size)
{
    struct error ignored;
    /* The rows stay where they are, among the rest. */
    if (gzip_expand(&index->rows, bytes, size, MAX_FILE_BYTES, &ignored) == 0 &&
        read_tables(index, cursor_over(index->rows.items, index->rows.len)))
        return true;
    hour_index_free(index);
    return false;
}
