/*
 * A task may move on while it is read, and its objects be used again for another. So a reading
 * counts only if it is as at the last look, or comes out the same three times in a row.
 */
#include "runtime/python/task_reader.h"

#include <sys/param.h>

#include "abi/client.h"
#include "base/hash.h"
#include "base/text.h"
#include "runtime/python/live_values.h"
#include "tally/label_value.h"
#include "tally/target_labels.h"

enum {
    MAX_CHAIN = 1024,
    BATCH_SIZE = 32, /* of tasks that share the pages of a second reading */
    MAX_READINGS = 8,
    HAD_CHANGED = 1,
};

void python_task_reader_free(struct python_task_reader *reader)
{
    python_objects_free(&reader->objects);
    python_frames_free(&reader->frames);
    vec_free(&reader->readings);
    vec_free(&reader->frame_numbers);
    vec_free(&reader->awaited_ids);
    buffer_free(&reader->texts);
    vec_free(&reader->addrs);
    vec_free(&reader->futures);
    buffer_free(&reader->name);
}

/* Leaves the name in `name`, and returns the task's id. */
static uint64_t identify(struct python_task_reader *reader, uint64_t addr,
                         const struct python_task *task)
{
    reader->name.len = 0;
    /* From 3.12, a task that was given no name keeps its number until it is asked for one. */
    if (python_kind_of(&reader->objects, task->name) == PYTHON_IS_INT)
        buffer_add_text(&reader->name, "Task-");
    if (task->name)
        python_add_value_text(&reader->objects, task->name, &reader->name);
    return hash_u64(addr) ^ hash_bytes(buffer_text(&reader->name), reader->name.len);
}

static bool is_automatic_name(const char *name)
{
    if (!text_starts_with(name, "Task-"))
        return false;
    name += strlen("Task-");
    return *name && !name[strspn(name, "0123456789")];
}

/* Returns false if the coroutine runs or has ended. Sets `held` as struct python_frame has it. */
static bool read_chain(struct python_task_reader *reader, uint64_t awaited, uint64_t *held)
{
    struct python_objects *objects = &reader->objects;
    for (int depth = 0; awaited && depth < MAX_CHAIN; depth++) {
        enum python_kind kind = python_kind_of(objects, awaited);
        if (kind == PYTHON_IS_FUTURE_ITERATOR)
            return true;
        if (kind == PYTHON_IS_WRAPPER) {
            awaited = python_member(objects, awaited, 0);
            continue;
        }
        struct python_frame frame;
        enum python_frame_state state = kind == PYTHON_IS_COROUTINE || kind == PYTHON_IS_GENERATOR
                                            ? python_frames_read(&reader->frames, awaited, &frame)
                                            : PYTHON_FRAME_UNREADABLE;
        if (state == PYTHON_FRAME_NOT_WAITING)
            return false;
        if (state == PYTHON_FRAME_UNREADABLE)
            break;
        vec_push(&reader->frame_numbers, frame.number);
        *held = frame.held ?: *held;
        awaited = frame.awaited;
    }
    if (awaited)
        vec_push(&reader->frame_numbers, PYTHON_UNKNOWN_FRAME);
    return true;
}

static void add_text(struct python_task_reader *reader)
{
    text_add_clean(&reader->texts, buffer_text(&reader->name), reader->name.len);
    buffer_add_char(&reader->texts, '\0');
}

static void read_variables(struct python_task_reader *reader, uint64_t context)
{
    uint64_t values[MAX_CONTEXT_VARIABLES];
    python_find_variables(&reader->objects, context, reader->variables, values);
    for (size_t i = 0; i < reader->variables->len; i++) {
        reader->name.len = 0;
        if (values[i] == PYTHON_AMBIGUOUS_VALUE)
            label_value_decode(&reader->name, LABEL_AMBIGUOUS, (struct cursor){ 0 });
        else if (values[i])
            python_add_value_text(&reader->objects, values[i], &reader->name);
        add_text(reader);
    }
}

/* The package keeps a task's spans and labels in one ContextVar. Returns their size. */
static size_t read_client_context(struct python_task_reader *reader, uint64_t context)
{
    const char *name = "hotwalk";
    uint64_t value;
    size_t before = reader->texts.len;
    python_find_variables(&reader->objects, context, &(vec_text){ &name, 1 }, &value);
    python_add_chars(&reader->objects, python_chars_of(&reader->objects, value),
                     sizeof(struct client_context), &reader->texts);
    return reader->texts.len - before;
}

static void read_awaited(struct python_task_reader *reader, struct python_asyncio *asyncio,
                         uint64_t waiter, uint64_t held, struct python_task_reading *reading)
{
    reader->futures.len = 0;
    python_asyncio_add_awaited(&reader->objects, waiter, &reader->futures);
    if (held)
        python_asyncio_add_awaited(&reader->objects, held, &reader->futures);
    reading->awaited.first = reader->awaited_ids.len;
    vec_for_each(future, &reader->futures) {
        struct python_task task;
        if (!python_asyncio_read_task(asyncio, &reader->objects, *future, &task))
            continue;
        uint64_t id = identify(reader, *future, &task);
        vec_push(&reader->awaited_ids, id);
        reading->awaited.count++;
        reading->awaited_digest += id;
    }
}

static struct python_task_reading read_task(struct python_task_reader *reader,
                                            struct python_asyncio *asyncio, uint64_t addr)
{
    struct python_objects *objects = &reader->objects;
    struct python_task_reading reading = { addr, .frames.first = reader->frame_numbers.len,
                                           .texts.first = reader->texts.len };
    struct python_task task;
    if (!python_asyncio_read_task(asyncio, objects, addr, &task)) {
        if (python_asyncio_may_be_task(objects, addr))
            reading.digest = reading.state = PYTHON_TASK_UNKNOWN;
        return reading;
    }
    reading.loop = task.loop;
    uint64_t held = 0;
    if (!read_chain(reader, task.coroutine, &held))
        return reading;
    reading.frames.count = reader->frame_numbers.len - reading.frames.first;
    bool sleeps = python_asyncio_is_pending(objects, task.waiter);
    /* Only a future shows that a compiled coroutine is suspended. */
    if (!reading.frames.count ||
        (!sleeps && reader->frame_numbers.items[reading.frames.first] == PYTHON_UNKNOWN_FRAME))
        return reading;
    reading.state = sleeps ? PYTHON_TASK_SLEEPING : PYTHON_TASK_RUNNABLE;
    reading.id = identify(reader, addr, &task);
    reading.has_own_name = !is_automatic_name(buffer_text(&reader->name));
    add_text(reader);
    read_variables(reader, task.context);
    reading.client_size = reader->has_client ? read_client_context(reader, task.context) : 0;
    reading.texts.count = reader->texts.len - reading.texts.first;
    const uint64_t digests[] = {
        hash_bytes(reader->frame_numbers.items + reading.frames.first,
                   reading.frames.count * sizeof(uint32_t)),
        hash_bytes(reader->texts.items + reading.texts.first, reading.texts.count),
        reading.state,
        reading.loop,
    };
    reading.digest = hash_bytes(digests, sizeof(digests));
    if (sleeps)
        read_awaited(reader, asyncio, task.waiter, held, &reading);
    return reading;
}

static uint64_t whole_digest(const struct python_task_reading *reading)
{
    return hash_u64(reading->digest + reading->awaited_digest) & ~(uint64_t)HAD_CHANGED;
}

/* For a task that changed at every reading. Its time counts, but under no frame and no label. */
static void give_up(struct python_task_reader *reader, struct python_task_reading *reading)
{
    *reading = (struct python_task_reading){
        reading->addr,
        reading->loop,
        reading->addr,
        reading->state == PYTHON_TASK_UNKNOWN ? PYTHON_TASK_NOT_WAITING : reading->state,
        .frames = { reader->frame_numbers.len, 1 },
    };
    vec_push(&reader->frame_numbers, PYTHON_UNKNOWN_FRAME);
}

static void read_batch(struct python_task_reader *reader, struct python_task_memory *memory,
                       const uint64_t *addrs, size_t count, struct map *digests)
{
    struct python_task_reading readings[BATCH_SIZE];
    uint64_t changed = 0;
    page_cache_relax(&reader->objects.pages);
    for (size_t i = 0; i < count; i++) {
        readings[i] = read_task(reader, &memory->asyncio, addrs[i]);
        const struct map_entry *last = map_find(&memory->digests, addrs[i]);
        if (!last || (last->value & ~(uint64_t)HAD_CHANGED) != whole_digest(&readings[i]))
            changed |= UINT64_C(1) << i;
    }
    uint64_t unsure = changed, repeated = 0;
    for (int attempt = 1; unsure && attempt < MAX_READINGS; attempt++) {
        page_cache_refresh(&reader->objects.pages);
        for (size_t i = 0; i < count; i++) {
            if (!(unsure >> i & 1))
                continue;
            uint64_t before = readings[i].digest;
            readings[i] = read_task(reader, &memory->asyncio, addrs[i]);
            uint64_t bit = UINT64_C(1) << i, is_same = readings[i].digest == before ? bit : 0;
            unsure &= ~(is_same & repeated);
            repeated = (repeated & ~bit) | is_same;
        }
    }
    for (size_t i = 0; i < count; i++) {
        if (unsure >> i & 1)
            give_up(reader, &readings[i]);
        map_insert(digests, addrs[i], NULL)->value =
            whole_digest(&readings[i]) | (changed >> i & 1);
        vec_push(&reader->readings, readings[i]);
    }
}

/* Those that are new or busy may be gone by the time that thousands of idle ones are read. */
static void put_restless_first(vec_u64 *addrs, const struct map *digests)
{
    size_t restless = 0;
    vec_for_each(addr, addrs) {
        const struct map_entry *last = map_find(digests, *addr);
        if (last && !(last->value & HAD_CHANGED))
            continue;
        uint64_t displaced = addrs->items[restless];
        addrs->items[restless++] = *addr;
        *addr = displaced;
    }
}

uint64_t python_task_reader_look(struct python_task_reader *reader,
                                 struct python_task_memory *memory, size_t max_tasks)
{
    reader->readings.len = reader->frame_numbers.len = reader->awaited_ids.len = 0;
    reader->texts.len = reader->addrs.len = 0;
    uint64_t weight =
        python_asyncio_list_tasks(&memory->asyncio, &reader->objects, max_tasks, &reader->addrs);
    put_restless_first(&reader->addrs, &memory->digests);
    struct map digests = { 0 };
    for (size_t first = 0; weight && first < reader->addrs.len && reader->objects.pages.work_left;
         first += BATCH_SIZE)
        read_batch(reader, memory, reader->addrs.items + first,
                   MIN(BATCH_SIZE, reader->addrs.len - first), &digests);
    map_free(&memory->digests);
    memory->digests = digests;
    return weight;
}
