/* Holds no reference to code, which would keep it alive, but hears when it is freed. */
#include "calls/codes.h"

#include "calls/records.h"
#include "calls/settings.h"
#include "calls/values.h"

enum {
    RECENT_PLACES = 4096,
    /* Of one argument. hotwalk keeps fewer, over all processes. */
    MAX_VALUES = 2 * PYTHON_MAX_ARGUMENT_VALUES,
};

struct table codes;
uint32_t codes_epoch = 1;
PyObject *shim_code;

static struct pool pool;
static void (*free_code)(PyObject *object);
static PyObject *package_key;
static size_t value_counts[PYTHON_MAX_ARGUMENTS];
static char name[PYTHON_PIECE_SIZE], path[PYTHON_PIECE_SIZE];

/* Finding a line takes a search through the code's table. */
static struct recent_place {
    const PyObject *object;
    const struct code *code;
    uint32_t epoch, offset, line;
} recent_places[RECENT_PLACES];

static void forget_and_free_code(PyObject *object)
{
    records_lock();
    struct code *code = table_find(&codes, (uintptr_t)object);
    if (code && code->is_known) {
        codes_epoch += code->function != 0;
        code->is_known = false;
    }
    records_unlock();
    free_code(object);
}

void codes_start(void)
{
    package_key = PyUnicode_InternFromString("__package__");
    free_code = type_slot(PyCode_Type, SLOT_DEALLOC);
    type_slot(PyCode_Type, SLOT_DEALLOC) = forget_and_free_code;
}

void codes_forget(void)
{
    table_free(&codes);
    pool_free(&pool);
    memset(value_counts, 0, sizeof(value_counts));
    codes_epoch++;
}

/* Counts from 1, and gives 0 if the tuple lacks it. */
static uint16_t find_name(const PyObject *names, const char *wanted)
{
    for (size_t i = 0; i < size_of(names) && i < PYTHON_MAX_PARAMETERS; i++) {
        char text[PYTHON_ARGUMENT_NAME_SIZE + 8];
        string_to_utf8(tuple_items(names)[i], text, sizeof(text));
        if (strcmp(text, wanted) == 0)
            return (uint16_t)(i + 1);
    }
    return 0;
}

static void find_slot(struct code *code, const PyObject *object, size_t index)
{
    const char *parameter = settings.arguments[index].parameter;
    const PyObject *names = member(PyObject *, object, layout.code_local_names);
    uint16_t slot = find_name(names, parameter);
    /* Before 3.11, a parameter that a closure uses moves to a slot after the locals. */
    uint16_t cell = slot && layout.code_cell_names
                        ? find_name(member(PyObject *, object, layout.code_cell_names), parameter)
                        : 0;
    code->slots[index] = cell ? (uint16_t)(size_of(names) + cell) : slot;
    code->has_arguments |= slot != 0;
}

static void describe(struct code *code, PyObject *object)
{
    string_to_utf8(member(PyObject *, object, layout.code_name), name, sizeof(name));
    string_to_utf8(member(PyObject *, object, layout.code_path), path, sizeof(path));
    *code = (struct code){ .is_known = true };
    code->is_shim = layout.minor >= 13 && !strcmp(name, "__init__") && !strcmp(path, "__init__");
    if (code->is_shim) {
        shim_code = object;
        return;
    }
    code->is_chosen = settings_choose(name, path);
    for (size_t i = 0; i < settings.argument_count; i++)
        if (settings_argument_fits(i, name))
            find_slot(code, object, i);
}

struct code *code_of(PyObject *object)
{
    static struct code unkept;
    struct code *code = table_find(&codes, (uintptr_t)object);
    if (!code && (!(code = pool_take(&pool, sizeof(*code))) ||
                  !table_add(&codes, (uintptr_t)object, code))) {
        records_note_fault(PYTHON_FAULT_FULL);
        return &unkept;
    }
    if (!code->is_known)
        describe(code, object);
    return code;
}

uint32_t function_record(const char *function, const PyObject *file, const PyObject *package,
                         int first_line)
{
    static struct {
        struct python_function_record head;
        char texts[3 * PYTHON_PIECE_SIZE];
    } record;
    char *end = stpcpy(record.texts, function) + 1;
    end = path_to_bytes(file, end, PYTHON_PIECE_SIZE);
    end = string_to_utf8(package, end, PYTHON_PIECE_SIZE);
    record.head = (struct python_function_record){
        { PYTHON_RECORD_FUNCTION, (uint16_t)(end - (char *)&record) }, first_line
    };
    return records_intern(&record.head.record, true);
}

static uint32_t function_of(PyObject *object, const struct frame *frame)
{
    PyObject *globals = frame ? member(PyObject *, frame, layout.frame_globals) : NULL;
    PyObject *package = globals ? PyDict_GetItem(globals, package_key) : NULL;
    string_to_utf8(member(PyObject *, object, layout.code_name), name, sizeof(name));
    return function_record(name, member(PyObject *, object, layout.code_path), package,
                           member(int, object, layout.code_first_line));
}

static uint32_t add_argument(uint32_t function, size_t index, const PyObject *value)
{
    struct value_record record;
    record.head = (struct python_value_record){ { PYTHON_RECORD_ARGUMENT }, function, index };
    value_encode(&record, value);
    uint64_t end = shared->end;
    uint32_t id = records_intern(&record.head.record, value_counts[index] < MAX_VALUES);
    value_counts[index] += shared->end != end;
    if (id)
        return id;
    record.head.record.size = sizeof(record.head);
    record.head.encoding = PYTHON_VALUE_OVERFLOW;
    return records_intern(&record.head.record, true);
}

static uint32_t with_arguments(const struct code *code, const struct frame *frame)
{
    uint32_t function = code->function;
    for (size_t i = 0; code->has_arguments && frame && i < settings.argument_count; i++) {
        if (!code->slots[i] || !function)
            continue;
        const PyObject *value =
            frame_reference(frame, layout.frame_locals + (code->slots[i] - 1) * 8L);
        if (value && type_of(value) == PyCell_Type)
            value = body_word(PyObject *, value, 0);
        if (value)
            function = add_argument(function, i, value);
    }
    return function;
}

static struct code *recorded_code_of(PyObject *object, const struct frame *frame)
{
    struct code *code = code_of(object);
    if (!code->function && code->is_known && !code->is_shim)
        code->function = function_of(object, frame);
    return code;
}

struct place place_of_start(PyObject *object, const struct frame *frame)
{
    const struct code *code = recorded_code_of(object, frame);
    return (struct place){ with_arguments(code, frame),
                           member(uint32_t, object, layout.code_first_line),
                           .has_arguments = code->has_arguments };
}

/* In bytes, and negative before the first instruction. */
static int offset_of(const struct frame *frame, const PyObject *object)
{
    if (layout.minor < 11)
        return (int)frame_instruction(frame) * (layout.minor == 10 ? 2 : 1);
    intptr_t start = (intptr_t)object + layout.code_size;
    /* Without the GIL, each thread may run a copy of its own. */
    int copy = layout.code_bytecodes ? member(int, frame, layout.frame_bytecode_index) : 0;
    if (copy)
        start = member(intptr_t, member(void *, object, layout.code_bytecodes),
                       layout.bytecodes_items + copy * 8L);
    return (int)(frame_instruction(frame) - start);
}

bool place_of_frame(struct frame **frame, struct place *place)
{
    for (; (*frame = skip_shims(*frame)); *frame = frame_previous(*frame)) {
        PyObject *object = frame_code(*frame);
        if (type_of(object) != PyCode_Type)
            continue;
        uint32_t offset = (uint32_t)offset_of(*frame, object);
        struct recent_place *recent =
            &recent_places[hash_mix(offset, (uintptr_t)object << 16) % RECENT_PLACES];
        if (recent->object != object || recent->offset != offset || recent->epoch != codes_epoch) {
            const struct code *code = recorded_code_of(object, *frame);
            if (code->is_shim)
                continue;
            int line = PyCode_Addr2Line(object, (int)offset);
            *recent = (struct recent_place){ code->function ? object : NULL, code, codes_epoch,
                                             offset, line > 0 ? line : 0 };
        }
        *place = (struct place){ with_arguments(recent->code, *frame), recent->line, offset,
                                 recent->code->has_arguments };
        return true;
    }
    return false;
}
