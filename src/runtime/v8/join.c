/*
 * An entry belongs to the frame that its pointer ends, if the caller and the code agree. A stale
 * entry agrees with none, and native code may hold the same words as a function's frame.
 */
#include "runtime/v8/join.h"

#include "runtime/v8/spelling.h"

enum {
    FRAME_TOP_SIZE = 2 * sizeof(uint64_t), /* the caller's frame pointer, and the return address */
};

void v8_sample_read(struct v8_sample *sample, const struct raw_sample *raw)
{
    sample->part.end = WALKED_GOES_ON;
    sample->entries.len = 0;
    for (size_t i = 0; i < raw->part_count; i++) {
        const struct ring_record *record = &raw->parts[i];
        if (record->header->type != RECORD_RUNTIME_PART + RUNTIME_V8)
            continue;
        struct cursor in = ring_record_body(*record);
        cursor_read(&in, &sample->part, sizeof(sample->part));
        vec_append(&sample->entries, in.next, in.left / sizeof(struct v8_entry));
    }
}

bool v8_sample_has_frame(const struct v8_sample *sample, uint64_t frame_addr)
{
    vec_for_each(entry, &sample->entries)
        if (entry->frame_addr >= frame_addr)
            return frame_addr && entry->frame_addr == frame_addr;
    return false;
}

static uint64_t resume_addr(const struct unwound_frame *frame)
{
    return frame->addr + !frame->is_exact;
}

static bool is_stub(const struct unwound_frame *frame)
{
    const struct code_range *range = frame->range;
    return range && readable_file_of(&v8_language, range->binary) &&
           engine_is_stub(range->binary, frame->addr - range->bias);
}

bool stack_runs_stubs(const struct user_stack *stack)
{
    vec_for_each(frame, stack->frames)
        if (is_stub(frame))
            return true;
    return false;
}

/* Entries come in the order of the frames, but for those of a scan that went back. */
static const struct v8_entry *find_entry(const struct v8_sample *sample, size_t *next,
                                         const struct unwound_frame *caller)
{
    uint64_t frame_addr = caller->stack_addr - FRAME_TOP_SIZE;
    while (*next < sample->entries.len && sample->entries.items[*next].frame_addr < frame_addr)
        ++*next;
    const struct v8_entry *entry =
        *next < sample->entries.len ? &sample->entries.items[*next] : NULL;
    return entry && entry->frame_addr == frame_addr && entry->return_addr == resume_addr(caller)
               ? entry
               : NULL;
}

static struct function *function_of(const struct join *join, const struct v8_entry *entry)
{
    struct isolate *isolate = join->isolate;
    struct function *function = isolate_function(isolate, entry->key);
    if (function) {
        spelling_choose_file(function->script, isolate->program->root);
        isolate_want_function(isolate, function, entry->shared_addr);
    }
    return function;
}

static uint32_t site_of(const struct join *join, struct place_key key)
{
    key.isolate = join->isolate;
    return sites_of_place(join->sites, places_add(key), join->tally);
}

static uint64_t digest_at(const struct v8_part *part, const struct v8_entry *entry, uint64_t addr)
{
    if (entry && entry->digest.addr == addr)
        return entry->digest.value;
    return part->leaf.addr == addr  ? part->leaf.value
           : part->top.addr == addr ? part->top.value
                                    : 0;
}

static uint32_t site_of_compiled(const struct join *join, const struct unwound_frame *frame,
                                 const struct v8_entry *entry)
{
    const struct v8_sample *sample = join->sample;
    struct place_key key = { .kind = PLACE_QUERY };
    struct code_query *query = &key.query;
    query->addr = resume_addr(frame);
    query->digest = digest_at(&sample->part, entry, query->addr);
    query->is_leaf = frame->is_exact;
    query->has_frame = entry != NULL;
    if (entry) {
        query->owners[0] = key.function = function_of(join, entry);
        key.bytecode_offset = entry->bytecode_offset;
    }
    for (size_t i = 0; !entry && frame - join->leaf <= 1 && i < ARRAY_LEN(query->owners); i++)
        if (i < sample->entries.len && !sample->entries.items[i].frame_addr)
            query->owners[i] = function_of(join, &sample->entries.items[i]);
    return site_of(join, key);
}

static uint32_t site_of_stub(const struct join *join, const struct v8_entry *entry)
{
    struct place_key key = { .function = function_of(join, entry),
                             .bytecode_offset = entry->bytecode_offset };
    key.kind = entry->bytecode_offset ? PLACE_BYTECODE : PLACE_FUNCTION;
    return site_of(join, key);
}

bool join_stack(const struct join *join, struct user_stack *stack)
{
    const vec_unwound_frame *frames = stack->frames;
    vec_u32 *sites = stack->sites;
    sites->len -= frames->len;
    join->native_sites->len = 0;
    vec_append(join->native_sites, sites->items + sites->len, frames->len);
    uint64_t *interpreter_addr = &join->isolate->interpreter_addr;
    bool has_all = true;
    for (size_t i = 0, next = 0; i < frames->len; i++) {
        const struct unwound_frame *frame = &frames->items[i];
        const struct v8_entry *entry =
            i + 1 < frames->len ? find_entry(join->sample, &next, frame + 1) : NULL;
        if (frame->range && frame->range->is_jit) {
            vec_push(sites, site_of_compiled(join, frame, entry));
            continue;
        }
        bool is_interpreter = frame->addr == *interpreter_addr;
        if (entry && !is_interpreter && !is_stub(frame))
            entry = NULL;
        has_all &= entry || !is_interpreter || frame->is_exact;
        /* The interpreter runs the function. Any other stub is at work for it. */
        bool is_caller = entry && entry->bytecode_offset && !frame->is_exact;
        if (is_caller) {
            *interpreter_addr = frame->addr;
            vec_push(sites, site_of_stub(join, entry));
        }
        vec_push(sites, join->native_sites->items[i]);
        if (entry && !is_caller)
            vec_push(sites, site_of_stub(join, entry));
    }
    return has_all;
}
