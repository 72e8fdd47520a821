/* The layouts are those of _func and inlinedCall in Go's runtime package. */
#include "binary/gopclntab.h"

#include "base/alloc.h"
#include "base/vec.h"
#include "binary/go_module.h"

enum {
    PCDATA_INLINED_CALL = 2,
    FUNCDATA_INLINED_CALLS = 3,
    MAX_VALUE_STEPS = 1 << 18,
    MAX_TEXT_BYTES = 1 << 16,
};

struct gopclntab {
    const struct binary *binary;
    struct go_module module;
    bool exists;
};

/* A function's record. The tables are offsets into the module's values. */
struct record {
    uint32_t name;
    uint32_t frame_size_table, path_table, line_table, inlined_call_table;
    uint32_t unit, start_line;
    uint8_t flags;
    uint64_t inlined_calls_vaddr; /* 0 for none */
};

struct inlined_call {
    uint32_t name, start_line;
    uint32_t caller_offset; /* of an instruction whose location is the call's */
};

const struct gopclntab *gopclntab_of(struct binary *binary)
{
    struct gopclntab *table = binary_attachment(binary, BINARY_SLOT_GO);
    if (!table) {
        table = alloc_one(struct gopclntab);
        table->binary = binary;
        table->exists = go_module_find(binary, &table->module);
        binary_attach(binary, BINARY_SLOT_GO, table, free);
    }
    return table->exists ? table : NULL;
}

static uint32_t u32_at(struct cursor array, uint64_t index)
{
    array = cursor_at(array, index * 4);
    uint32_t value = cursor_u32(&array);
    return array.failed ? UINT32_MAX : value;
}

static const char *text_at(struct cursor texts, uint32_t offset)
{
    texts = cursor_at(texts, offset);
    if (texts.left > MAX_TEXT_BYTES)
        texts.left = MAX_TEXT_BYTES;
    return cursor_string(&texts);
}

static uint64_t funcdata_vaddr(const struct go_module *module, struct cursor in, unsigned index)
{
    if (module->layout == GO_1_16) {
        size_t misalignment = (module->functions.left - in.left) % 8;
        in = cursor_at(in, misalignment + index * 8);
        return cursor_u64(&in);
    }
    uint32_t offset = u32_at(in, index);
    return offset == UINT32_MAX || !module->funcdata_vaddr ? 0 : module->funcdata_vaddr + offset;
}

static struct record read_record(const struct go_module *module, struct cursor in)
{
    struct record record = { 0 };
    cursor_skip(&in, module->layout == GO_1_16 ? 8 : 4); /* its address */
    record.name = cursor_u32(&in);
    cursor_skip(&in, 8); /* the size of its arguments, and where it runs deferred calls */
    record.frame_size_table = cursor_u32(&in);
    record.path_table = cursor_u32(&in);
    record.line_table = cursor_u32(&in);
    uint32_t table_count = cursor_u32(&in);
    record.unit = cursor_u32(&in);
    if (module->layout >= GO_1_20)
        record.start_line = cursor_u32(&in);
    cursor_u8(&in); /* its role, numbered differently by each release */
    record.flags = cursor_u8(&in);
    cursor_u8(&in);
    uint8_t funcdata_count = cursor_u8(&in);

    struct cursor tables = cursor_take(&in, (uint64_t)table_count * 4);
    if (table_count > PCDATA_INLINED_CALL && funcdata_count > FUNCDATA_INLINED_CALLS) {
        record.inlined_call_table = u32_at(tables, PCDATA_INLINED_CALL);
        record.inlined_calls_vaddr = funcdata_vaddr(module, in, FUNCDATA_INLINED_CALLS);
    }
    return record;
}

/* The index has a row for each function, and one more for the end of the last. */
static uint64_t index_row(const struct go_module *module, uint32_t row, uint64_t *record_offset)
{
    bool is_wide = module->layout == GO_1_16;
    struct cursor in = cursor_at(module->functions, (uint64_t)row * (is_wide ? 16 : 8));
    uint64_t vaddr = is_wide ? cursor_u64(&in) : module->text_vaddr + cursor_u32(&in);
    if (record_offset)
        *record_offset = cursor_u32(&in);
    return vaddr;
}

bool gopclntab_find(const struct gopclntab *table, uint64_t vaddr, struct go_function *function)
{
    const struct go_module *module = &table->module;
    uint32_t low = 0, high = module->function_count;
    while (high - low > 1) {
        uint32_t middle = low + (high - low) / 2;
        if (index_row(module, middle, NULL) <= vaddr)
            low = middle;
        else
            high = middle;
    }
    uint64_t record_offset;
    function->start_vaddr = index_row(module, low, &record_offset);
    function->end_vaddr = index_row(module, low + 1, NULL);
    function->record = cursor_at(module->functions, record_offset);
    if (vaddr < function->start_vaddr || vaddr >= function->end_vaddr || function->record.failed)
        return false;
    struct record record = read_record(module, function->record);
    function->name = text_at(module->names, record.name);
    function->flags = record.flags;
    return function->name[0] != '\0';
}

/* A table is a list of steps: a change of the value, and for how many bytes it then holds. */
static bool value_at(const struct go_module *module, uint32_t table_offset, uint64_t code_offset,
                     int32_t *value)
{
    struct cursor in = cursor_at(module->values, table_offset);
    uint32_t current = UINT32_MAX;
    for (int step = 0; table_offset && step < MAX_VALUE_STEPS; step++) {
        uint32_t change = (uint32_t)cursor_varint(&in);
        uint64_t size = cursor_varint(&in);
        if (in.failed || (step && !change))
            break;
        current += change >> 1 ^ -(change & 1);
        if (code_offset < size) {
            *value = (int32_t)current;
            return true;
        }
        code_offset -= size;
    }
    return false;
}

bool gopclntab_frame_size(const struct gopclntab *table, const struct go_function *function,
                          uint64_t vaddr, int32_t *size)
{
    struct record record = read_record(&table->module, function->record);
    return value_at(&table->module, record.frame_size_table, vaddr - function->start_vaddr, size);
}

static bool find_inlined_call(const struct gopclntab *table, const struct record *record,
                              uint64_t code_offset, struct inlined_call *call)
{
    int32_t index;
    if (!record->inlined_calls_vaddr ||
        !value_at(&table->module, record->inlined_call_table, code_offset, &index) || index < 0)
        return false;
    bool is_short = table->module.layout >= GO_1_20;
    struct cursor in = cursor_at(binary_bytes_at(table->binary, record->inlined_calls_vaddr),
                                 (uint64_t)index * (is_short ? 16 : 20));
    cursor_skip(&in, is_short ? 4 : 12);
    call->name = cursor_u32(&in);
    call->caller_offset = cursor_u32(&in);
    call->start_line = is_short ? cursor_u32(&in) : 0;
    return !in.failed && text_at(table->module.names, call->name)[0];
}

static struct go_location locate(const struct go_module *module, const struct record *record,
                                 uint64_t code_offset, uint32_t name, uint32_t start_line)
{
    struct go_location location = { text_at(module->names, name), "", 0, start_line };
    int32_t value;
    if (value_at(module, record->path_table, code_offset, &value) && value >= 0)
        location.path =
            text_at(module->paths, u32_at(module->units, (uint64_t)record->unit + value));
    if (value_at(module, record->line_table, code_offset, &value) && value > 0)
        location.line = (uint32_t)value;
    return location;
}

size_t gopclntab_locate(const struct gopclntab *table, const struct go_function *function,
                        uint64_t vaddr, struct go_location *locations, size_t capacity)
{
    enum {
        MAX_DEPTH = 64
    };
    const struct go_module *module = &table->module;
    struct record record = read_record(module, function->record);
    uint64_t code_offset = vaddr - function->start_vaddr;
    size_t count = 0;
    struct inlined_call call;
    for (int depth = 0; depth < MAX_DEPTH && find_inlined_call(table, &record, code_offset, &call);
         depth++) {
        if (count + 1 < capacity)
            locations[count++] = locate(module, &record, code_offset, call.name, call.start_line);
        code_offset = call.caller_offset;
    }
    locations[count++] = locate(module, &record, code_offset, record.name, record.start_line);
    return count;
}
