/*
 * Points each chosen function in C at a stub that counts, so that the others cost nothing. They are
 * sought in modules and types, at the start and whenever an extension module has been loaded.
 */
#include <stdio.h>
#include <stdlib.h>

#include "calls/edges.h"
#include "calls/hooks.h"
#include "calls/records.h"
#include "calls/settings.h"
#include "calls/stubs.h"
#include "calls/table.h"

enum {
    MAX_NESTING = 4, /* of modules, classes and wrappers */
    MAX_NAME_SIZE = 256,
    DESCRIPTOR_METHOD_WORD = 3,
    SEARCHED_INTERPRETER_WORDS = 1 << 16,
};

_Static_assert(STUB_COUNT == PYTHON_COUNTS_MAX_BUILTINS, "hotwalk's notice names the limit");

static struct counted {
    struct builtin builtin;
    void *function;
    PyMethodDef method; /* a copy, since the original may be read-only or shared */
} counted[STUB_COUNT];
static size_t counted_count;

static struct table seen; /* types and modules */
static struct pool names;
static PyObject *(*list_subclasses)(PyObject *type, PyObject *unused);
static PyObject *(*execute_builtin)(PyObject *imp, PyObject *module);
static PyObject *(*execute_dynamic)(PyObject *imp, PyObject *module);

void *stub_on_call(unsigned index)
{
    count_builtin(&counted[index].builtin);
    return counted[index].function;
}

static bool is_counted(const PyMethodDef *method)
{
    return (uintptr_t)method - (uintptr_t)counted < sizeof(counted);
}

static void point_at_stub(PyMethodDef **method, const char *name)
{
    char *kept = counted_count < STUB_COUNT ? pool_take(&names, strlen(name) + 1) : NULL;
    if (!kept) {
        records_note_fault(PYTHON_FAULT_BUILTINS);
        return;
    }
    struct counted *entry = &counted[counted_count];
    *entry =
        (struct counted){ { memcpy(kept, name, strlen(name) + 1) }, (*method)->function, **method };
    entry->method.function = stub_at(counted_count++);
    __atomic_store_n(method, &entry->method, __ATOMIC_RELEASE);
}

static void consider_method(PyMethodDef **method, const char *owner, bool owns_doc)
{
    /* The interpreter knows these two by their addresses. */
    const char *bare = (*method)->name;
    if (!bare || strcmp(bare, "__new__") == 0 || strcmp(bare, "__getstate__") == 0)
        return;
    char name[MAX_NAME_SIZE];
    bool is_bare = strcmp(owner, "builtins") == 0;
    snprintf(name, sizeof(name), "%s%s%s", is_bare ? "" : owner, is_bare ? "" : ".", bare);
    records_lock();
    if (!is_counted(*method) && settings_choose(name, NULL)) {
        point_at_stub(method, name);
        if (owns_doc && is_counted(*method) && (*method)->doc)
            (*method)->doc = strdup((*method)->doc);
    }
    records_unlock();
}

static const char *class_name(const void *type)
{
    const char *dot = strrchr(type_name(type), '.');
    return dot ? dot + 1 : type_name(type);
}

static void consider_function(PyObject *function, const char *owner)
{
    const PyObject *self = body_word(PyObject *, function, 1);
    bool is_of_module = self && type_of(self) == PyModule_Type;
    if (is_of_module)
        owner = PyModule_GetName((PyObject *)self) ?: owner;
    /* pybind11 passes a record as `self`, and frees the text whenever it adds an overload. */
    consider_method(&body_word(PyMethodDef *, function, 0), owner, self && !is_of_module);
}

/* Keyed by the name's address too, since a new type may take the address of a freed one. */
static bool is_new(const void *object, const void *name)
{
    uint64_t key = hash_mix(hash_mix(0, (uintptr_t)object), (uintptr_t)name) | 1;
    records_lock();
    bool is_added = !table_find(&seen, key) && table_add(&seen, key, &seen);
    records_unlock();
    return is_added;
}

static void search(PyObject *object, const char *owner, int depth);

static void search_dict(PyObject *dict, const char *owner, int depth)
{
    AUTO_DECREF PyObject *values = dict && owner ? PyDict_Values(dict) : NULL;
    for (ssize_t i = 0; values && i < PyList_Size(values); i++)
        search(PyList_GetItem(values, i), owner, depth + 1);
}

static void search_type(PyObject *type, int depth)
{
    if (!is_new(type, type_name(type)))
        return;
    AUTO_DECREF PyObject *dict = PyType_GetDict ? PyType_GetDict(type) : NULL;
    search_dict(dict ?: type_slot(type, SLOT_DICT), class_name(type), depth);
}

static void search_module(PyObject *module, int depth)
{
    if (is_new(module, PyModule_GetName(module)) || !depth)
        search_dict(member(PyObject *, module, layout.module_dict), PyModule_GetName(module),
                    depth);
}

static void search_python_function(PyObject *function, int depth)
{
    prologues_prepare_function(function);
    PyObject *cells = member(PyObject *, function, layout.function_closure);
    for (size_t i = 0; cells && i < size_of(cells); i++)
        search(body_word(PyObject *, tuple_items(cells)[i], 0), "builtins", depth + 1);
}

static void search(PyObject *object, const char *owner, int depth)
{
    if (!object || depth > MAX_NESTING)
        return;
    const char *type = type_of(object);
    if (type == PyCFunction_Type || type == PyCMethod_Type)
        consider_function(object, owner);
    else if (type == PyMethodDescr_Type || type == PyClassMethodDescr_Type)
        consider_method(&body_word(PyMethodDef *, object, DESCRIPTOR_METHOD_WORD),
                        class_name(body_word(void *, object, 0)), false);
    else if (type == PyStaticMethod_Type || type == PyClassMethod_Type ||
             type == PyInstanceMethod_Type)
        search(body_word(PyObject *, object, 0), owner, depth);
    else if (type == PyProperty_Type)
        for (int accessor = 0; accessor < 3; accessor++)
            search(body_word(PyObject *, object, accessor), owner, depth + 1);
    else if (type == PyModule_Type)
        search_module(object, depth);
    else if (type == PyFunction_Type && layout.minor == 11)
        search_python_function(object, depth);
    else if (has_type_flag(object, PY_TYPE_IS_TYPE))
        search_type(object, depth);
}

/* Many types, such as those of iterators and matches, are in no module's names. */
static void search_subclasses(PyObject *type)
{
    if (type_slot(type, SLOT_METHODS))
        search_type(type, 0);
    AUTO_DECREF PyObject *subclasses = list_subclasses(type, NULL);
    for (ssize_t i = 0; subclasses && i < PyList_Size(subclasses); i++) {
        PyObject *subclass = PyList_GetItem(subclasses, i);
        if (member(PyObject *, subclass, layout.type_base) == type)
            search_subclasses(subclass);
    }
}

static PyObject *search_after(PyObject *result, PyObject *module)
{
    if (result && !shared->is_over) {
        search(module, "", 0);
        search_subclasses((PyObject *)PyBaseObject_Type);
        PyErr_Clear();
    }
    return result;
}

static PyObject *execute_builtin_and_search(PyObject *imp, PyObject *module)
{
    return search_after(execute_builtin(imp, module), module);
}

static PyObject *execute_dynamic_and_search(PyObject *imp, PyObject *module)
{
    return search_after(execute_dynamic(imp, module), module);
}

/* Returns the C function that the loader of extension modules had under that name, or NULL. */
static void *wrap_loader(const char *name, PyMethodDef *copy, void *wrapper)
{
    PyObject *imp = PyDict_GetItemString(PyImport_GetModuleDict(), "_imp");
    AUTO_DECREF PyObject *function = imp ? PyObject_GetAttrString(imp, name) : NULL;
    if (!function || type_of(function) != PyCFunction_Type)
        return NULL;
    PyMethodDef **method = &body_word(PyMethodDef *, function, 0), *original = *method;
    if (original->flags != METH_O)
        return NULL;
    *copy = *original;
    copy->function = wrapper;
    *method = copy;
    return original->function;
}

/*
 * From 3.11 the interpreter does the work of isinstance, len and list.append by itself, for as long
 * as the callee is the object that it has noted.
 */
static bool undo_shortcuts(void)
{
    AUTO_DECREF PyObject *append = PyObject_GetAttrString((PyObject *)PyList_Type, "append");
    PyObject *noted[] = { PyDict_GetItemString(PyEval_GetBuiltins(), "isinstance"),
                          PyDict_GetItemString(PyEval_GetBuiltins(), "len"), append };
    PyObject **words = current_interpreter();
    for (size_t at = 0; noted[0] && noted[1] && append && at < SEARCHED_INTERPRETER_WORDS; at++) {
        if (words[at] != noted[0] || words[at + 1] != noted[1] || words[at + 2] != noted[2])
            continue;
        for (size_t i = 0; i < 3; i++)
            if (is_counted(
                    body_word(void *, noted[i], noted[i] == append ? DESCRIPTOR_METHOD_WORD : 0)))
                words[at + i] = Py_None;
        return true;
    }
    return false;
}

bool hook_builtins(void)
{
    static PyMethodDef loaders[2];
    for (const PyMethodDef *method = type_slot(PyType_Type, SLOT_METHODS); method->name; method++)
        if (strcmp(method->name, "__subclasses__") == 0)
            list_subclasses = method->function;
    if (!list_subclasses)
        return false;
    execute_builtin = wrap_loader("exec_builtin", &loaders[0], execute_builtin_and_search);
    execute_dynamic = wrap_loader("exec_dynamic", &loaders[1], execute_dynamic_and_search);
    search_dict(PyImport_GetModuleDict(), "", -1);
    search_subclasses((PyObject *)PyBaseObject_Type);
    return execute_builtin && (layout.minor < 11 || undo_shortcuts());
}
