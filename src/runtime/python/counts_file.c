/* Copies each record before it checks it. A record refers only to earlier ones, so all chains end.
 */
#include "runtime/python/counts_file.h"

#include "base/hash.h"
#include "base/text.h"
#include "profile/label_key.h"

enum {
    FIRST_ID = PYTHON_COUNTS_FIRST_RECORD,
    MAX_CHAIN = 64, /* of arguments or labels */
    FUNCTIONS = 1 << PYTHON_RECORD_FUNCTION | 1 << PYTHON_RECORD_ARGUMENT,
    CONTEXTS = 1 << PYTHON_RECORD_THREAD | 1 << PYTHON_RECORD_LABEL,
    NODES = 1 << PYTHON_RECORD_NODE,
};

/* No process makes more between two looks, and sums of these do not overflow. */
#define MAX_NEW_CALLS (UINT64_C(1) << 48)

_Static_assert(sizeof(struct python_counts_header) <= FIRST_ID, "records follow the header");

void python_counts_file_free(struct python_counts_file *file)
{
    buffer_free(&file->records);
    vec_free(&file->starts);
    vec_free(&file->counters);
}

static const void *record_of(const struct python_counts_file *file, uint32_t id)
{
    return file->records.items + (id - FIRST_ID);
}

static struct cursor tail_of(const void *record, size_t head_size)
{
    return cursor_at(cursor_over(record, ((const struct python_record *)record)->size), head_size);
}

static bool is_one_of(const struct python_counts_file *file, uint32_t id, unsigned types)
{
    size_t index = (uint32_t)(id - FIRST_ID) / 8;
    return id % 8 == 0 && index < file->starts.len && types >> file->starts.items[index] & 1;
}

static bool is_sound(const struct python_counts_file *file, const struct python_record *record)
{
    const struct python_value_record *value = (const void *)record;
    const struct python_node_record *node = (const void *)record;
    const struct python_counter_record *counter = (const void *)record;
    struct cursor texts = tail_of(record, sizeof(struct python_function_record));
    switch (record->type) {
    case PYTHON_RECORD_FUNCTION:
        for (int i = 0; i < 3; i++)
            cursor_string(&texts);
        return !texts.failed;
    case PYTHON_RECORD_ARGUMENT:
    case PYTHON_RECORD_LABEL:
        return record->size >= sizeof(*value) &&
               is_one_of(file, value->base,
                         record->type == PYTHON_RECORD_LABEL ? CONTEXTS : FUNCTIONS);
    case PYTHON_RECORD_NODE:
        return record->size == sizeof(*node) && is_one_of(file, node->function, FUNCTIONS) &&
               (node->parent <= PYTHON_NODE_UNKNOWN || is_one_of(file, node->parent, NODES));
    case PYTHON_RECORD_THREAD:
        return record->size == sizeof(struct python_thread_record);
    case PYTHON_RECORD_COUNTER:
        return record->size == sizeof(*counter) && is_one_of(file, counter->context, CONTEXTS) &&
               is_one_of(file, counter->node, NODES);
    default:
        return false;
    }
}

static bool copy_next_record(struct python_counts_file *file, uint64_t end)
{
    uint32_t id = (uint32_t)(FIRST_ID + file->records.len);
    const char *bytes = (const char *)file->header + id;
    struct python_record head;
    memcpy(&head, bytes, sizeof(head));
    size_t size = (head.size + 7UL) / 8 * 8;
    if (head.size < sizeof(head) || size > end - id)
        return false;
    buffer_add(&file->records, bytes, size);
    memcpy(file->records.items + (id - FIRST_ID), &head, sizeof(head));
    if (!is_sound(file, record_of(file, id)))
        return false;
    vec_push(&file->starts, (uint8_t)head.type);
    vec_resize(&file->starts, file->records.len / 8);
    if (head.type == PYTHON_RECORD_COUNTER)
        vec_push(&file->counters, { id });
    return true;
}

void python_counts_file_mark(struct python_counts_file *file)
{
    file->end = __atomic_load_n(&file->header->end, __ATOMIC_ACQUIRE);
}

static void copy_new_records(struct python_counts_file *file)
{
    uint64_t end = file->end;
    file->is_damaged |= end > PYTHON_COUNTS_FILE_SIZE || end < FIRST_ID + file->records.len;
    while (!file->is_damaged && FIRST_ID + file->records.len < end)
        file->is_damaged = !copy_next_record(file, end);
}

/* One pass over a file's counters. The maps are from ids in the file to those in the tally. */
struct pass {
    const struct python_counts_file *file;
    const struct python_counts_sink *sink;
    struct map sites, stacks, contexts;
    vec_u32 stack;
    struct buffer suffix;
};

/* Lists the values that lead to `id`, the last first, and returns the record below them. */
static const void *unchain(const struct pass *pass, uint32_t id,
                           const struct python_value_record **values, size_t *count)
{
    const struct python_value_record *value = record_of(pass->file, id);
    for (*count = 0;
         value->record.type == PYTHON_RECORD_ARGUMENT || value->record.type == PYTHON_RECORD_LABEL;
         value = record_of(pass->file, value->base)) {
        if (*count == MAX_CHAIN)
            return NULL;
        values[(*count)++] = value;
    }
    return value;
}

static uint32_t add_plain_site(const struct pass *pass, enum site_kind kind)
{
    return tally_add_site(pass->sink->tally, (struct site){ .kind = kind }, NULL);
}

static uint32_t add_site(struct pass *pass, const struct python_node_record *node)
{
    const struct python_value_record *values[MAX_CHAIN];
    size_t count;
    const struct python_function_record *function = unchain(pass, node->function, values, &count);
    if (!function)
        return add_plain_site(pass, SITE_UNMAPPED);
    pass->suffix.len = 0;
    while (count--)
        python_arguments_spell(pass->sink->arguments, &pass->suffix, values[count]->index,
                               values[count]->encoding, tail_of(values[count], sizeof(**values)));
    struct cursor texts = tail_of(function, sizeof(*function));
    struct python_function named = { .first_line = function->first_line };
    named.name = cursor_string(&texts);
    named.path = cursor_string(&texts);
    named.package = cursor_string(&texts);
    struct python_code_objects *codes = pass->sink->codes;
    uint32_t number = python_code_objects_number_function(codes, &named, node->line);
    if (pass->suffix.len)
        number = python_code_objects_add_suffix(codes, number, buffer_text(&pass->suffix));
    return tally_add_site(pass->sink->tally,
                          (struct site){ number, .runtime = RUNTIME_PYTHON, .kind = SITE_RUNTIME },
                          NULL);
}

static uint32_t site_of(struct pass *pass, const struct python_node_record *node)
{
    bool is_new;
    struct map_entry *known =
        map_insert(&pass->sites, (uint64_t)node->function << 32 | node->line, &is_new);
    if (is_new)
        known->value = add_site(pass, node);
    return (uint32_t)known->value;
}

static uint32_t add_stack(struct pass *pass, uint32_t id)
{
    size_t *frames_left = pass->sink->frames_left;
    size_t max_depth = *frames_left >= PYTHON_COUNTS_MAX_DEPTH ? PYTHON_COUNTS_MAX_DEPTH : 2;
    for (pass->stack.len = 0; id > PYTHON_NODE_UNKNOWN && pass->stack.len < max_depth;) {
        const struct python_node_record *node = record_of(pass->file, id);
        vec_push(&pass->stack, site_of(pass, node));
        id = node->parent;
    }
    if (max_depth > 2)
        *frames_left -= pass->stack.len;
    if (id != PYTHON_NODE_ROOT)
        vec_push(&pass->stack, add_plain_site(pass, SITE_TRUNCATED));
    return tally_add_stack(pass->sink->tally, pass->stack.items, pass->stack.len);
}

static void label_thread(const struct pass *pass, const struct python_thread_record *thread,
                         struct context *context)
{
    size_t id = FIRST_ID + (size_t)((const char *)thread - pass->file->records.items);
    char name[sizeof(thread->name)];
    memcpy(name, (char *)pass->file->header + id + offsetof(struct python_thread_record, name),
           sizeof(name));
    context->thread = hash_u64(context->thread + id);
    context_set_text(context, LABEL_THREAD,
                     tally_add_task_name(pass->sink->tally, name, strnlen(name, sizeof(name))));
    if (pass->sink->shares_tids)
        context_set_number(context, LABEL_TID, thread->tid);
}

static uint32_t add_context(struct pass *pass, uint32_t id)
{
    const struct python_counts_sink *sink = pass->sink;
    const struct python_value_record *values[MAX_CHAIN];
    size_t count;
    const struct python_thread_record *thread = unchain(pass, id, values, &count);
    struct context context = *sink->process;
    if (thread && thread->tid)
        label_thread(pass, thread, &context);
    while (thread && count--)
        sink->add_label(sink->owner, &context, values[count]->index, values[count]->encoding,
                        tail_of(values[count], sizeof(**values)));
    return tally_add_context(sink->tally, &context);
}

static uint32_t translate(struct pass *pass, struct map *known, uint32_t id,
                          uint32_t (*add)(struct pass *pass, uint32_t id))
{
    bool is_new;
    struct map_entry *entry = map_insert(known, id, &is_new);
    if (is_new)
        entry->value = add(pass, id);
    return (uint32_t)entry->value;
}

bool python_counts_file_take(struct python_counts_file *file, const struct python_counts_sink *sink)
{
    copy_new_records(file);
    struct pass pass = { file, sink };
    uint64_t total = 0;
    vec_for_each(counter, &file->counters) {
        const struct python_counter_record *live = (void *)((char *)file->header + counter->id);
        uint64_t calls = __atomic_load_n(&live->calls, __ATOMIC_RELAXED) - counter->taken;
        file->is_damaged |= calls > MAX_NEW_CALLS - total;
        if (!calls || calls > MAX_NEW_CALLS - total)
            continue;
        total += calls;
        counter->taken += calls;
        const struct python_counter_record *record = record_of(file, counter->id);
        struct tally_entry entry = { translate(&pass, &pass.stacks, record->node, add_stack),
                                     translate(&pass, &pass.contexts, record->context, add_context),
                                     sink->time_ns };
        int64_t *sum = &tally_values(sink->tally, entry)[sink->value];
        file->is_damaged |= __builtin_add_overflow(*sum, (int64_t)calls, sum);
    }
    map_free(&pass.sites);
    map_free(&pass.stacks);
    map_free(&pass.contexts);
    vec_free(&pass.stack);
    buffer_free(&pass.suffix);
    return total;
}
