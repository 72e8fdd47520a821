/* The first name of a key stands. The walker's comes first, and was read while its function ran. */
#include "runtime/v8/functions.h"

#include <sys/param.h>

#include "base/alloc.h"
#include "base/search.h"
#include "base/text.h"
#include "runtime/v8/spelling.h"

enum {
    STRETCH_UNITS = 128 << 10,
    MAX_RUNS_OF_NAME = 64,
    INTERPRETER_DATA_BYTECODE = 8,
    LINE_SEPARATOR = 0x2028,
    PARAGRAPH_SEPARATOR = 0x2029,
};

struct utf16 {
    uint16_t units[V8_MAX_NAME_LENGTH];
    uint32_t len;
};

static char *to_utf8(const struct utf16 *text)
{
    AUTO(buffer_free) struct buffer out = { 0 };
    for (uint32_t i = 0; i < text->len; i++) {
        uint32_t point = text->units[i], next = i + 1 < text->len ? text->units[i + 1] : 0;
        if (point >> 10 == 0x36 && next >> 10 == 0x37) {
            point = 0x10000 + ((point & 0x3ff) << 10 | (next & 0x3ff));
            i++;
        }
        text_encode(&out, !point ? '?' : point >> 11 == 0x1b ? 0xfffd : point);
    }
    return alloc_string(buffer_text(&out));
}

static char *take_text(struct cursor *in)
{
    struct utf16 text;
    text.len = 0;
    for (uint16_t run; (run = cursor_u16(in));) {
        uint32_t count = run & ~V8_RUN_IS_WIDE;
        if (count > ARRAY_LEN(text.units) - text.len)
            cursor_fail(in);
        for (; count && !in->failed; count--)
            text.units[text.len++] = run & V8_RUN_IS_WIDE ? cursor_u16(in) : cursor_u8(in);
    }
    return to_utf8(&text);
}

void function_draft_free(struct function_draft *draft)
{
    free(draft->name);
    free(draft->path);
}

static struct function *take_names(struct function_draft *draft, struct isolate *isolate)
{
    struct function *function = isolate_function(isolate, draft->key);
    if (!function)
        return NULL;
    if (!function->name && draft->name && isolate_charge(isolate, strlen(draft->name))) {
        function->name = take_pointer(draft->name);
        function->start_position = draft->start_position;
    }
    if (!function->script->path && draft->path && isolate_charge(isolate, 2 * strlen(draft->path)))
        function->script->path = spelling_path(draft->path);
    return function;
}

void functions_add_names(struct isolate *isolate, const struct v8_names *names, struct cursor in)
{
    AUTO(function_draft_free) struct function_draft draft = { names->key };
    draft.start_position = names->start_position;
    draft.name = take_text(&in);
    draft.path = take_text(&in);
    if (!in.failed)
        take_names(&draft, isolate);
}

struct function *function_draft_accept(struct function_draft *draft, struct isolate *isolate)
{
    struct function *function = take_names(draft, isolate);
    if (function) {
        spelling_choose_file(function->script, isolate->program->root);
        isolate_want_script(isolate, function->script, draft->script);
    }
    return function;
}

/* What is no string counts as empty. NULL if it cannot be read. */
static char *read_text(struct heap *heap, uint64_t string)
{
    struct utf16 text;
    text.len = 0;
    uint32_t length = heap_string_length(heap, string);
    length = MIN(length, ARRAY_LEN(text.units));
    for (int runs = 0; text.len < length; runs++) {
        uint32_t count =
            heap_read_string(heap, string, text.len, text.units + text.len, length - text.len);
        if (!count || runs == MAX_RUNS_OF_NAME)
            return NULL;
        text.len += count;
    }
    return to_utf8(&text);
}

static bool read_name(struct function_draft *draft, struct heap *heap, uint64_t scope)
{
    const struct v8_layout *layout = &heap->engine->layout;
    if (heap_type(heap, scope) != layout->scope_type)
        return false;
    struct v8_scope_slots slots =
        v8_scope_slots_of(layout, heap_follow(heap, scope, V8_SCOPE_FLAGS),
                          heap_follow(heap, scope, V8_SCOPE_LOCAL_COUNT));
    uint64_t name = slots.name ? heap_follow(heap, scope, slots.name) : 0;
    if (slots.inferred_name && !heap_string_length(heap, name))
        name = heap_follow(heap, scope, slots.inferred_name);
    if (slots.start_position)
        draft->start_position = (uint32_t)heap_integer(heap, scope, slots.start_position);
    draft->name = read_text(heap, name);
    return draft->name;
}

static bool read_script_key(struct heap *heap, uint64_t script, struct v8_key *key)
{
    if (heap_type(heap, script) != heap->engine->layout.script_type)
        return false;
    key->script_id = (uint32_t)heap_integer(heap, script, V8_SCRIPT_ID);
    key->source_length = heap_string_length(heap, heap_follow(heap, script, V8_SCRIPT_SOURCE));
    return true;
}

bool function_draft_read(struct function_draft *draft, struct heap *heap, struct isolate *isolate,
                         uint64_t shared)
{
    const struct v8_layout *layout = &heap->engine->layout;
    if (heap_type(heap, shared) != layout->shared_type)
        return false;
    draft->key.literal_id = heap_u32(heap, shared, layout->shared_literal_id);
    draft->script = heap_follow(heap, shared, layout->shared_script);
    if (heap_type(heap, draft->script) == layout->debug_info_type)
        draft->script = heap_follow(heap, draft->script, V8_DEBUG_INFO_SCRIPT);
    if (!read_script_key(heap, draft->script, &draft->key))
        return false;
    const struct function *known = isolate_find_function(isolate, draft->key);
    if (known && known->name && known->script->path)
        return true;
    draft->path = read_text(heap, heap_follow(heap, draft->script, V8_SCRIPT_NAME));
    return draft->path && read_name(draft, heap, heap_follow(heap, shared, layout->shared_scope));
}

uint64_t shared_bytecode(struct heap *heap, uint64_t shared)
{
    const struct v8_layout *layout = &heap->engine->layout;
    uint64_t data = heap_follow(heap, shared, V8_SHARED_DATA);
    if (heap_type(heap, data) == layout->code_type)
        data = heap_follow(heap, data, layout->code_data);
    if (heap_type(heap, data) == layout->interpreter_data_type)
        data = heap_follow(heap, data, INTERPRETER_DATA_BYTECODE);
    return heap_type(heap, data) == layout->bytecode_type ? data : 0;
}

bool bytecode_read_rows(struct heap *heap, uint64_t bytecode, vec_position_row *rows)
{
    const struct v8_layout *layout = &heap->engine->layout;
    AUTO(buffer_free) struct buffer table = { 0 };
    return heap_read_bytes(heap, heap_follow(heap, bytecode, layout->bytecode_positions), &table) &&
           positions_decode(layout, cursor_over(table.items, table.len), rows);
}

bool function_read(struct function *function, struct heap *heap, struct isolate *isolate)
{
    AUTO(function_draft_free) struct function_draft draft = { 0 };
    AUTO(vec_release) vec_position_row rows = { 0 };
    heap_begin(heap);
    if (!function_draft_read(&draft, heap, isolate, function->progress.object) ||
        memcmp(&draft.key, &function->key, sizeof(function->key)) != 0)
        return false;
    uint64_t bytecode = function->has_rows ? 0 : shared_bytecode(heap, function->progress.object);
    bool has_rows = bytecode && bytecode_read_rows(heap, bytecode, &rows);
    if (!heap_confirm(heap))
        return false;
    function_draft_accept(&draft, isolate);
    if (has_rows && isolate_charge(isolate, rows.len * sizeof(*rows.items))) {
        vec_append(&function->bytecode_rows, rows.items, rows.len);
        function->has_rows = true;
    }
    return function->progress.is_done = function->has_rows;
}

static void count_lines(struct script *script, const uint16_t *units, uint32_t count)
{
    for (uint32_t i = 0; i < count; i++) {
        uint16_t unit = units[i];
        if (unit > '\r' && unit != LINE_SEPARATOR && unit != PARAGRAPH_SEPARATOR)
            continue;
        uint32_t position = script->counted_length + i;
        if (unit == '\n' && (i ? units[i - 1] == '\r' : script->follows_return))
            script->line_ends.items[script->line_ends.len - 1] = position;
        else if (unit == '\n' || unit >= '\r')
            vec_push(&script->line_ends, position);
    }
    script->follows_return = units[count - 1] == '\r';
    script->counted_length += count;
}

bool script_read_some(struct script *script, struct heap *heap, struct isolate *isolate)
{
    uint64_t object = script->progress.object;
    struct v8_key key;
    heap_begin(heap);
    if (!read_script_key(heap, object, &key) || key.script_id != script->id ||
        key.source_length != script->length)
        return false;
    int32_t line_offset = heap_integer(heap, object, V8_SCRIPT_LINE_OFFSET);
    uint32_t count = MIN(script->length - script->counted_length, STRETCH_UNITS);
    AUTO_FREE uint16_t *units = alloc_resize(NULL, count + 1, sizeof(*units));
    uint32_t got = count ? heap_read_string(heap, heap_follow(heap, object, V8_SCRIPT_SOURCE),
                                            script->counted_length, units, count)
                         : 0;
    if ((count && !got) || !heap_confirm(heap) || !isolate_charge(isolate, 0))
        return false;
    size_t lines_before = script->line_ends.len;
    if (got)
        count_lines(script, units, got);
    isolate_charge(isolate, (script->line_ends.len - lines_before) * sizeof(uint32_t));
    script->line_offset = line_offset;
    script->progress.is_done = script->counted_length == script->length;
    return true;
}

uint32_t script_line_at(const struct script *script, uint32_t position)
{
    if (position >= script->counted_length + script->progress.is_done)
        return 0;
    const vec_u32 *ends = &script->line_ends;
    size_t before = partition_point(i, ends->len, ends->items[i] < position);
    int64_t line = (int64_t)before + 1 + script->line_offset;
    return line > 0 && line <= INT32_MAX ? (uint32_t)line : 0;
}
