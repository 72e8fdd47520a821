/* Notes the wanted ContextVars as the program makes them, and reads them at each counted call. */
#include "calls/contexts.h"

#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "calls/records.h"
#include "calls/settings.h"
#include "calls/values.h"

enum {
    /* The name is looked up in a thread's first walks, when `threading` is still starting it. */
    FIRST_NAME_CHECKS = 32,
    NAME_CHECK_INTERVAL = 64,
};

__thread uint32_t current_context;
size_t watched_count;

static struct {
    PyObject *variable;
    uint16_t index;
} watched[MAX_WATCHED_VARIABLES];

static __thread struct {
    uint32_t record, walks;
    /*
     * A reference keeps a value's address from being used again. For a value that has no text, it
     * is one to its type, so the program's own objects are freed when they would be.
     */
    struct held {
        PyObject *object;
        bool is_type;
    } values[MAX_WATCHED_VARIABLES];
} thread;

static PyObject *(*new_variable)(PyObject *type, PyObject *words, PyObject *keywords);
static PyObject *unset, *threading_key, *active_key, *name_key;
static void *main_interpreter;

static void watch(PyObject *variable, size_t index)
{
    records_lock();
    if (watched_count < MAX_WATCHED_VARIABLES) {
        Py_IncRef(variable);
        watched[watched_count].variable = variable;
        watched[watched_count].index = (uint16_t)index;
        __atomic_store_n(&watched_count, watched_count + 1, __ATOMIC_RELEASE);
    } else {
        records_note_fault(PYTHON_FAULT_LABELS);
    }
    records_unlock();
}

static PyObject *new_watched_variable(PyObject *type, PyObject *words, PyObject *keywords)
{
    PyObject *variable = new_variable(type, words, keywords);
    if (!variable || current_interpreter() != main_interpreter)
        return variable;
    char name[LABEL_KEY_ROOM + 8];
    string_to_utf8(member(PyObject *, variable, layout.variable_name), name, sizeof(name));
    for (size_t i = 0; i < settings.variable_count; i++)
        if (strcmp(name, settings.variables[i]) == 0)
            watch(variable, i);
    return variable;
}

void contexts_start(void)
{
    main_interpreter = current_interpreter();
    unset = Py_BuildValue("[]");
    threading_key = PyUnicode_InternFromString("threading");
    active_key = PyUnicode_InternFromString("_active");
    name_key = PyUnicode_InternFromString("_name");
    new_variable = type_slot(PyContextVar_Type, SLOT_NEW);
    type_slot(PyContextVar_Type, SLOT_NEW) = new_watched_variable;
}

void contexts_forget(void)
{
    current_context = thread.record = thread.walks = 0;
}

static void hold(struct held *held, PyObject *value)
{
    struct value_record record;
    if (value)
        value_encode(&record, value);
    struct held earlier = *held;
    held->is_type = value && record.head.encoding == LABEL_AS_TYPE;
    held->object = held->is_type ? type_of(value) : value;
    Py_IncRef(held->object);
    if (held->object != earlier.object || held->is_type != earlier.is_type)
        current_context = 0;
    Py_DecRef(earlier.object);
}

void contexts_check_variables(void)
{
    for (size_t i = 0; i < __atomic_load_n(&watched_count, __ATOMIC_ACQUIRE); i++) {
        AUTO_DECREF PyObject *found = NULL;
        PyContextVar_Get(watched[i].variable, unset, &found);
        PyObject *value = found == unset ? NULL : found;
        if (value != thread.values[i].object || thread.values[i].is_type)
            hold(&thread.values[i], value);
    }
}

void contexts_refresh_name(void)
{
    uint32_t walks = thread.walks++;
    if (!thread.record || (walks > FIRST_NAME_CHECKS && walks % NAME_CHECK_INTERVAL) ||
        PyErr_Occurred())
        return;
    /* Late in the interpreter's exit, PyImport_GetModuleDict would abort. */
    PyObject *modules = member(PyObject *, current_interpreter(), layout.interpreter_modules);
    PyObject *module = modules ? PyDict_GetItem(modules, threading_key) : NULL;
    PyObject *globals = module && type_of(module) == PyModule_Type
                            ? member(PyObject *, module, layout.module_dict)
                            : NULL;
    PyObject *active = globals ? PyDict_GetItem(globals, active_key) : NULL;
    AUTO_DECREF PyObject *id = PyLong_FromUnsignedLong(PyThread_get_thread_ident());
    PyObject *object = active && id ? PyDict_GetItem(active, id) : NULL;
    AUTO_DECREF PyObject *name = object ? PyObject_GenericGetAttr(object, name_key) : NULL;
    PyErr_Clear();
    struct python_thread_record *record = record_at(thread.record);
    if (name)
        string_to_utf8(name, record->name, sizeof(record->name));
}

uint32_t contexts_find_common(void)
{
    struct python_thread_record record = { { PYTHON_RECORD_THREAD, sizeof(record) } };
    return records_intern(&record.record, true);
}

/* Whether an earlier variable of the same name has another value. */
static bool is_ambiguous(size_t index)
{
    for (size_t i = 0; i < index; i++)
        if (watched[i].index == watched[index].index && thread.values[i].object &&
            thread.values[i].object != thread.values[index].object)
            return true;
    return false;
}

static uint32_t add_label(uint32_t context, size_t index)
{
    const struct held *held = &thread.values[index];
    shared->has_labels = true;
    struct value_record record;
    record.head =
        (struct python_value_record){ { PYTHON_RECORD_LABEL }, context, watched[index].index };
    if (held->is_type)
        value_encode_type(&record, held->object);
    else
        value_encode(&record, held->object);
    if (is_ambiguous(index))
        record.head.encoding = LABEL_AMBIGUOUS;
    return records_intern(&record.head.record, !records_are_crowded());
}

uint32_t contexts_find_current(void)
{
    if (current_context)
        return current_context;
    if (!thread.record && !records_are_crowded()) {
        struct python_thread_record record = { { PYTHON_RECORD_THREAD, sizeof(record) },
                                               (uint32_t)syscall(SYS_gettid) };
        prctl(PR_GET_NAME, record.name);
        thread.record = records_append(&record.record);
    }
    uint32_t context = thread.record;
    for (size_t i = 0; context && i < watched_count; i++)
        if (thread.values[i].object)
            context = add_label(context, i);
    return current_context = context;
}
