/* The layouts are those of _func and inlinedCall in Go's runtime package. */
#include "runtime/go/gopclntab.h"

#include "base/alloc.h"
#include "base/vec.h"
#include "binary/budget.h"
#include "runtime/go/abi.h"
#include "runtime/go/module.h"

/* Tables can be built so that checking them would take hours. */
#define MAX_CHECK_CPU_NS NS_PER_SECOND

enum {
    PCDATA_INLINED_CALL = 2,
    FUNCDATA_INLINED_CALLS = 3,
    MAX_VALUE_STEPS = 1 << 18,
    MAX_TEXT_BYTES = 1 << 16,
    MAX_INLINE_DEPTH = 128,
    MAX_SEARCHED_FUNCTIONS = 1 << 14, /* the runtime is linked first */
    CHECKED_FUNCTIONS = 128,
    CHECKED_PLACES_PER_FUNCTION = 8,
};

struct gopclntab {
    const struct binary *binary;
    struct go_module module;
    uint64_t funcdata_vaddr; /* the module's guess that passed the checks, or 0 */
    bool exists;
};

/* A function's record. The tables are offsets into the module's values. */
struct record {
    uint64_t start_vaddr;
    size_t size;
    uint32_t name;
    uint32_t frame_size_table, path_table, line_table, inlined_call_table;
    uint32_t unit, start_line;
    uint8_t flags;
    uint64_t inlined_calls; /* a vaddr in GO_1_16, and an offset from the funcdata later */
};

struct inlined_call {
    uint32_t name, start_line;
    uint32_t caller_offset; /* of an instruction whose location is the call's */
};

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

/* A name begins where another has ended. */
static bool is_name(const struct go_module *module, uint32_t offset)
{
    struct cursor before = cursor_at(module->names, offset - 1);
    return module->names.left - module->units.left > offset && (!offset || !cursor_u8(&before));
}

static struct record read_record(const struct go_module *module, struct cursor in)
{
    const bool is_wide = module->layout == GO_1_16;
    const size_t left_before = in.left;
    struct record record = { 0 };
    record.start_vaddr = is_wide ? cursor_u64(&in) : module->text_vaddr + cursor_u32(&in);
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
    if (is_wide && funcdata_count)
        cursor_skip(&in, (module->functions.left - in.left) % 8);
    size_t width = is_wide ? 8 : 4;
    struct cursor funcdata = cursor_take(&in, funcdata_count * width);
    record.size = left_before - in.left;
    if (table_count > PCDATA_INLINED_CALL)
        record.inlined_call_table = u32_at(tables, PCDATA_INLINED_CALL);
    funcdata = cursor_at(funcdata, FUNCDATA_INLINED_CALLS * width);
    record.inlined_calls = is_wide ? cursor_u64(&funcdata) : u32_at(funcdata, 0);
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

static bool read_function(const struct go_module *module, uint32_t row,
                          struct go_function *function)
{
    uint64_t record_offset;
    function->start_vaddr = index_row(module, row, &record_offset);
    function->end_vaddr = index_row(module, row + 1, NULL);
    function->record = cursor_at(module->functions, record_offset);
    struct record record = read_record(module, function->record);
    function->name = text_at(module->names, record.name);
    function->flags = record.flags;
    return record.start_vaddr == function->start_vaddr && is_name(module, record.name);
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
    return read_function(module, low, function) && function->name[0] &&
           vaddr >= function->start_vaddr && vaddr < function->end_vaddr;
}

bool gopclntab_function_at(const struct gopclntab *table, uint32_t index,
                           struct go_function *function)
{
    return index < table->module.function_count && read_function(&table->module, index, function);
}

bool gopclntab_find_by_name(const struct gopclntab *table, const char *name,
                            struct go_function *function)
{
    for (uint32_t row = 0; row < table->module.function_count && row < MAX_SEARCHED_FUNCTIONS;
         row++)
        if (read_function(&table->module, row, function) && strcmp(function->name, name) == 0 &&
            !gopclntab_is_adapter(table, function))
            return true;
    return false;
}

/* A table is a list of steps: a change of the value, and for how many bytes it then holds. */
static bool value_at(const struct go_module *module, uint32_t table_offset, uint64_t code_offset,
                     int32_t *value)
{
    struct cursor in = cursor_at(module->values, table_offset);
    uint32_t current = UINT32_MAX;
    for (int step = 0; table_offset && step < MAX_VALUE_STEPS; step++) {
        uint32_t change = (uint32_t)cursor_varint(&in);
        uint64_t size = cursor_varint(&in) * GO_CODE_UNIT;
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

/* Its index in the function's tree, or -1 where the instruction is the function's own. */
static int32_t inlined_call_at(const struct go_module *module, const struct record *record,
                               uint64_t code_offset)
{
    int32_t index = -1;
    value_at(module, record->inlined_call_table, code_offset, &index);
    return index;
}

static bool read_inlined_call(const struct gopclntab *table, const struct record *record,
                              int32_t index, struct inlined_call *call)
{
    const struct go_module *module = &table->module;
    if (module->layout >= GO_1_18 && !table->funcdata_vaddr)
        return false;
    bool is_short = module->layout >= GO_1_20;
    struct cursor tree =
        binary_bytes_at(table->binary, table->funcdata_vaddr + record->inlined_calls);
    struct cursor in = cursor_at(tree, (uint64_t)index * (is_short ? 16 : 20));
    /* The first word holds the callee's role, and then padding. */
    uint32_t padding = cursor_u32(&in) >> (is_short ? 8 : 24);
    cursor_skip(&in, is_short ? 0 : 8);
    call->name = cursor_u32(&in);
    call->caller_offset = cursor_u32(&in);
    call->start_line = is_short ? cursor_u32(&in) : 0;
    return !in.failed && !padding && is_name(module, call->name) &&
           text_at(module->names, call->name)[0];
}

static struct code_location locate(const struct go_module *module, const struct record *record,
                                   uint64_t code_offset, uint32_t name, uint32_t start_line)
{
    struct code_location location = { text_at(module->names, name), "", 0, start_line };
    int32_t value;
    if (value_at(module, record->path_table, code_offset, &value) && value >= 0)
        location.path =
            text_at(module->paths, u32_at(module->units, (uint64_t)record->unit + value));
    if (value_at(module, record->line_table, code_offset, &value) && value > 0)
        location.line = (uint32_t)value;
    return location;
}

size_t gopclntab_locate(const struct gopclntab *table, const struct go_function *function,
                        uint64_t vaddr, struct code_location *locations, size_t capacity)
{
    const struct go_module *module = &table->module;
    struct record record = read_record(module, function->record);
    uint64_t code_offset = vaddr - function->start_vaddr;
    size_t count = 0;
    for (int32_t depth = 0, index = inlined_call_at(module, &record, code_offset); index >= 0;
         depth++) {
        struct inlined_call call;
        if (depth == MAX_INLINE_DEPTH || !read_inlined_call(table, &record, index, &call))
            return 0;
        if (count + 1 < capacity)
            locations[count++] = locate(module, &record, code_offset, call.name, call.start_line);
        code_offset = call.caller_offset;
        /* The call lies within the function, and the tree lists a caller before its callees. */
        int32_t caller = inlined_call_at(module, &record, code_offset);
        if (code_offset >= function->end_vaddr - function->start_vaddr || caller >= index)
            return 0;
        index = caller;
    }
    locations[count++] = locate(module, &record, code_offset, record.name, record.start_line);
    return count;
}

bool gopclntab_is_adapter(const struct gopclntab *table, const struct go_function *function)
{
    struct record record = read_record(&table->module, function->record);
    return strcmp(locate(&table->module, &record, 0, record.name, 0).path, "<autogenerated>") == 0;
}

static uint32_t check_stride(const struct go_module *module)
{
    return module->function_count / CHECKED_FUNCTIONS + 1;
}

/* Records follow one another, so any field that came or went shows in their sizes. */
static bool records_fit(const struct go_module *module)
{
    for (uint32_t row = 0; row + 1 < module->function_count; row += check_stride(module)) {
        struct go_function function, next;
        if (!read_function(module, row, &function) || !read_function(module, row + 1, &next))
            return false;
        size_t distance = function.record.left - next.record.left;
        if (distance - read_record(module, function.record).size >= 8)
            return false;
    }
    return true;
}

/* The unwinder relies on the flags, and one function is known to have this one. */
static bool flags_fit(const struct gopclntab *table)
{
    struct go_function function;
    return table->module.layout == GO_1_16 ||
           !gopclntab_find_by_name(table, "runtime.goexit", &function) ||
           function.flags & GO_FUNCTION_TOP_FRAME;
}

static bool inlined_calls_fit(const struct gopclntab *table)
{
    struct budget budget = budget_of(MAX_CHECK_CPU_NS);
    const struct go_module *module = &table->module;
    for (uint32_t row = 0; row < module->function_count; row += check_stride(module)) {
        struct go_function function;
        struct code_location location;
        if (!read_function(module, row, &function))
            return false;
        uint64_t step = (function.end_vaddr - function.start_vaddr) / CHECKED_PLACES_PER_FUNCTION;
        for (uint64_t i = 0; i < CHECKED_PLACES_PER_FUNCTION; i++)
            if (!budget_allows(&budget, BUDGET_STEPS_PER_CHECK / CHECKED_PLACES_PER_FUNCTION) ||
                !gopclntab_locate(table, &function, function.start_vaddr + i * step, &location, 1))
                return false;
    }
    return true;
}

static void find_funcdata(struct gopclntab *table)
{
    for (size_t i = 0; i < GO_FUNCDATA_GUESSES; i++) {
        table->funcdata_vaddr = table->module.funcdata_guesses[i];
        if (table->funcdata_vaddr && inlined_calls_fit(table))
            return;
    }
    table->funcdata_vaddr = 0;
}

static const struct binary_key table_key = { free };

const struct gopclntab *gopclntab_of(struct binary *binary)
{
    struct gopclntab *table = binary_attachment(binary, &table_key);
    if (!table) {
        table = alloc_one(struct gopclntab);
        table->binary = binary;
        table->exists = go_module_find(binary, &table->module) && records_fit(&table->module) &&
                        flags_fit(table);
        if (table->exists)
            find_funcdata(table);
        binary_attach(binary, &table_key, table);
    }
    return table->exists ? table : NULL;
}
