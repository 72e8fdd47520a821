/*
 * A function does not lead to the code that it runs: that may be discarded already, or have been
 * entered from a loop. So code is found from the address, by going back to its object's start. It
 * counts only if it is that function's, and has the instructions that the tick saw.
 */
#include "runtime/v8/compiled.h"

#include "base/alloc.h"
#include "runtime/v8/optimised.h"
#include "unwind/arch.h"

enum {
    MAX_CODE_SIZE = 4 << 20,
    CODE_PAGE_SIZE = 256 << 10, /* only a large object crosses a multiple of this */
    SMALL_PAGE_SIZE = 4096,
    MAX_CODES_OF_FUNCTION = 64,
    MAX_BYTECODE_SIZE = 4 << 20,

    STREAM_CODE = 8,
    KIND_MASK = 15,
};

/* One object of code, until heap_confirm has said whether to believe it. */
struct reading {
    struct isolate *isolate;
    struct heap *heap;
    const struct code_query *query;
    struct compiled *code;
    struct mentions mentions;
};

void compiled_free(struct compiled *code)
{
    if (!code)
        return;
    free(code->bytes);
    vec_free(&code->rows);
    vec_free(&code->calls);
    vec_free(&code->exit_origins);
    free(code);
}

static void reading_free(struct reading *reading)
{
    compiled_free(reading->code);
    mentions_free(&reading->mentions);
}

static bool fits(const struct compiled *code, const struct code_query *query)
{
    uint64_t offset = query->addr - code->start_addr;
    if (offset - !query->is_leaf >= code->size)
        return false;
    __u64 words[V8_DIGEST_WORDS];
    memcpy(words, code->bytes + offset, sizeof(words));
    return !query->digest || query->digest == v8_digest_of(words);
}

/* Whether a call ends at `addr` in our copy. Without a digest, nothing else shows that the copy
 * is stale, and that the function has newer code in the same place. */
static bool may_return_to(const struct compiled *code, uint64_t addr)
{
    struct code copy = { .copy_addr = code->start_addr,
                         .copy = cursor_over(code->bytes + V8_DIGEST_REACH, code->size) };
    struct call call;
    return addr - code->start_addr >= code->exits_offset || arch_call_before(&copy, addr, &call);
}

struct compiled *compiled_find(struct isolate *isolate, const struct code_query *query)
{
    const struct function *owners[] = { query->owners[0], query->owners[1],
                                        query->has_frame ? NULL : &isolate->ownerless };
    for (size_t i = 0; i < ARRAY_LEN(owners); i++)
        for (size_t j = owners[i] ? owners[i]->codes.len : 0; j-- > 0;) {
            struct compiled *code = owners[i]->codes.items[j];
            if (fits(code, query) &&
                (query->digest || query->is_leaf || may_return_to(code, query->addr)))
                return code;
        }
    return NULL;
}

/* The object that holds the instructions, or 0. Only a function's code is looked for far. */
static uint64_t find_stream(struct heap *heap, const struct code_query *query)
{
    const struct v8_layout *layout = &heap->engine->layout;
    uint64_t inside = query->addr - !query->is_leaf;
    uint64_t last = inside - inside % V8_CODE_ALIGNMENT - layout->stream_start;
    uint64_t reach = query->has_frame ? MAX_CODE_SIZE : last % CODE_PAGE_SIZE;
    for (uint64_t back = 0, map; back <= reach; back += V8_CODE_ALIGNMENT) {
        if (!heap_read(heap, last - back, &map, sizeof(map)))
            return 0;
        if (heap_type_of_map(heap, map) == layout->stream_type)
            return last - back + 1;
    }
    return 0;
}

static bool set_owner(struct reading *reading, struct v8_key key)
{
    struct function *owner = isolate_find_function(reading->isolate, key);
    reading->code->owner = owner;
    return owner && (owner == reading->query->owners[0] || owner == reading->query->owners[1]);
}

/* Baseline code does not say whose it is, but its function points to it. */
static bool read_baseline(struct reading *reading, uint64_t object, struct cursor sizes)
{
    struct heap *heap = reading->heap;
    const struct v8_layout *layout = &heap->engine->layout;
    uint64_t shared = 0;
    for (size_t i = 0; i < ARRAY_LEN(reading->query->owners) && !shared; i++) {
        const struct function *owner = reading->query->owners[i];
        if (owner && heap_follow(heap, owner->progress.object, V8_SHARED_DATA) == object)
            shared = owner->progress.object;
    }
    AUTO(function_draft_free) struct function_draft draft = { 0 };
    if (!function_draft_read(&draft, heap, reading->isolate, shared) ||
        !set_owner(reading, draft.key))
        return false;
    uint64_t array = shared_bytecode(heap, shared);
    int64_t size = array ? heap_array_length(heap, array, MAX_BYTECODE_SIZE) : -1;
    AUTO(vec_release) vec_position_row rows = { 0 };
    if (size <= 0)
        return false;
    AUTO_FREE uint8_t *bytecode = alloc_resize(NULL, (size_t)size, 1);
    /* It has no inlined calls, so without its table only the line is missing. */
    if (!heap_read(heap, array - 1 + layout->bytecode_start, bytecode, (size_t)size) ||
        !bytecode_read_rows(heap, array, &rows) ||
        !positions_of_baseline(heap->engine, sizes, cursor_over(bytecode, (size_t)size), &rows,
                               &reading->code->rows))
        reading->code->rows.len = 0;
    return true;
}

static bool read_tables(struct reading *reading, uint64_t object)
{
    struct heap *heap = reading->heap;
    const struct v8_layout *layout = &heap->engine->layout;
    struct compiled *code = reading->code;
    uint32_t kind = heap_u32(heap, object, layout->code_flags) & KIND_MASK;
    bool is_regexp = kind == layout->builtin_kind + 1U;
    if (is_regexp || kind == layout->builtin_kind) {
        code->tier = is_regexp ? TIER_REGEXP : TIER_INTERPRETED;
        code->owner = is_regexp ? &reading->isolate->ownerless : reading->query->owners[0];
        return code->owner && reading->query->has_frame != is_regexp;
    }
    AUTO(buffer_free) struct buffer table = { 0 };
    if (kind - layout->baseline_kind > TIER_TURBOFAN - TIER_BASELINE ||
        !heap_read_bytes(heap, heap_follow(heap, object, layout->code_table), &table))
        return false;
    code->tier = TIER_BASELINE + kind - layout->baseline_kind;
    struct cursor in = cursor_over(table.items, table.len);
    if (code->tier == TIER_BASELINE)
        return read_baseline(reading, object, in);
    return optimised_read(code, &reading->mentions, reading->isolate, heap, object, in) &&
           set_owner(reading, reading->mentions.functions.items[0].draft.key);
}

static bool read_object(struct reading *reading, uint64_t stream)
{
    struct heap *heap = reading->heap;
    const struct v8_layout *layout = &heap->engine->layout;
    struct compiled *code = reading->code;
    uint64_t object = stream;
    if (heap_type(heap, stream) != layout->code_type) {
        object = heap_follow(heap, stream, STREAM_CODE);
        if (heap_type(heap, object) != layout->code_type ||
            heap_follow(heap, object, layout->code_stream) != stream)
            return false;
    }
    code->start_addr = stream - 1 + layout->stream_start;
    code->exits_offset = code->size = heap_u32(heap, object, layout->code_size);
    if (code->size > MAX_CODE_SIZE)
        return false;
    size_t size = code->size + 2 * V8_DIGEST_REACH;
    code->bytes = alloc_resize(NULL, size, 1);
    return heap_read(heap, code->start_addr - V8_DIGEST_REACH, code->bytes, size) &&
           fits(code, reading->query) && read_tables(reading, object);
}

/* Sites still point to code that was replaced, but no new sample is to find it. */
static void retire_others(struct isolate *isolate, const struct compiled *new)
{
    struct function *owner = new->owner;
    uint64_t start_addr = new->start_addr, end_addr = start_addr + new->size;
    size_t kept = 0;
    for (size_t i = 0; i < owner->codes.len; i++) {
        struct compiled *old = owner->codes.items[i];
        bool overlaps = old->start_addr < end_addr && start_addr < old->start_addr + old->size;
        if (overlaps || owner->codes.len - i >= MAX_CODES_OF_FUNCTION) {
            isolate_refund(isolate, old->size);
            free(take_pointer(old->bytes));
        } else {
            owner->codes.items[kept++] = old;
        }
    }
    owner->codes.len = kept;
}

static struct compiled *keep_code(struct reading *reading)
{
    struct isolate *isolate = reading->isolate;
    struct compiled *code = reading->code;
    for (size_t i = 0; i < reading->mentions.of_calls.len; i++) {
        struct mentions *mentions = &reading->mentions;
        struct mentioned *callee = &mentions->functions.items[mentions->of_calls.items[i]];
        code->calls.items[i].function = function_draft_accept(&callee->draft, isolate);
        if (!code->calls.items[i].function)
            return NULL;
    }
    if (!isolate_charge(isolate, sizeof(*code) + code->size +
                                     code->rows.cap * sizeof(*code->rows.items) +
                                     code->calls.cap * sizeof(*code->calls.items) +
                                     code->exit_origins.cap * sizeof(uint32_t)))
        return NULL;
    retire_others(isolate, code);
    vec_push(&code->owner->codes, code);
    vec_push(&isolate->codes, code);
    return take_pointer(reading->code);
}

struct compiled *compiled_read(struct isolate *isolate, struct heap *heap,
                               const struct code_query *query, bool *is_foreign)
{
    uint64_t page = query->addr / SMALL_PAGE_SIZE;
    *is_foreign = !query->has_frame && map_find(&isolate->foreign_pages, page);
    if (*is_foreign)
        return NULL;
    heap_begin(heap);
    uint64_t stream = find_stream(heap, query);
    if (!stream) {
        *is_foreign = !query->has_frame && heap->memory->failure <= READ_UNMAPPED;
        if (*is_foreign && isolate_charge(isolate, 2 * sizeof(struct map_entry)))
            map_insert(&isolate->foreign_pages, page, NULL);
        return NULL;
    }
    AUTO(reading_free)
    struct reading reading = { isolate, heap, query, alloc_one(struct compiled) };
    return read_object(&reading, stream) && heap_confirm(heap) ? keep_code(&reading) : NULL;
}

bool compiled_position(const struct compiled *code, const struct code_query *query,
                       struct position *position)
{
    uint32_t offset = (uint32_t)(query->addr - code->start_addr);
    uint32_t inside = offset - !query->is_leaf;
    if (offset >= code->exits_offset) {
        uint32_t past = offset - code->exits_offset, exit = past / V8_DEOPT_EXIT_SIZE;
        bool is_exit = past % V8_DEOPT_EXIT_SIZE == 0 && exit < code->exit_origins.len;
        /* Or else it may be the return address of a call just before the exits. */
        if (is_exit && code->exit_origins.items[exit])
            inside = code->exit_origins.items[exit] - 1;
    }
    bool is_known = inside < code->exits_offset;
    *position = is_known ? positions_find(&code->rows, inside) : (struct position){ NO_POSITION };
    return is_known;
}
