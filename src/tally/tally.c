/* Interns sites and entries, and holds the files that they need for their names. */
#include "tally/tally.h"

#include <sys/param.h>

#include "base/alloc.h"
#include "base/interner_batch.h"
#include "base/scope.h"

enum {
    /* Past this many, a time is kept only to a part of the time since the first, so that memory
     * grows with the logarithm of a recording's length. */
    MAX_EXACTLY_DATED_STACKS = 1 << 17,
    TIME_PARTS = 256,
    SITES_PER_BATCH = 64,
    MAX_UNPACKED_ENTRIES = 4096,
};

_Static_assert(sizeof(struct site) == 16, "an interned struct has no padding");
_Static_assert(sizeof(struct context_label) == 24, "an interned struct has no padding");

static void hold_origin(struct tally *tally, uint32_t id, const struct origins *origins)
{
    bool added;
    struct map_entry *held = map_insert(&tally->origins, id, &added);
    if (added)
        held->pointer = origin_ref(origins_find(origins, id));
}

uint32_t tally_add_site(struct tally *tally, struct site site, const struct origins *origins)
{
    uint32_t known = interner_count(&tally->sites);
    uint32_t id = interner_add(&tally->sites, &site, sizeof(site));
    if (id == known && site.kind == SITE_CODE)
        hold_origin(tally, site.origin, origins);
    return id;
}

void tally_add_sites(struct tally *tally, const struct site *sites, size_t count,
                     const struct origins *origins, vec_u32 *ids)
{
    uint32_t known = interner_count(&tally->sites);
    vec_reserve(ids, count);
    for (size_t first = 0; first < count; first += SITES_PER_BATCH) {
        struct cursor keys[SITES_PER_BATCH];
        size_t size = MIN(count - first, SITES_PER_BATCH);
        for (size_t i = 0; i < size; i++)
            keys[i] = cursor_over(&sites[first + i], sizeof(*sites));
        interner_add_batch(&tally->sites, keys, size, ids->items + ids->len);
        ids->len += size;
    }
    for (uint32_t id = known; id < interner_count(&tally->sites); id++)
        if (tally_site(tally, id)->kind == SITE_CODE)
            hold_origin(tally, tally_site(tally, id)->origin, origins);
}

uint32_t tally_add_dated_stack(struct tally *tally, vec_u32 *sites, int64_t time_ns,
                               bool is_recurring)
{
    if (!is_recurring && !tally->first_dated_ns)
        tally->first_dated_ns = time_ns;
    /* The site has the time, and in place of an origin how many of its low bits are unknown. */
    uint32_t vague_bits = 0;
    if (!is_recurring && tally->dated_stacks > MAX_EXACTLY_DATED_STACKS)
        while ((time_ns - tally->first_dated_ns) / TIME_PARTS >> vague_bits > 1)
            vague_bits++;
    struct site site = { (uint64_t)time_ns >> vague_bits << vague_bits, .origin = vague_bits,
                         SITE_TIME };
    vec_push(sites, tally_add_site(tally, site, NULL));
    uint32_t known = interner_count(&tally->stacks);
    uint32_t id = tally_add_stack(tally, sites->items, sites->len);
    tally->dated_stacks += id == known;
    return id;
}

bool tally_stack_time(const struct tally *tally, uint32_t stack, struct time_span *when)
{
    struct stack sites = tally_stack(tally, stack);
    const struct site *last = sites.len ? tally_site(tally, sites.frames[sites.len - 1]) : NULL;
    if (!last || last->kind != SITE_TIME)
        return false;
    when->from_ns = (int64_t)last->addr;
    when->until_ns = when->from_ns + ((INT64_C(1) << last->origin) - 1);
    return true;
}

const char *tally_add_text(struct tally *tally, const char *text, size_t size)
{
    return interner_bytes(&tally->texts, interner_add(&tally->texts, text, size));
}

const char *tally_add_task_name(struct tally *tally, const char *name, size_t size)
{
    return size ? tally_add_text(tally, name, size) : "[unnamed]";
}

/* What is interned is the thread and the labels in use. */
uint32_t tally_add_context(struct tally *tally, const struct context *context)
{
    return interner_add(&tally->contexts, (const char *)context + offsetof(struct context, thread),
                        sizeof(context->thread) + context->label_count * sizeof(*context->labels));
}

void tally_read_context(const struct tally *tally, uint32_t id, struct context *context)
{
    size_t size = interner_size(&tally->contexts, id);
    memcpy((char *)context + offsetof(struct context, thread), interner_bytes(&tally->contexts, id),
           size);
    context->label_count = (size - sizeof(context->thread)) / sizeof(*context->labels);
}

int64_t *tally_values(struct tally *tally, struct tally_entry entry)
{
    if (!tally->keeps_times)
        entry.time_ns = 0;
    uint32_t id = interner_add(&tally->entries, &entry, sizeof(entry));
    size_t needed = ((size_t)id + 1) * (1 + tally->mode_values);
    if (tally->values.len < needed)
        vec_resize(&tally->values, needed);
    return tally_entry_values(tally, id);
}

static void add_kept(struct tally *tally, size_t stack, uint64_t count)
{
    if (tally->kept_by_stack.len <= stack)
        vec_resize(&tally->kept_by_stack, stack + 1);
    tally->kept_by_stack.items[stack] += count;
}

void tally_count(struct tally *tally, uint32_t stack, uint32_t weight, enum stack_end end,
                 uint32_t origin, const struct origins *origins)
{
    sample_counts_keep(&tally->counts, end, weight);
    add_kept(tally, stack, weight);
    if (end == STACK_WHOLE)
        return;
    if (origin)
        hold_origin(tally, origin, origins);
    map_insert(&tally->cuts, (uint64_t)origin << 8 | end, NULL)->value += weight;
}

static void free_entries(struct tally *tally)
{
    interner_free(&tally->entries);
    vec_free(&tally->values);
}

static void free_counts(struct tally *tally)
{
    free_entries(tally);
    map_free(&tally->cuts);
    vec_free(&tally->kept_by_stack);
    tally->counts = (struct sample_counts){ 0 };
}

static void add_values(struct tally *tally, struct tally_entry entry, const int64_t *values)
{
    int64_t *sums = tally_values(tally, entry);
    for (size_t i = 0; i <= tally->mode_values; i++)
        sums[i] += values[i];
}

static void pack_entries(struct tally *tally)
{
    for (uint32_t id = 0; id < tally_entry_count(tally); id++)
        packed_entries_add(&tally->packed, *tally_entry(tally, id), tally_entry_values(tally, id),
                           1 + tally->mode_values);
    free_entries(tally);
}

void tally_pack(struct tally *tally)
{
    if (tally->keeps_times && tally_entry_count(tally) >= MAX_UNPACKED_ENTRIES)
        pack_entries(tally);
}

static void add_packed(struct tally *tally, bool keeps_times)
{
    struct tally_entry entry;
    int64_t values[PROFILE_MAX_METRICS];
    for (struct packed_place place = tally->packed.first;
         packed_entries_next(&tally->packed, &place, &entry, values, 1 + tally->mode_values);) {
        if (!keeps_times)
            entry.time_ns = TALLY_SUM_OF_PACKED;
        add_values(tally, entry, values);
    }
}

void tally_unpack(struct tally *tally)
{
    if (tally->packed.first.offset == tally->packed.bytes.len)
        return;
    /* So that they keep their order. */
    pack_entries(tally);
    add_packed(tally, true);
    packed_entries_drop_recent(&tally->packed);
}

void tally_sum_packed(struct tally *tally)
{
    /* The timeline was turned off after they were packed. */
    if (!tally->keeps_times)
        tally_unpack(tally);
    add_packed(tally, false);
}

static void drop_levels(struct tally *tally)
{
    for (uint32_t id = 0; id < tally_entry_count(tally); id++)
        for (size_t i = 0; i <= tally->mode_values; i++)
            if (tally->levels >> i & 1)
                tally_entry_values(tally, id)[i] = 0;
}

/* Moves all but the packed entries. */
static void move_aside(struct tally *tally)
{
    struct tally *sums = tally->aside;
    sums->keeps_times = tally->keeps_times;
    sums->mode_values = tally->mode_values;
    for (uint32_t id = 0; id < tally_entry_count(tally); id++)
        add_values(sums, *tally_entry(tally, id), tally_entry_values(tally, id));
    map_for_each(cut, &tally->cuts)
        map_insert(&sums->cuts, cut->key, NULL)->value += cut->value;
    for (size_t stack = 0; stack < tally->kept_by_stack.len; stack++)
        add_kept(sums, stack, tally->kept_by_stack.items[stack]);
    sample_counts_add(&sums->counts, &tally->counts);
    free_counts(tally);
    event_log_set_aside(&tally->events);
}

void tally_set_aside(struct tally *tally)
{
    if (!tally->aside)
        tally->aside = alloc_one(struct tally);
    drop_levels(tally);
    if (tally->keeps_times)
        pack_entries(tally);
    tally->packed.first =
        (struct packed_place){ tally->packed.bytes.len, tally->packed.last_time_ns };
    move_aside(tally);
}

void tally_bring_back(struct tally *tally)
{
    if (!tally->aside)
        return;
    move_aside(tally);
    AUTO_FREE struct tally *sums = take_pointer(tally->aside);
    tally->entries = sums->entries;
    tally->values = sums->values;
    tally->cuts = sums->cuts;
    tally->kept_by_stack = sums->kept_by_stack;
    tally->counts = sums->counts;
    tally->packed.first = (struct packed_place){ 0 };
    event_log_bring_back(&tally->events);
}

void tally_clear_counts(struct tally *tally)
{
    tally_bring_back(tally);
    free_counts(tally);
    packed_entries_free(&tally->packed);
    event_log_clear(&tally->events);
    target_labels_forget_counts(&tally->target_labels);
}

void tally_clear(struct tally *tally, struct origins *origins)
{
    tally_clear_counts(tally);
    map_for_each(held, &tally->origins)
        origins_unref(origins, held->pointer);
    map_free(&tally->origins);
    tally->dated_stacks = 0;
    tally->first_dated_ns = 0;
    interner_free(&tally->sites);
    interner_free(&tally->stacks);
    interner_free(&tally->contexts);
    interner_free(&tally->texts);
    target_labels_free(&tally->target_labels);
    interner_free(&tally->kernel_symbols);
}
