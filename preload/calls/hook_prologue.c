/*
 * 3.11 runs a call of a Python function without leaving its loop, and every hook that it has turns
 * that off for all functions. So a counted function gets a prologue, `not ...`, and the truth of
 * Ellipsis is ours to tell. It goes before RESUME, where no tracer sees it. Code is given room for
 * it, as NOPs, when its module is executed. Only the copy that runs is then changed, so co_code,
 * marshal and whatever reads bytecode see the NOPs.
 */
#include "calls/codes.h"
#include "calls/edges.h"
#include "calls/hooks.h"
#include "calls/records.h"

enum opcode {
    POP_TOP = 1,
    NOP = 9,
    UNARY_NOT = 12,
    LOAD_CONST = 100,
    EXTENDED_ARG = 144,
    RESUME_QUICK = 150,
    RESUME = 151,
};

enum {
    PROLOGUE_UNITS = 4,
    PROLOGUE_SIZE = 2 * PROLOGUE_UNITS,
    LINE_WITHOUT_COLUMNS = 0x80 | 13 << 3,
    NUMBER_SLOTS = 36,
    NUMBER_SLOT_BOOL = 9,
    /* Of a number in an exception table. */
    STARTS_ENTRY = 0x80,
    HAS_MORE = 0x40,
    DIGIT_BITS = 6,
    /* Of importlib, when a program that embeds Python executes a module. */
    FRAMES_BEFORE_MODULE = 64,
};

OPTIONAL_IMPORT PyObject *_PyEval_EvalFrameDefault(void *thread, struct frame *frame, int throws);
OPTIONAL_IMPORT void *_PyInterpreterState_GetEvalFrameFunc(void *interpreter);
OPTIONAL_IMPORT void _PyInterpreterState_SetEvalFrameFunc(void *interpreter, void *evaluator);

static const uint8_t room[PROLOGUE_SIZE] = { NOP, 0, NOP, 0, NOP, 0, NOP, 0 };
static PyObject *(*replace_code)(PyObject *code, PyObject *const *words, ssize_t count,
                                 PyObject *keywords);

static int frames_to_watch;

static int on_truth(PyObject *ellipsis)
{
    struct frame *frame = current_frame();
    const uint8_t *at = frame ? (const uint8_t *)frame_instruction(frame) : NULL;
    if (at && at[0] == UNARY_NOT && at[2] == POP_TOP && (at[4] == RESUME || at[4] == RESUME_QUICK))
        count_code(frame_code(frame), frame, frame_previous(frame));
    return true;
}

static uint8_t *bytes_of(PyObject *bytes)
{
    return (uint8_t *)bytes + layout.bytes_data;
}

static size_t find_resume(PyObject *bytecode)
{
    size_t at = 0;
    while (at < size_of(bytecode) && bytes_of(bytecode)[at] != RESUME)
        at += 2;
    return at;
}

/* Returns false if it has no room. */
static bool write_prologue(PyObject *code)
{
    /* The code keeps these bytes, and hands them out from now on. */
    AUTO_DECREF PyObject *bytecode = PyObject_GetAttrString(code, "co_code");
    AUTO_DECREF PyObject *constants = PyObject_GetAttrString(code, "co_consts");
    if (!bytecode || !constants)
        return false;
    size_t at = find_resume(bytecode), index = size_of(constants);
    while (index && tuple_items(constants)[index - 1] != (void *)_Py_EllipsisObject)
        index--;
    if (!index-- || index > UINT16_MAX || at < PROLOGUE_SIZE ||
        memcmp(bytes_of(bytecode) + at - PROLOGUE_SIZE, room, PROLOGUE_SIZE) != 0)
        return false;
    const uint8_t prologue[PROLOGUE_SIZE] = { index >> 8 ? EXTENDED_ARG : NOP,
                                              index >> 8,
                                              LOAD_CONST,
                                              index & 0xff,
                                              UNARY_NOT,
                                              0,
                                              POP_TOP,
                                              0 };
    memcpy((char *)code + layout.code_size + at - PROLOGUE_SIZE, prologue, PROLOGUE_SIZE);
    return true;
}

static PyObject *insert(PyObject *bytes, size_t at, const uint8_t *more, size_t size)
{
    PyObject *longer = PyBytes_FromStringAndSize(NULL, (ssize_t)(size_of(bytes) + size));
    if (longer) {
        memcpy(bytes_of(longer), bytes_of(bytes), at);
        memcpy(bytes_of(longer) + at, more, size);
        memcpy(bytes_of(longer) + at + size, bytes_of(bytes) + at, size_of(bytes) - at);
    }
    return longer;
}

/* An entry is four numbers: a start, a length, a target and a depth. Returns the size. */
static size_t shift_handlers(PyObject *table, uint8_t *out)
{
    size_t size = 0;
    uint32_t number = 0, field = 0;
    for (const uint8_t *in = bytes_of(table); in < bytes_of(table) + size_of(table); in++) {
        number = number << DIGIT_BITS | (*in & (HAS_MORE - 1));
        if (*in & HAS_MORE)
            continue;
        number += field % 2 ? 0 : PROLOGUE_UNITS;
        uint8_t mark = field++ % 4 ? 0 : STARTS_ENTRY;
        for (int shift = 4 * DIGIT_BITS; shift >= 0; shift -= DIGIT_BITS) {
            if (shift && !(number >> shift))
                continue;
            if (out)
                out[size] = mark | (shift ? HAS_MORE : 0) | (number >> shift & (HAS_MORE - 1));
            size++;
            mark = 0;
        }
        number = 0;
    }
    return size;
}

static PyObject *shifted_handlers(PyObject *table)
{
    PyObject *shifted = PyBytes_FromStringAndSize(NULL, (ssize_t)shift_handlers(table, NULL));
    if (shifted)
        shift_handlers(table, bytes_of(shifted));
    return shifted;
}

static PyObject *with_ellipsis(PyObject *constants)
{
    size_t count = size_of(constants);
    PyObject *longer = PyTuple_New((ssize_t)count + 1);
    for (size_t i = 0; longer && i <= count; i++) {
        tuple_items(longer)[i] = i < count ? tuple_items(constants)[i] : (void *)_Py_EllipsisObject;
        Py_IncRef(tuple_items(longer)[i]);
    }
    return longer;
}

/* Jumps are relative, and all that precedes RESUME is on the first line. */
static PyObject *copy_with_room(PyObject *code)
{
    AUTO_DECREF PyObject *bytecode = PyObject_GetAttrString(code, "co_code");
    AUTO_DECREF PyObject *constants = PyObject_GetAttrString(code, "co_consts");
    AUTO_DECREF PyObject *handlers = PyObject_GetAttrString(code, "co_exceptiontable");
    AUTO_DECREF PyObject *stack_size = PyObject_GetAttrString(code, "co_stacksize");
    if (!bytecode || !constants || !handlers || !stack_size ||
        find_resume(bytecode) == size_of(bytecode))
        return NULL;
    const uint8_t same_line[] = { LINE_WITHOUT_COLUMNS | (PROLOGUE_UNITS - 1), 0 };
    AUTO_DECREF PyObject *keywords = Py_BuildValue("sssss", "co_code", "co_consts", "co_linetable",
                                                   "co_exceptiontable", "co_stacksize");
    AUTO_DECREF PyObject *values = Py_BuildValue(
        "NNNNl", insert(bytecode, find_resume(bytecode), room, sizeof(room)),
        with_ellipsis(constants),
        insert(member(PyObject *, code, layout.code_lines), 0, same_line, sizeof(same_line)),
        shifted_handlers(handlers), PyLong_AsLong(stack_size) ?: 1);
    return keywords && values ? replace_code(code, tuple_items(values), 0, keywords) : NULL;
}

/* Marks the code as prepared, and returns what was known of it before. */
static struct code visit(PyObject *object)
{
    records_lock();
    struct code *code = code_of(object), before = *code;
    code->is_prepared = true;
    records_unlock();
    return before;
}

/* Returns a copy to use in its place, or NULL. */
static PyObject *copy_if_needed(PyObject *code)
{
    if (write_prologue(code))
        return NULL;
    PyObject *copy = copy_with_room(code);
    if (!copy || !write_prologue(copy))
        records_note_fault(PYTHON_FAULT_UNPREPARED_CODE);
    PyErr_Clear();
    return copy;
}

/* Gives the counted functions within the code their prologue. Returns whether it is counted too. */
static bool prepare_constants(PyObject *code)
{
    struct code known = visit(code);
    AUTO_DECREF PyObject *constants =
        known.is_prepared ? NULL : PyObject_GetAttrString(code, "co_consts");
    for (size_t i = 0; constants && i < size_of(constants); i++) {
        PyObject **slot = &tuple_items(constants)[i], *old = *slot;
        PyObject *copy =
            type_of(old) == PyCode_Type && prepare_constants(old) ? copy_if_needed(old) : NULL;
        if (copy) {
            *slot = copy;
            Py_DecRef(old);
        }
    }
    return known.is_chosen;
}

void prologues_prepare_function(PyObject *function)
{
    PyObject *code = member(PyObject *, function, layout.function_code);
    AUTO_DECREF PyObject *copy = prepare_constants(code) ? copy_if_needed(code) : NULL;
    if (copy)
        PyObject_SetAttrString(function, "__code__", copy);
}

static bool is_prepared(PyObject *object)
{
    records_lock();
    bool result = code_of(object)->is_prepared;
    records_unlock();
    return result;
}

/* The program's own evaluator is left alone. */
static void set_evaluator(void *expected, void *evaluator)
{
    if (_PyInterpreterState_GetEvalFrameFunc(current_interpreter()) == expected)
        _PyInterpreterState_SetEvalFrameFunc(current_interpreter(), evaluator);
}

/* The code that an event is about to put to use, or NULL. */
static PyObject *code_of_event(const char *event, PyObject *details)
{
    size_t index = strcmp(event, "object.__setattr__") == 0 ? 2 : 0;
    if (!index && strcmp(event, "exec") != 0 && strcmp(event, "function.__new__") != 0)
        return NULL;
    PyObject *code = index < size_of(details) ? tuple_items(details)[index] : Py_None;
    return type_of(code) == PyCode_Type ? code : NULL;
}

/*
 * No event tells of code that C evaluates, such as a main program in a .pyc or the script of a
 * server that embeds Python. But one tells that code is made, so the frames after it are looked at.
 */
static PyObject *evaluate_new_code(void *thread, struct frame *frame, int throws)
{
    PyObject *code = frame_code(frame);
    bool starts = !throws && frame_instruction(frame) < (intptr_t)code + layout.code_size;
    bool is_new = starts && !shared->is_over && !is_prepared(code);
    if (is_new || --frames_to_watch <= 0)
        set_evaluator(evaluate_new_code, _PyEval_EvalFrameDefault);
    if (is_new && prepare_constants(code) && !write_prologue(code))
        count_code(code, NULL, current_frame());
    return _PyEval_EvalFrameDefault(thread, frame, throws);
}

static void watch_for_new_code(const char *event)
{
    if (strcmp(event, "exec") == 0) {
        set_evaluator(evaluate_new_code, _PyEval_EvalFrameDefault);
    } else if (strcmp(event, "compile") == 0 || strcmp(event, "marshal.load") == 0 ||
               strcmp(event, "marshal.loads") == 0) {
        frames_to_watch = current_frame() ? 1 : FRAMES_BEFORE_MODULE;
        set_evaluator(_PyEval_EvalFrameDefault, evaluate_new_code);
    }
}

static int on_audit(const char *event, PyObject *details, void *data)
{
    /* A program may raise thousands of others, as each id() does. */
    if (shared->is_over || *event == 'b' || *event == 's')
        return 0;
    watch_for_new_code(event);
    PyObject *code = code_of_event(event, details);
    /* A copy that the program has made of prepared code has the room, but not the prologue. */
    if (!code || !prepare_constants(code) || write_prologue(code))
        return 0;
    if (strcmp(event, "exec") == 0)
        count_code(code, NULL, current_frame());
    else
        records_note_fault(PYTHON_FAULT_UNPREPARED_CODE);
    return 0;
}

bool hook_prologues(void)
{
    static void *numbers[NUMBER_SLOTS] = { [NUMBER_SLOT_BOOL] = on_truth };
    /* Called directly, so that it does not count as a call of the program's. */
    for (const PyMethodDef *method = type_slot(PyCode_Type, SLOT_METHODS); method->name; method++)
        if (strcmp(method->name, "replace") == 0)
            replace_code = method->function;
    if (!replace_code || PySys_AddAuditHook(on_audit, NULL) < 0)
        return false;
    type_slot(PyEllipsis_Type, SLOT_AS_NUMBER) = numbers;
    for (struct frame *frame = current_frame(); frame; frame = frame_previous(frame))
        prepare_constants(frame_code(frame));
    return true;
}
