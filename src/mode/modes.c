/* Goes through the table of modes. */
#include "mode/modes.h"

#include <sys/param.h>

#include "base/alloc.h"
#include "kernel/refusal.h"

static const struct mode *const table[MODE_COUNT] = {
#define MODE(id, name) [id] = &name##_mode,
#include "abi/modes.def"
#undef MODE
};

#define for_each_mode(id) for (enum mode_id id = 0; (id) < MODE_COUNT; (id)++)

#define CALL_EACH(modes, member, ...)                                  \
    for_each_mode(id) {                                                \
        if ((modes)->instances[id].is_on && table[id]->member)         \
            table[id]->member(&(modes)->instances[id], ##__VA_ARGS__); \
    }

const struct mode *mode_of(enum mode_id id)
{
    return table[id];
}

static struct mode_list with_default(const struct mode_list *list)
{
    return list->len ? *list : (struct mode_list){ { TICK_MODE }, 1 };
}

bool mode_list_has(const struct mode_list *list, enum mode_id id)
{
    struct mode_list all = with_default(list);
    for (size_t i = 0; i < all.len; i++)
        if (all.items[i] == id)
            return true;
    return false;
}

void mode_list_add(struct mode_list *list, enum mode_id id)
{
    if (!list->len || !mode_list_has(list, id))
        list->items[list->len++] = id;
}

bool mode_list_uses_ticks(const struct mode_list *list)
{
    for_each_mode(id)
        if (table[id]->uses_ticks && mode_list_has(list, id))
            return true;
    return false;
}

unsigned mode_list_preloads(const struct mode_list *list)
{
    unsigned libraries = 0;
    for_each_mode(id)
        if (mode_list_has(list, id))
            libraries |= table[id]->preloads;
    return libraries;
}

static bool is_own(const struct mode_metric *metric)
{
    return metric->name &&
           (metric->source == METRIC_OWN_VALUE || metric->source == METRIC_OWN_LEVEL);
}

/* The index in the tally of the mode's first own value. For MODE_COUNT, that past the last. */
static uint32_t first_value(const struct mode_list *list, enum mode_id id)
{
    uint32_t value = VALUE_TICKS + 1;
    for (enum mode_id earlier = 0; earlier < id; earlier++)
        for (size_t i = 0; i < MAX_MODE_METRICS && mode_list_has(list, earlier); i++)
            value += is_own(&table[earlier]->metrics[i]);
    return value;
}

static void add_columns(const struct mode_list *list, bool of_details, vec_metric_column *columns)
{
    struct mode_list all = with_default(list);
    for (size_t i = 0; i < all.len; i++) {
        const struct mode_metric *metrics = table[all.items[i]]->metrics;
        uint32_t next = first_value(list, all.items[i]);
        for (size_t j = 0; j < MAX_MODE_METRICS && metrics[j].name; j++) {
            uint32_t value = is_own(&metrics[j]) ? next++ : VALUE_TICKS;
            if (metrics[j].is_detail == of_details)
                vec_push(columns, { &metrics[j], value });
        }
    }
}

/* Details come last, so that the others keep the indexes by which scripts may know them. */
void mode_list_columns(const struct mode_list *list, vec_metric_column *columns)
{
    add_columns(list, false, columns);
    if (!list->is_brief)
        add_columns(list, true, columns);
}

static bool is_wanted(const struct mode_list *list, enum mode_id id)
{
    return id == TICK_MODE ? mode_list_uses_ticks(list) : mode_list_has(list, id);
}

void modes_start(struct modes *modes, const struct mode_list *list, struct mode_host host)
{
    *modes = (struct modes){ with_default(list), host };
    for_each_mode(id)
        modes->instances[id] = (struct mode_instance){
            .host = &modes->host,
            .first_value = first_value(list, id),
            .is_on = is_wanted(list, id),
            .is_brief = list->is_brief,
            .is_continuous = list->is_continuous,
            .is_frugal = list->is_frugal,
            .state = alloc_zeroed(1, table[id]->state_size),
        };
    host.tally->mode_values = first_value(list, MODE_COUNT) - 1;
    AUTO(vec_release) vec_metric_column columns = { 0 };
    mode_list_columns(list, &columns);
    vec_for_each(column, &columns)
        host.tally->levels |= (uint64_t)(column->metric->source == METRIC_OWN_LEVEL)
                              << column->value;
}

void modes_stop(struct modes *modes)
{
    for_each_mode(id) {
        if (table[id]->free_state)
            table[id]->free_state(&modes->instances[id]);
        free(modes->instances[id].state);
    }
}

static int explain_refusal(enum mode_id id, int errno_value, struct error *err)
{
    errno = errno_value;
    error_format_errno(err, "the kernel refused the BPF programs for --mode %s", table[id]->name);
    return refusal_explain_bpf(table[id]->needs, err);
}

int modes_load(struct modes *modes, struct ring_layout rings, struct error *err)
{
    enum mode_id id = TICK_MODE;
    int result = programs_begin_loading(modes->host.programs, rings);
    for (size_t i = 0; result == 0 && i < modes->list.len; i++) {
        id = modes->list.items[i];
        result = table[id]->load ? table[id]->load(&modes->instances[id]) : 0;
    }
    programs_end_loading(modes->host.programs);
    if (result < 0)
        return explain_refusal(id, -result, err);
    for_each_mode(each)
        if (modes->instances[each].is_on && table[each]->start &&
            table[each]->start(&modes->instances[each], err) < 0)
            return -1;
    return 0;
}

void modes_suspend(struct modes *modes, enum mode_id id, bool is_suspended)
{
    struct mode_instance *mode = &modes->instances[id];
    bool was_on = mode->is_on;
    mode->is_on = !is_suspended && is_wanted(&modes->list, id);
    if (mode->is_on != was_on && table[id]->on_suspend)
        table[id]->on_suspend(mode);
}

int modes_check(struct modes *modes, struct error *err)
{
    for_each_mode(id)
        if (modes->instances[id].is_on && table[id]->check &&
            table[id]->check(&modes->instances[id], err) < 0)
            return -1;
    return 0;
}

bool modes_want_sample(const struct modes *modes, const struct sample_record *record)
{
    return record->mode < MODE_COUNT && modes->instances[record->mode].is_on;
}

static int64_t next_work_ns(const struct modes *modes, enum mode_id id)
{
    const struct mode_instance *mode = &modes->instances[id];
    return mode->is_on && table[id]->work ? mode->next_work_ns : INT64_MAX;
}

int64_t modes_next_work_ns(const struct modes *modes)
{
    int64_t next_ns = INT64_MAX;
    for_each_mode(id)
        next_ns = MIN(next_ns, next_work_ns(modes, id));
    return next_ns;
}

void modes_label(struct modes *modes, const struct sample_record *record, struct context *context)
{
    CALL_EACH(modes, label, record, context);
}

size_t modes_count_own_frames(struct modes *modes, enum mode_id id, const vec_u32 *sites)
{
    return table[id]->count_own_frames
               ? table[id]->count_own_frames(&modes->instances[id], sites->items, sites->len)
               : 0;
}

void modes_on_sample(struct modes *modes, const struct sample_record *record,
                     struct tally_entry entry)
{
    table[record->mode]->on_sample(&modes->instances[record->mode], record, entry);
    if (record->mode == TICK_MODE)
        CALL_EACH(modes, on_tick, record, entry);
}

void modes_on_piece(struct modes *modes, struct ring_record record)
{
    uint32_t id = record.header->type - RECORD_MODE_PIECE;
    if (id < MODE_COUNT && modes->instances[id].is_on && table[id]->on_piece)
        table[id]->on_piece(&modes->instances[id], record);
}

void modes_work(struct modes *modes, int64_t now_ns)
{
    for_each_mode(id)
        if (table[id]->work && now_ns >= next_work_ns(modes, id))
            table[id]->work(&modes->instances[id]);
}

void modes_on_resume(struct modes *modes, int64_t resumed_ns)
{
    CALL_EACH(modes, on_resume, resumed_ns);
}

void modes_flush(struct modes *modes)
{
    CALL_EACH(modes, flush);
}

void modes_on_pause(struct modes *modes)
{
    CALL_EACH(modes, on_pause);
}

void modes_on_end(struct modes *modes)
{
    CALL_EACH(modes, on_end);
}

void modes_forget_counts(struct modes *modes)
{
    CALL_EACH(modes, forget_counts);
}

void modes_before_take(struct modes *modes, int64_t flushed_ns)
{
    CALL_EACH(modes, before_take, flushed_ns);
}

void modes_before_checkpoint(struct modes *modes, int64_t flushed_ns)
{
    for_each_mode(id)
        if (is_wanted(&modes->list, id) && table[id]->before_take)
            table[id]->before_take(&modes->instances[id], flushed_ns);
}

void modes_on_named(struct modes *modes, const struct tally_names *names, struct profile *profile)
{
    CALL_EACH(modes, on_named, names, profile);
}

void modes_after_take(struct modes *modes)
{
    CALL_EACH(modes, after_take);
}

void modes_add_notices(struct modes *modes, struct profile *profile)
{
    CALL_EACH(modes, add_notices, profile);
}
