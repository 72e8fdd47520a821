/*
 * The types come from the constants that V8 exports for debuggers. Those lack many offsets, so the
 * offsets come from a table by version, and are held against the ones that the file does have.
 */
#include "runtime/v8/engine.h"

#include <stdio.h>

#include "base/alloc.h"
#include "runtime/v8/call_sites.h"

#define SHORT_SHARED .shared_scope = 16, .shared_script = 32, .shared_literal_id = 52
#define LONG_SHARED                                                                        \
    .shared_scope = 24, .shared_script = 40, .shared_literal_id = 60, .wraps_owner = true, \
    .scope_starts_with_position = true
#define UP_TO_11_3                                                                  \
    SHORT_SHARED, .function_shared = 24, .bytecode_positions = 32, .code_data = 16, \
                  .code_table = 24, .code_flags = 48, .builtin_kind = 2
#define FROM_11_8 .function_shared = 32, .stream_start = 32, .code_data = 8, .code_table = 16
#define FROM_12 FROM_11_8, .bytecode_start = 64, .bytecode_positions = 24, .code_stream = 32
#define ONLY_12 FROM_12, .code_flags = 48, .code_size = 52, .builtin_kind = 2
#define FROM_13                                                                      \
    FROM_12, LONG_SHARED, .code_flags = 52, .code_size = 56, .deopt_extra_slots = 1, \
                          .call_form = CALLS_FROM_13

static const struct row {
    int32_t major, minor;
    struct v8_layout layout;
} rows[] = {
    /* node 18 and 19 */
    { 10,
      2,
      { UP_TO_11_3, .bytecode_start = 56, .stream_start = V8_CODE_HEADER_SIZE, .code_size = 40 } },
    { 10,
      8,
      { UP_TO_11_3, .bytecode_start = 54, .stream_start = V8_CODE_HEADER_SIZE, .code_size = 40 } },
    /* node 20 and 21 */
    { 11,
      3,
      { UP_TO_11_3, .bytecode_start = 54, .stream_start = 16, .code_stream = 32,
        .code_size = 56 } },
    { 11,
      8,
      { FROM_11_8, SHORT_SHARED, .bytecode_start = 52, .bytecode_positions = 32, .code_stream = 24,
        .code_flags = 40, .code_size = 44, .builtin_kind = 2 } },
    /* node 22 and 23 */
    { 12, 4, { ONLY_12, SHORT_SHARED } },
    { 12, 9, { ONLY_12, LONG_SHARED, .call_form = CALLS_OF_12_9, .has_frame_lists = true } },
    /* node 24, 25 and 26 */
    { 13, 6, { FROM_13, .builtin_kind = 2, .has_frame_lists = true } },
    { 14, 1, { FROM_13, .builtin_kind = 2 } },
    { 14, 6, { FROM_13, .builtin_kind = 3 } },
};

/* -1 if the file does not export it. */
static int32_t constant(const struct binary *binary, const char *name)
{
    struct binary_symbol symbol;
    if (!binary_find_export(binary, name, &symbol))
        return -1;
    /* One that is 0 may have no bytes in the file. */
    struct cursor in = binary_bytes_at(binary, symbol.vaddr);
    return (int32_t)cursor_u32(&in);
}

static bool find_types(const struct binary *binary, struct v8_layout *layout)
{
    const struct {
        const char *name;
        __u16 *type;
    } types[] = {
        { "v8dbg_type_JSFunction__JS_FUNCTION_TYPE", &layout->function_type },
        { "v8dbg_type_SharedFunctionInfo__SHARED_FUNCTION_INFO_TYPE", &layout->shared_type },
        { "v8dbg_type_ScopeInfo__SCOPE_INFO_TYPE", &layout->scope_type },
        { "v8dbg_type_Script__SCRIPT_TYPE", &layout->script_type },
        { "v8dbg_type_DebugInfo__DEBUG_INFO_TYPE", &layout->debug_info_type },
        { "v8dbg_type_BytecodeArray__BYTECODE_ARRAY_TYPE", &layout->bytecode_type },
        { "v8dbg_type_InterpreterData__INTERPRETER_DATA_TYPE", &layout->interpreter_data_type },
        { "v8dbg_type_Code__CODE_TYPE", &layout->code_type },
    };
    for (size_t i = 0; i < ARRAY_LEN(types); i++) {
        int32_t type = constant(binary, types[i].name);
        if (type < V8_FIRST_OTHER_TYPE || type >= UINT16_MAX)
            return false;
        *types[i].type = (__u16)type;
    }
    /* In V8 10 a Code holds its own instructions. */
    int32_t stream = constant(binary, "v8dbg_type_InstructionStream__INSTRUCTION_STREAM_TYPE");
    layout->stream_type = stream < 0 ? layout->code_type : (__u16)stream;
    int32_t baseline = constant(binary, "v8dbg_CodeKindBaseline");
    /* The first releases of node 18 and 20 do not export it. */
    layout->baseline_kind = baseline < 0 ? 11 : (__u8)baseline;
    return baseline >= 0 || layout->code_data == 16;
}

static bool agrees_with_exports(const struct binary *binary, const struct v8_layout *layout)
{
    const struct {
        const char *name;
        int32_t value;
    } expected[] = {
        { "v8dbg_class_JSFunction__shared__SharedFunctionInfo", layout->function_shared },
        { "v8dbg_class_SharedFunctionInfo__flags__int", layout->shared_literal_id - 4 },
        { "v8dbg_class_Script__line_ends__Object", V8_SCRIPT_ID - 8 },
        { "v8dbg_class_Script__name__Object", V8_SCRIPT_NAME },
        { "v8dbg_class_Map__instance_type__uint16_t", V8_MAP_TYPE },
        { "v8dbg_class_String__length__int32_t", V8_STRING_LENGTH },
        { "v8dbg_class_BytecodeArray__data__uintptr_t", layout->bytecode_start },
        { "v8dbg_class_Code__flags__uint32_t", layout->code_flags },
        { "v8dbg_class_Code__instruction_size__int", layout->code_size },
        { "v8dbg_class_InstructionStream__instruction_start__uintptr_t", layout->stream_start },
        { "v8dbg_DeoptimizationDataLiteralArrayIndex", 2 + layout->deopt_extra_slots },
        { "v8dbg_scopeinfo_idx_first_vars", layout->scope_starts_with_position ? 5 : 3 },
    };
    for (size_t i = 0; i < ARRAY_LEN(expected); i++) {
        int32_t value = constant(binary, expected[i].name);
        if (value >= 0 && value != expected[i].value)
            return false;
    }
    return true;
}

static const char *learn_layout(const struct binary *binary, int32_t major, int32_t minor,
                                struct v8_layout *layout)
{
    const struct row *row = NULL;
    for (size_t i = 0; i < ARRAY_LEN(rows); i++)
        if (rows[i].major == major && rows[i].minor == minor)
            row = &rows[i];
    if (major >= 0 && !row)
        return "this version is not supported; JavaScript frames need node 18 to 26";
    if (!row || constant(binary, "v8dbg_TaggedSize") != sizeof(uint64_t))
        return "it has compressed pointers, or exports no constants for debuggers; JavaScript "
               "frames need an ordinary build of node";
    *layout = row->layout;
    layout->position_flag_bits = major < 14 ? 1 : 2;
    if (!find_types(binary, layout) || !agrees_with_exports(binary, layout))
        return "it exports other structures than that version's; JavaScript frames need an "
               "ordinary build of node";
    return NULL;
}

bool v8_recognise(struct binary *binary, struct interpreter_file *file)
{
    struct binary_symbol symbol;
    if (!binary_find_export(binary, "_ZN2v82V810GetVersionEv", &symbol))
        return false;
    int32_t major = constant(binary, "_ZN2v88internal7Version6major_E");
    int32_t minor = constant(binary, "_ZN2v88internal7Version6minor_E");
    snprintf(file->name, sizeof(file->name), major < 0 ? "V8" : "V8 %d.%d", major, minor);
    struct v8_layout layout = { 0 };
    const char *objection = learn_layout(binary, major, minor, &layout);
    file->objection = objection ? alloc_string(objection) : NULL;
    memcpy(file->for_bpf.layout, &layout, sizeof(layout));
    return true;
}

/*
 * The table has a row for each scale of operands. node 24 no longer exports it, so it is found by
 * the sizes of the first bytecodes: the four prefixes, and the breakpoints with 0 to 4 operands.
 */
static void find_bytecode_sizes(const struct binary *binary, struct engine *engine)
{
    static const uint8_t starts[OPERAND_SCALES][9] = { { 1, 1, 1, 1, 1, 2, 3, 4, 5 },
                                                       { 1, 1, 1, 1, 1, 3, 5, 7, 9 },
                                                       { 1, 1, 1, 1, 1, 5, 9, 13, 17 } };
    struct binary_symbol symbol;
    struct cursor in =
        binary_find_export(binary, "_ZN2v88internal11interpreter9Bytecodes14kBytecodeSizesE",
                           &symbol)
            ? binary_bytes_at(binary, symbol.vaddr)
            : binary_section(binary, ".rodata", NULL);
    const uint8_t *table = in.left ? memmem(in.next, in.left, starts[0], sizeof(starts[0])) : NULL;
    if (!table)
        return;
    in = cursor_at(in, (size_t)(table - in.next));
    for (size_t count = 1; count <= MAX_BYTECODES && count * 2 + sizeof(starts[0]) <= in.left;
         count++) {
        if (memcmp(table + count, starts[1], sizeof(starts[1])) != 0 ||
            memcmp(table + 2 * count, starts[2], sizeof(starts[2])) != 0)
            continue;
        for (size_t scale = 0; scale < OPERAND_SCALES; scale++)
            cursor_read(&in, engine->bytecode_sizes[scale], count);
        return;
    }
}

const struct engine *engine_of(struct binary *binary)
{
    static const struct binary_key key = { free };
    const struct interpreter_file *file = readable_file_of(&v8_language, binary);
    struct engine *engine = file ? binary_attachment(binary, &key) : NULL;
    if (engine || !file)
        return engine;
    engine = alloc_one(struct engine);
    memcpy(&engine->layout, file->for_bpf.layout, sizeof(engine->layout));
    find_bytecode_sizes(binary, engine);
    binary_drop_pages(binary);
    return binary_attach(binary, &key, engine);
}

bool engine_is_stub(struct binary *binary, uint64_t vaddr)
{
    struct fde_range range;
    return !fde_index_find(binary, vaddr, &range);
}
