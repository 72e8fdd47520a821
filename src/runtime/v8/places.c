/* What cannot be read is tried again when a later sample asks for it. */
#include "runtime/v8/places.h"

#include "base/clock.h"
#include "runtime/v8/functions.h"

enum {
    MAX_DELAYS = 32,
    PLACE_SIZE = sizeof(struct place) + sizeof(struct place_key),
};

_Static_assert(sizeof(struct place_key) == 80, "it has no padding");

/* Many addresses share a position, and so a site. */
static void settle(struct place_key *key, struct compiled *code)
{
    struct place_key settled = { key->isolate, code->owner, code, .position = { NO_POSITION },
                                 .kind = PLACE_CODE };
    if (code->tier == TIER_INTERPRETED)
        settled.bytecode_offset = key->bytecode_offset;
    else if (code->tier != TIER_REGEXP)
        settled.lacks_position = !compiled_position(code, &key->query, &settled.position);
    *key = settled;
}

struct place *places_add(struct place_key key)
{
    struct isolate *isolate = key.isolate;
    struct compiled *code = key.kind == PLACE_QUERY ? compiled_find(isolate, &key.query) : NULL;
    if (code)
        settle(&key, code);
    uint32_t id = interner_add(&isolate->place_keys, &key, sizeof(key));
    if (id == isolate->places.len) {
        vec_push(&isolate->places, { key });
        /* A frame needs its place even at the limit, which then has the isolate start anew. */
        isolate->size += PLACE_SIZE;
        *isolate->total_size += PLACE_SIZE;
    }
    struct place *place = &isolate->places.items[id];
    if (place->key.kind == PLACE_QUERY && progress_is_due(&place->progress, isolate->used_ns)) {
        place->progress.is_queued = true;
        vec_push(&isolate->waiting_places, id);
    }
    return place;
}

void places_forget(struct isolate *isolate)
{
    isolate_refund(isolate, isolate->places.len * PLACE_SIZE);
    interner_free(&isolate->place_keys);
    vec_free(&isolate->places);
    isolate->waiting_places.len = 0;
}

static bool place_read(struct place *place, struct heap *heap, struct isolate *isolate)
{
    const struct code_query *query = &place->key.query;
    struct compiled *code =
        compiled_find(isolate, query) ?: compiled_read(isolate, heap, query, &place->is_foreign);
    if (code)
        settle(&place->key, code);
    return place->progress.is_done = code || place->is_foreign;
}

/* Ends one try. Returns false if it has to be made again in a later round. */
static bool conclude(struct progress *progress, bool has_succeeded, struct isolate *isolate)
{
    enum read_failure *failure = &isolate->program->memory.failure;
    /* A page that never comes must not hold up the rest for good. */
    if (!has_succeeded && *failure == READ_LATER && ++progress->delays % MAX_DELAYS)
        return false;
    if (!has_succeeded && *failure < READ_LATER)
        progress_fail(progress, isolate->used_ns);
    if (*failure <= READ_LATER)
        *failure = READ_NO_FAILURE;
    else
        progress->retry_ns = INT64_MAX;
    progress->is_queued = false;
    return true;
}

static bool read_places(struct isolate *isolate, struct heap *heap, int64_t deadline_ns)
{
    for (vec_u32 *queue = &isolate->waiting_places; queue->len; queue->len--) {
        struct place *place = &isolate->places.items[queue->items[queue->len - 1]];
        if (clock_monotonic_ns() > deadline_ns ||
            !conclude(&place->progress, place_read(place, heap, isolate), isolate))
            return false;
    }
    return true;
}

static bool read_functions(struct isolate *isolate, struct heap *heap, int64_t deadline_ns)
{
    for (__auto_type queue = &isolate->waiting_functions; queue->len; queue->len--) {
        struct function *function = queue->items[queue->len - 1];
        if (clock_monotonic_ns() > deadline_ns ||
            !conclude(&function->progress, function_read(function, heap, isolate), isolate))
            return false;
    }
    return true;
}

static bool read_scripts(struct isolate *isolate, struct heap *heap, int64_t deadline_ns)
{
    for (__auto_type queue = &isolate->waiting_scripts; queue->len;) {
        struct script *script = queue->items[queue->len - 1];
        if (clock_monotonic_ns() > deadline_ns)
            return false;
        bool has_read = script_read_some(script, heap, isolate);
        if (has_read && !script->progress.is_done)
            continue;
        if (!conclude(&script->progress, has_read, isolate))
            return false;
        queue->len--;
    }
    return true;
}

bool places_read_waiting(struct isolate *isolate, struct target_reader *reader, int64_t deadline_ns)
{
    struct node_program *program = isolate->program;
    AUTO(heap_free) struct heap heap = { &program->engine, reader, &program->memory };
    if (program->memory.failure <= READ_LATER)
        program->memory.failure = READ_NO_FAILURE;
    return read_places(isolate, &heap, deadline_ns) &&
           read_functions(isolate, &heap, deadline_ns) && read_scripts(isolate, &heap, deadline_ns);
}
