/* Nothing is removed from an isolate, since its places point into it. It is freed as a whole. */
#include "runtime/v8/isolate.h"

#include <sys/param.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/hash.h"
#include "runtime/v8/compiled.h"

enum {
    MAX_SIZE = 128 << 20,
    MAX_TOTAL_SIZE = 512 << 20,
    MAX_DOUBLINGS = 12,
};

void node_program_unref(struct node_program *program)
{
    if (!program || --program->references)
        return;
    target_memory_close(&program->memory);
    root_unref(program->root);
    free(program);
}

void isolate_free(struct isolate *isolate)
{
    map_for_each(entry, &isolate->scripts) {
        struct script *script = entry->pointer;
        free(script->path);
        free(script->file);
        vec_free(&script->line_ends);
        free(script);
    }
    map_for_each(entry, &isolate->functions) {
        struct function *function = entry->pointer;
        free(function->name);
        vec_free(&function->bytecode_rows);
        vec_free(&function->codes);
        free(function);
    }
    vec_for_each(code, &isolate->codes)
        compiled_free(*code);
    map_free(&isolate->scripts);
    map_free(&isolate->functions);
    vec_free(&isolate->ownerless.codes);
    vec_free(&isolate->codes);
    map_free(&isolate->foreign_pages);
    interner_free(&isolate->place_keys);
    vec_free(&isolate->places);
    vec_free(&isolate->waiting_places);
    vec_free(&isolate->waiting_functions);
    vec_free(&isolate->waiting_scripts);
    node_program_unref(isolate->program);
    *isolate->total_size -= isolate->size;
    free(isolate);
}

static bool is_full(const struct isolate *isolate)
{
    return isolate->size >= MAX_SIZE || *isolate->total_size >= MAX_TOTAL_SIZE;
}

bool isolate_charge(struct isolate *isolate, size_t size)
{
    if (is_full(isolate))
        return false;
    isolate->size += size;
    *isolate->total_size += size;
    return true;
}

void isolate_refund(struct isolate *isolate, size_t size)
{
    isolate->size -= size;
    *isolate->total_size -= size;
}

bool isolate_is_large(const struct isolate *isolate)
{
    return isolate->size >= MAX_SIZE / 2 || *isolate->total_size >= MAX_TOTAL_SIZE / 2;
}

enum lack isolate_lack(const struct isolate *isolate, const struct progress *progress)
{
    enum read_failure failure = isolate->program->memory.failure;
    if (failure == READ_FORBIDDEN)
        return LACK_FORBIDDEN;
    if (is_full(isolate))
        return LACK_LIMIT;
    if (progress->failures)
        return LACK_MOVED;
    return failure == READ_ENDED ? LACK_ENDED : LACK_LATE;
}

/* The hash stands for the key. Its seed is secret, so a target cannot make two collide. */
struct function *isolate_find_function(const struct isolate *isolate, struct v8_key key)
{
    return map_pointer(&isolate->functions, hash_bytes(&key, sizeof(key)));
}

struct function *isolate_function(struct isolate *isolate, struct v8_key key)
{
    struct function *function = isolate_find_function(isolate, key);
    if (function || !isolate_charge(isolate, sizeof(*function) + sizeof(struct script)))
        return function;
    struct map_entry *known =
        map_insert(&isolate->scripts, (uint64_t)key.script_id << 32 | key.source_length, NULL);
    if (!known->pointer)
        known->pointer =
            alloc_copy(&(struct script){ key.script_id, key.source_length }, sizeof(struct script));
    function = alloc_copy(&(struct function){ key, known->pointer }, sizeof(*function));
    map_insert(&isolate->functions, hash_bytes(&key, sizeof(key)), NULL)->pointer = function;
    return function;
}

bool progress_is_due(const struct progress *progress, int64_t now_ns)
{
    return !progress->is_done && !progress->is_queued && now_ns >= progress->retry_ns;
}

void progress_fail(struct progress *progress, int64_t now_ns)
{
    progress->retry_ns = now_ns + (NS_PER_MS << progress->failures) - NS_PER_MS;
    progress->failures = (uint8_t)MIN(progress->failures + 1, MAX_DOUBLINGS);
}

void isolate_want_function(struct isolate *isolate, struct function *function, uint64_t shared)
{
    function->progress.object = shared;
    /* The way to its script leads through the function. */
    if (progress_is_due(&function->script->progress, isolate->used_ns) &&
        function->progress.is_done)
        function->progress.is_done = false;
    if (!progress_is_due(&function->progress, isolate->used_ns))
        return;
    function->progress.is_queued = true;
    vec_push(&isolate->waiting_functions, function);
}

void isolate_want_script(struct isolate *isolate, struct script *script, uint64_t object)
{
    script->progress.object = object;
    if (!progress_is_due(&script->progress, isolate->used_ns))
        return;
    script->progress.is_queued = true;
    vec_push(&isolate->waiting_scripts, script);
}
