/*
 * Blocks are numbered as they come. Those that were live at the peak are the ones up to its number
 * that are still live, and the ones that have ended since. So a new peak costs nothing to note.
 */
#include "mode/heap_ledger.h"

#include <sys/param.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "mode/heap_series.h"
#include "profile/copier.h"

/* A process that allocates this long after a teardown, or this much, was not ending. */
#define MAX_TEARDOWN_NS NS_PER_SECOND
#define MAX_BYTES_AFTER_TEARDOWN (4 << 20)
#define EARLY_FREE_LIFETIME_NS (2 * NS_PER_SECOND)
/* In an entry's stack: the entry has a stack and a label set of `earlier`, and not the tally's. */
#define CARRIED_OVER (UINT32_C(1) << 31)

enum settled_value {
    SETTLED_LIVE,
    SETTLED_PEAK,
};

struct share {
    struct tally_entry entry;
    int64_t bytes;
};

typedef VEC(struct share) vec_share;

struct block {
    struct share share;
    uint64_t addr, number;
};

struct heap_run {
    int64_t live, peak;
    uint64_t peak_number; /* of the block that made the peak */
    vec_share ended;      /* since then, of those that were live at it */
    size_t space_count;
};

/* An address space. */
struct heap_space {
    uint64_t id;
    uint32_t pid;
    struct heap_run *run;
    struct map blocks; /* by id */
    int64_t live;
    struct heap_series series;
    vec_share torn_down;
    int64_t teardown_ns, bytes_since_teardown;
};

static void add_shares(struct tally *tally, const struct share *shares, size_t count,
                       uint32_t value)
{
    for (size_t i = 0; i < count; i++) {
        int64_t *sum = &tally_values(tally, shares[i].entry)[value];
        *sum = value_add(*sum, shares[i].bytes);
    }
}

static void settle(struct heap_ledger *ledger, const struct share *shares, size_t count,
                   enum settled_value value)
{
    ledger->settled.keeps_times = ledger->tally->keeps_times;
    ledger->settled.mode_values = SETTLED_PEAK;
    add_shares(&ledger->settled, shares, count, value);
}

/* Two runs may go at once, but a third begins only when the first is over. */
static void settle_run(struct heap_ledger *ledger, uint64_t label)
{
    struct heap_run *run = map_pointer(&ledger->runs, label);
    if (!run || run->space_count)
        return;
    settle(ledger, run->ended.items, run->ended.len, SETTLED_PEAK);
    map_remove(&ledger->runs, label);
    vec_free(&run->ended);
    free(run);
}

static struct heap_run *run_of(struct heap_ledger *ledger, uint32_t context_id)
{
    struct context context;
    tally_read_context(ledger->tally, context_id, &context);
    const struct context_label *run = context_find(&context, LABEL_RUN);
    uint64_t label = run ? run->number : 0;
    settle_run(ledger, label - 2);
    struct map_entry *known = map_insert(&ledger->runs, label, NULL);
    return known->pointer = known->pointer ?: alloc_one(struct heap_run);
}

static void change_live(struct heap_ledger *ledger, struct heap_space *space, int64_t bytes,
                        int64_t time_ns)
{
    space->live += bytes;
    space->run->live += bytes;
    heap_series_set(&space->series, ledger->tally, (struct heap_point){ time_ns, space->live });
}

static void note_end(struct heap_run *run, const struct block *block)
{
    if (block->number <= run->peak_number)
        vec_push(&run->ended, block->share);
}

static void free_space(struct heap_space *space)
{
    map_for_each(entry, &space->blocks)
        free(entry->pointer);
    map_free(&space->blocks);
    vec_free(&space->torn_down);
    heap_series_free(&space->series);
    free(space);
}

static void close_space(struct heap_ledger *ledger, struct heap_space *space, bool stays_live)
{
    map_for_each(entry, &space->blocks) {
        const struct block *block = entry->pointer;
        struct heap_key key = { space->id, block->addr };
        if (ledger->is_live(ledger->context, key, entry->key, true) && stays_live)
            settle(ledger, &block->share, 1, SETTLED_LIVE);
        note_end(space->run, block);
    }
    if (stays_live)
        settle(ledger, space->torn_down.items, space->torn_down.len, SETTLED_LIVE);
    heap_series_flush(&space->series, ledger->tally);
    space->run->live -= space->live;
    space->run->space_count--;
    map_remove(&ledger->spaces, space->id);
    map_remove(&ledger->space_of_pid, space->pid);
    free_space(space);
}

void heap_ledger_end_process(struct heap_ledger *ledger, uint32_t pid, int64_t time_ns,
                             bool by_exec)
{
    struct heap_space *space = map_pointer(&ledger->space_of_pid, pid);
    if (!space)
        return;
    heap_series_set(&space->series, ledger->tally, (struct heap_point){ time_ns, 0 });
    close_space(ledger, space, !by_exec);
}

void heap_ledger_end_all(struct heap_ledger *ledger, int64_t time_ns)
{
    heap_ledger_restate(ledger, time_ns);
    while (ledger->spaces.len)
        close_space(ledger, map_next(&ledger->spaces, NULL)->pointer, true);
    map_free(&ledger->early_frees);
}

static struct heap_space *space_of(struct heap_ledger *ledger, uint64_t id, uint32_t pid,
                                   struct tally_entry entry)
{
    struct heap_space *space = map_pointer(&ledger->spaces, id);
    if (space)
        return space;
    heap_ledger_end_process(ledger, pid, entry.time_ns, true);
    space = alloc_one(struct heap_space);
    *space = (struct heap_space){ id, pid, run_of(ledger, entry.context) };
    heap_series_init(&space->series, ledger->tally, entry.context);
    space->run->space_count++;
    map_insert(&ledger->spaces, id, NULL)->pointer = space;
    map_insert(&ledger->space_of_pid, pid, NULL)->pointer = space;
    return space;
}

void heap_ledger_add(struct heap_ledger *ledger, const struct heap_sample *sample, uint32_t pid,
                     struct tally_entry entry)
{
    if (map_find(&ledger->early_frees, sample->id)) {
        map_remove(&ledger->early_frees, sample->id);
        return;
    }
    struct heap_space *space = space_of(ledger, sample->space, pid, entry);
    struct block block = { { entry, (int64_t)sample->weight },
                           sample->addr,
                           ++ledger->block_count };
    map_insert(&space->blocks, sample->id, NULL)->pointer = alloc_copy(&block, sizeof(block));
    change_live(ledger, space, block.share.bytes, entry.time_ns);

    struct heap_run *run = space->run;
    if (run->live > run->peak) {
        run->peak = run->live;
        run->peak_number = block.number;
        run->ended.len = 0;
        ledger->highest_peak = MAX(ledger->highest_peak, run->peak);
    }
    space->bytes_since_teardown = value_add(space->bytes_since_teardown, block.share.bytes);
    if (entry.time_ns - space->teardown_ns > MAX_TEARDOWN_NS ||
        space->bytes_since_teardown > MAX_BYTES_AFTER_TEARDOWN)
        vec_free(&space->torn_down);
}

static void remove_block(struct heap_ledger *ledger, struct heap_space *space, uint64_t id,
                         int64_t time_ns)
{
    AUTO_FREE struct block *block = map_pointer(&space->blocks, id);
    map_remove(&space->blocks, id);
    note_end(space->run, block);
    change_live(ledger, space, -block->share.bytes, time_ns);
}

/* Rings are read in turn, so a free in one can be read a round before its sample in another. */
static void note_early_free(struct heap_ledger *ledger, uint64_t id, int64_t time_ns)
{
    struct map *frees = &ledger->early_frees;
    map_insert(frees, id, NULL)->value = (uint64_t)time_ns;
    /* Some never get their sample, as a reconciliation has removed the block. Those are dropped
     * each time that the map has doubled. */
    if (frees->len & (frees->len - 1))
        return;
    AUTO(vec_release) vec_u64 stale = { 0 };
    map_for_each(entry, frees)
        if (time_ns - (int64_t)entry->value > EARLY_FREE_LIFETIME_NS)
            vec_push(&stale, entry->key);
    vec_for_each(key, &stale)
        map_remove(frees, *key);
}

void heap_ledger_remove(struct heap_ledger *ledger, const struct heap_record *record)
{
    int64_t time_ns = (int64_t)record->header.time_ns;
    struct heap_space *space = map_pointer(&ledger->spaces, record->space);
    const struct block *block = space ? map_pointer(&space->blocks, record->id) : NULL;
    if (!block) {
        note_early_free(ledger, record->id, time_ns);
        return;
    }
    if (record->event == HEAP_EVENT_TEARDOWN) {
        vec_push(&space->torn_down, block->share);
        space->teardown_ns = time_ns;
        space->bytes_since_teardown = 0;
    }
    remove_block(ledger, space, record->id, time_ns);
}

void heap_ledger_reconcile(struct heap_ledger *ledger, int64_t time_ns)
{
    map_for_each(known, &ledger->spaces) {
        struct heap_space *space = known->pointer;
        AUTO(vec_release) vec_u64 gone = { 0 };
        map_for_each(entry, &space->blocks) {
            struct heap_key key = { space->id, ((const struct block *)entry->pointer)->addr };
            if (!ledger->is_live(ledger->context, key, entry->key, false))
                vec_push(&gone, entry->key);
        }
        vec_for_each(id, &gone)
            remove_block(ledger, space, *id, time_ns);
    }
}

static void put_shares(struct heap_ledger *ledger, const struct share *shares, size_t count,
                       uint32_t first_value, enum heap_value value)
{
    for (const struct share *share = shares; share < shares + count; share++) {
        if (share->entry.stack & CARRIED_OVER)
            add_shares(&ledger->carried, share, 1, value);
        else
            add_shares(ledger->tally, share, 1, first_value + value);
    }
}

void heap_ledger_put(struct heap_ledger *ledger, uint32_t first_value)
{
    ledger->carried.mode_values = HEAP_PEAK;
    map_for_each(known, &ledger->spaces) {
        struct heap_space *space = known->pointer;
        map_for_each(entry, &space->blocks) {
            const struct block *block = entry->pointer;
            put_shares(ledger, &block->share, 1, first_value, HEAP_LIVE);
            if (block->number <= space->run->peak_number)
                put_shares(ledger, &block->share, 1, first_value, HEAP_PEAK);
        }
        if (space->torn_down.len)
            put_shares(ledger, space->torn_down.items, space->torn_down.len, first_value,
                       HEAP_LIVE);
        heap_series_flush(&space->series, ledger->tally);
    }
    map_for_each(known, &ledger->runs) {
        const struct heap_run *run = known->pointer;
        if (run->ended.len)
            put_shares(ledger, run->ended.items, run->ended.len, first_value, HEAP_PEAK);
    }
    for (uint32_t id = 0; id < tally_entry_count(&ledger->settled); id++) {
        const int64_t *settled = tally_entry_values(&ledger->settled, id);
        struct tally_entry entry = *tally_entry(&ledger->settled, id);
        put_shares(ledger, &(struct share){ entry, settled[SETTLED_LIVE] }, 1, first_value,
                   HEAP_LIVE);
        put_shares(ledger, &(struct share){ entry, settled[SETTLED_PEAK] }, 1, first_value,
                   HEAP_PEAK);
    }
}

void heap_ledger_forget_ended(struct heap_ledger *ledger)
{
    tally_clear(&ledger->settled, NULL);
}

/* They were there when the profile began, so that is their time. */
static void add_carried(struct heap_ledger *ledger, struct profile *profile)
{
    AUTO(copier_free) struct copier copier = { ledger->earlier, profile };
    int live = profile_find_metric(profile, "live"),
        peak = profile_find_metric(profile, "heap_peak");
    for (uint32_t id = 0; id < tally_entry_count(&ledger->carried); id++) {
        const struct tally_entry *entry = tally_entry(&ledger->carried, id);
        int64_t values[PROFILE_MAX_METRICS] = { 0 };
        values[live] = tally_entry_values(&ledger->carried, id)[HEAP_LIVE];
        values[peak] = tally_entry_values(&ledger->carried, id)[HEAP_PEAK];
        struct sample sample = { copier_stack(&copier, entry->stack & ~CARRIED_OVER),
                                 copier_label_set(&copier, entry->context),
                                 profile->has_timeline ? 0 : SAMPLE_NO_TIME };
        profile_add_sample(profile, sample, values);
    }
    tally_clear(&ledger->carried, NULL);
}

/* Both copiers lead into the next `earlier`. */
struct carrier {
    const uint32_t *stacks, *label_sets;
    struct copier from_profile, from_earlier;
};

static void carry(struct carrier *carrier, struct share *share)
{
    struct tally_entry *entry = &share->entry;
    bool is_carried = entry->stack & CARRIED_OVER;
    struct copier *copier = is_carried ? &carrier->from_earlier : &carrier->from_profile;
    uint32_t stack = is_carried ? entry->stack & ~CARRIED_OVER : carrier->stacks[entry->stack];
    uint32_t labels = is_carried ? entry->context : carrier->label_sets[entry->context];
    *entry = (struct tally_entry){ copier_stack(copier, stack) | CARRIED_OVER,
                                   copier_label_set(copier, labels) };
}

/* Carries only live bytes. Peaks are settled between runs, and a continuous recording has none. */
static void carry_settled(struct heap_ledger *ledger, struct carrier *carrier)
{
    AUTO(vec_release) vec_share left = { 0 };
    for (uint32_t id = 0; id < tally_entry_count(&ledger->settled); id++)
        vec_push(&left, { *tally_entry(&ledger->settled, id),
                          tally_entry_values(&ledger->settled, id)[SETTLED_LIVE] });
    heap_ledger_forget_ended(ledger);
    vec_for_each(share, &left) {
        carry(carrier, share);
        settle(ledger, share, 1, SETTLED_LIVE);
    }
}

void heap_ledger_carry_over(struct heap_ledger *ledger, const uint32_t *stacks,
                            const uint32_t *label_sets, struct profile *profile)
{
    add_carried(ledger, profile);

    struct profile *kept = profile_new();
    struct carrier carrier = { stacks, label_sets, { profile, kept }, { ledger->earlier, kept } };
    map_for_each(known, &ledger->spaces) {
        struct heap_space *space = known->pointer;
        map_for_each(entry, &space->blocks)
            carry(&carrier, &((struct block *)entry->pointer)->share);
        vec_for_each(share, &space->torn_down)
            carry(&carrier, share);
    }
    map_for_each(known, &ledger->runs)
        vec_for_each(share, &((struct heap_run *)known->pointer)->ended)
            carry(&carrier, share);
    carry_settled(ledger, &carrier);
    copier_free(&carrier.from_profile);
    copier_free(&carrier.from_earlier);
    profile_free(ledger->earlier);
    ledger->earlier = kept;
}

void heap_ledger_restate(struct heap_ledger *ledger, int64_t time_ns)
{
    map_for_each(known, &ledger->spaces) {
        change_live(ledger, known->pointer, 0, time_ns);
        heap_series_flush(&((struct heap_space *)known->pointer)->series, ledger->tally);
    }
}

void heap_ledger_clear(struct heap_ledger *ledger)
{
    map_for_each(known, &ledger->spaces)
        free_space(known->pointer);
    map_for_each(known, &ledger->runs) {
        vec_free(&((struct heap_run *)known->pointer)->ended);
        free(known->pointer);
    }
    map_free(&ledger->spaces);
    map_free(&ledger->space_of_pid);
    map_free(&ledger->runs);
    map_free(&ledger->early_frees);
    tally_clear(&ledger->settled, NULL);
    tally_clear(&ledger->carried, NULL);
    profile_free(take_pointer(ledger->earlier));
    ledger->highest_peak = 0;
}
