/* Interns sites and entries, and holds the files that they need for their names. */
#include "tally/tally.h"

#include "base/alloc.h"
#include "base/scope.h"
#include "formats/protobuf.h"

enum {
    /* Past this many, a time is kept only to a part of the time since the first, so that memory
     * grows with the logarithm of a recording's length. */
    MAX_EXACTLY_DATED_STACKS = 1 << 17,
    TIME_PARTS = 256,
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
    const uint32_t *sites = interner_bytes(&tally->stacks, stack);
    size_t len = interner_size(&tally->stacks, stack) / sizeof(*sites);
    const struct site *last = len ? tally_site(tally, sites[len - 1]) : NULL;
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

static void free_counts(struct tally *tally)
{
    interner_free(&tally->entries);
    vec_free(&tally->values);
    map_free(&tally->cuts);
    vec_free(&tally->kept_by_stack);
    tally->counts = (struct sample_counts){ 0 };
}

/* Entries with times hardly ever repeat, so they wait as varints, in a tenth of the memory. */
struct tally_aside {
    struct tally sums; /* has only entries, values, cuts and counts */
    struct buffer timed;
    int64_t last_time_ns;
};

static int64_t kept_value(const struct tally *tally, uint32_t id, size_t i, uint64_t dropped_values)
{
    return dropped_values >> i & 1 ? 0 : tally_entry_values(tally, id)[i];
}

static void pack_entries(const struct tally *tally, uint64_t dropped_values)
{
    struct tally_aside *aside = tally->aside;
    for (uint32_t id = 0; id < tally_entry_count(tally); id++) {
        const struct tally_entry *entry = tally_entry(tally, id);
        wire_add_varint(&aside->timed, entry->stack);
        wire_add_varint(&aside->timed, entry->context);
        wire_add_varint(&aside->timed, wire_from_difference(entry->time_ns, aside->last_time_ns));
        aside->last_time_ns = entry->time_ns;
        for (size_t i = 0; i <= tally->mode_values; i++)
            wire_add_varint(&aside->timed,
                            wire_from_difference(kept_value(tally, id, i, dropped_values), 0));
    }
}

static void unpack_entries(struct tally_aside *aside)
{
    struct tally_entry entry = { 0 };
    for (struct cursor in = cursor_over(aside->timed.items, aside->timed.len); in.left;) {
        entry.stack = (uint32_t)cursor_varint(&in);
        entry.context = (uint32_t)cursor_varint(&in);
        entry.time_ns = wire_apply_difference(cursor_varint(&in), entry.time_ns);
        int64_t *sums = tally_values(&aside->sums, entry);
        for (size_t i = 0; i <= aside->sums.mode_values; i++)
            sums[i] = wire_apply_difference(cursor_varint(&in), sums[i]);
    }
    buffer_free(&aside->timed);
}

static void add_entries(const struct tally *tally, uint64_t dropped_values)
{
    for (uint32_t id = 0; id < tally_entry_count(tally); id++) {
        int64_t *sums = tally_values(&tally->aside->sums, *tally_entry(tally, id));
        for (size_t i = 0; i <= tally->mode_values; i++)
            sums[i] += kept_value(tally, id, i, dropped_values);
    }
}

/* Moves all but the entries, and forgets those. */
static void move_aside(struct tally *tally)
{
    struct tally *sums = &tally->aside->sums;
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
        tally->aside = alloc_one(struct tally_aside);
    tally->aside->sums.keeps_times = tally->keeps_times;
    tally->aside->sums.mode_values = tally->mode_values;
    if (tally->keeps_times)
        pack_entries(tally, tally->levels);
    else
        add_entries(tally, tally->levels);
    move_aside(tally);
}

void tally_bring_back(struct tally *tally)
{
    if (!tally->aside)
        return;
    unpack_entries(tally->aside);
    tally->aside->sums.keeps_times = tally->keeps_times;
    add_entries(tally, 0);
    move_aside(tally);
    AUTO_FREE struct tally_aside *aside = take_pointer(tally->aside);
    tally->entries = aside->sums.entries;
    tally->values = aside->sums.values;
    tally->cuts = aside->sums.cuts;
    tally->kept_by_stack = aside->sums.kept_by_stack;
    tally->counts = aside->sums.counts;
    event_log_bring_back(&tally->events);
}

void tally_clear_counts(struct tally *tally)
{
    tally_bring_back(tally);
    free_counts(tally);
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
