/* All but the table of positions lies in the array that V8 keeps for deoptimising the code. */
#include "runtime/v8/optimised.h"

#include "base/alloc.h"
#include "runtime/v8/call_sites.h"

enum {
    MAX_MENTIONED = 512,
    MAX_INLINED_CALLS = 1 << 14,
    MAX_ARRAY_LENGTH = 1 << 20,
    MAX_LIST_STEPS = 1 << 21,
    WRAPPER_SHARED = 8,
    WEAK_BIT = 2,
};

/* That array's slots. All but the first come after the layout's extra ones. */
enum {
    SLOT_FRAME_LISTS = 0,
    SLOT_LITERALS = 2,
    SLOT_OWNER = 6,
    SLOT_INLINED_CALLS,
    SLOT_EXITS_OFFSET,
    SLOT_EAGER_COUNT,
    SLOT_LAZY_COUNT,
    SLOT_FIRST_EXIT,
    SLOTS_PER_EXIT = 3,
    EXIT_FRAME_LIST = 1,
    EXIT_ORIGIN = 2,
};

struct stored_call {
    uint64_t position;
    int32_t literal; /* -1 for the code's own function */
    uint32_t padding;
};

struct job {
    struct compiled *code;
    struct mentions *mentions;
    struct isolate *isolate;
    struct heap *heap;
    uint64_t data, literals;
    int64_t literal_count;
    struct map by_literal; /* indexes of mentioned functions */
    struct interner calls;
};

static void job_free(struct job *job)
{
    map_free(&job->by_literal);
    interner_free(&job->calls);
}

void mentions_free(struct mentions *mentions)
{
    vec_for_each(function, &mentions->functions) {
        function_draft_free(&function->draft);
        vec_free(&function->rows);
    }
    vec_free(&mentions->functions);
    vec_free(&mentions->of_calls);
}

static uint64_t slot_offset(const struct job *job, uint64_t slot)
{
    uint64_t extra = slot ? job->heap->engine->layout.deopt_extra_slots : 0;
    return HEAP_ARRAY_START + (extra + slot) * sizeof(uint64_t);
}

static uint64_t follow_slot(const struct job *job, uint64_t slot)
{
    return heap_follow(job->heap, job->data, slot_offset(job, slot));
}

static uint32_t number_in_slot(const struct job *job, uint64_t slot)
{
    return (uint32_t)heap_integer(job->heap, job->data, slot_offset(job, slot));
}

static uint32_t field_of_exit(const struct job *job, uint64_t exit, uint64_t field)
{
    return number_in_slot(job, SLOT_FIRST_EXIT + exit * SLOTS_PER_EXIT + field);
}

/* These two return an index into the mentioned functions, or -1. */
static int64_t mention(struct job *job, uint64_t shared)
{
    __auto_type functions = &job->mentions->functions;
    for (size_t i = 0; i < functions->len; i++)
        if (functions->items[i].shared == shared)
            return (int64_t)i;
    size_t index = functions->len;
    if (index == MAX_MENTIONED)
        return -1;
    vec_push(functions, { shared });
    return function_draft_read(&functions->items[index].draft, job->heap, job->isolate, shared)
               ? (int64_t)index
               : -1;
}

static int64_t mention_literal(struct job *job, int32_t literal)
{
    if (literal < 0 || literal >= job->literal_count)
        return literal == -1 ? 0 : -1;
    bool is_new;
    struct map_entry *known = map_insert(&job->by_literal, (uint64_t)literal, &is_new);
    uint64_t offset = HEAP_ARRAY_START + (uint64_t)literal * sizeof(uint64_t);
    if (is_new)
        known->value =
            (uint64_t)mention(job, heap_follow(job->heap, job->literals, offset) & ~WEAK_BIT);
    return (int64_t)known->value;
}

static bool add_call(struct job *job, int64_t function, struct position position)
{
    if (function < 0 || job->code->calls.len == MAX_INLINED_CALLS)
        return false;
    vec_push(&job->code->calls, { NULL, position });
    vec_push(&job->mentions->of_calls, (uint32_t)function);
    return true;
}

static bool read_inlined_calls(struct job *job)
{
    AUTO(buffer_free) struct buffer stored = { 0 };
    if (!heap_read_bytes(job->heap, follow_slot(job, SLOT_INLINED_CALLS), &stored))
        return false;
    for (struct cursor in = cursor_over(stored.items, stored.len); in.left;) {
        struct stored_call call;
        cursor_read(&in, &call, sizeof(call));
        if (in.failed ||
            !add_call(job, mention_literal(job, call.literal), position_of_bits(call.position)))
            return false;
    }
    return true;
}

static bool read_exits(struct job *job, int64_t slot_count)
{
    struct compiled *code = job->code;
    uint64_t eager = number_in_slot(job, SLOT_EAGER_COUNT);
    uint64_t count = eager + number_in_slot(job, SLOT_LAZY_COUNT);
    if (slot_offset(job, SLOT_FIRST_EXIT + count * SLOTS_PER_EXIT) >
        HEAP_ARRAY_START + (uint64_t)slot_count * sizeof(uint64_t))
        return false;
    if (count)
        code->exits_offset = number_in_slot(job, SLOT_EXITS_OFFSET);
    vec_resize(&code->exit_origins, count);
    /* Maglev keeps them in its table of calls. */
    for (uint64_t i = eager; code->tier == TIER_TURBOFAN && i < count; i++)
        code->exit_origins.items[i] = field_of_exit(job, i, EXIT_ORIGIN);
    return true;
}

static bool read_call_sites(struct job *job, vec_call_site *sites)
{
    struct compiled *code = job->code;
    uint64_t addr = code->start_addr + code->size;
    enum call_form form = job->heap->engine->layout.call_form;
    uint8_t header[CALL_TABLE_HEADER_SIZE];
    heap_read(job->heap, addr, header, sizeof(header));
    size_t size = call_table_size(form, cursor_over(header, sizeof(header)));
    AUTO_FREE uint8_t *table = alloc_resize(NULL, size + 1, 1);
    if (!heap_read(job->heap, addr, table, size) ||
        !call_table_decode(form, cursor_over(table, size), sites))
        return false;
    vec_for_each(site, sites) {
        if (site->exit >= code->exit_origins.len)
            return false;
        code->exit_origins.items[site->exit] = site->return_offset;
    }
    return true;
}

static uint32_t source_offset(struct job *job, struct mentioned *function, int32_t bytecode_offset)
{
    const struct function *known = isolate_find_function(job->isolate, function->draft.key);
    bool is_known = known && known->has_rows;
    if (!is_known && !function->has_rows) {
        uint64_t bytecode = shared_bytecode(job->heap, function->shared);
        if (!bytecode || !bytecode_read_rows(job->heap, bytecode, &function->rows))
            function->rows.len = 0;
        function->has_rows = true;
    }
    if (bytecode_offset < 0)
        return NO_POSITION;
    return positions_find(is_known ? &known->bytecode_rows : &function->rows,
                          (uint32_t)bytecode_offset)
        .offset;
}

/* Adds the calls that lead to the innermost frame, unless another list has. */
static bool position_of_frames(struct job *job, const vec_interpreter_frame *frames,
                               struct position *position)
{
    for (size_t i = 0; i < frames->len; i++) {
        int64_t function = mention_literal(job, frames->items[i].literal);
        if (i ? function < 0 : function != 0)
            return false;
        uint32_t key[] = { (uint32_t)function, position->offset, position->inlining };
        uint32_t inlining = i ? 1 + interner_add(&job->calls, key, sizeof(key)) : 0;
        if (inlining > job->code->calls.len && !add_call(job, function, *position))
            return false;
        *position = (struct position){ source_offset(job, &job->mentions->functions.items[function],
                                                     frames->items[i].bytecode_offset),
                                       inlining };
    }
    return true;
}

/* Only the last byte of each call gets a position. */
static bool derive_rows(struct job *job, const vec_call_site *sites)
{
    AUTO(buffer_free) struct buffer lists = { 0 };
    AUTO(vec_release) vec_interpreter_frame frames = { 0 };
    uint32_t steps_left = MAX_LIST_STEPS;
    if (!heap_read_bytes(job->heap, follow_slot(job, SLOT_FRAME_LISTS), &lists))
        return false;
    vec_for_each(site, sites) {
        struct position position = { NO_POSITION };
        if (!frame_list_decode(
                job->heap->engine->layout.call_form, cursor_over(lists.items, lists.len),
                field_of_exit(job, site->exit, EXIT_FRAME_LIST), &frames, &steps_left) ||
            !position_of_frames(job, &frames, &position))
            return false;
        vec_push(&job->code->rows, { site->return_offset - 1, position });
        vec_push(&job->code->rows, { site->return_offset, { NO_POSITION } });
    }
    return true;
}

bool optimised_read(struct compiled *code, struct mentions *mentions, struct isolate *isolate,
                    struct heap *heap, uint64_t object, struct cursor positions)
{
    const struct v8_layout *layout = &heap->engine->layout;
    AUTO(job_free) struct job job = { code, mentions, isolate, heap };
    job.data = heap_follow(heap, object, layout->code_data);
    int64_t slot_count = heap_array_length(heap, job.data, MAX_ARRAY_LENGTH);
    if (slot_count < layout->deopt_extra_slots + SLOT_FIRST_EXIT)
        return false;
    uint64_t owner = follow_slot(&job, SLOT_OWNER);
    if (layout->wraps_owner && v8_is_pointer(owner))
        owner = heap_follow(heap, owner, WRAPPER_SHARED);
    job.literals = follow_slot(&job, SLOT_LITERALS);
    job.literal_count = heap_array_length(heap, job.literals, MAX_ARRAY_LENGTH);
    AUTO(vec_release) vec_call_site sites = { 0 };
    bool has_sites = code->tier == TIER_MAGLEV && layout->call_form != CALLS_UNKNOWN;
    if (mention(&job, owner) < 0 || !read_exits(&job, slot_count) ||
        (has_sites && !read_call_sites(&job, &sites)))
        return false;
    if (!positions.left)
        return !has_sites || !layout->has_frame_lists || derive_rows(&job, &sites);
    return read_inlined_calls(&job) && positions_decode(layout, positions, &code->rows);
}
