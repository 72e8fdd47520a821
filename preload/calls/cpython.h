/*
 * The part of CPython that counting uses. One library serves every version, so it has no Python.h:
 * functions are bound by name, and structures are read by the offsets that hotwalk has checked.
 */
#pragma once

#include <stddef.h>
#include <stdint.h>
#include <string.h>
#include <sys/types.h>

#include "linkage.h"
#include "runtime/python/counts_abi.h"

typedef struct PyObject PyObject;

typedef struct {
    const char *name;
    void *function;
    int flags;
    const char *doc;
} PyMethodDef;

enum {
    METH_O = 0x8,
    METH_FASTCALL = 0x80,
};

#define PY_TYPE_IS_INT (1UL << 24)
#define PY_TYPE_IS_BYTES (1UL << 27)
#define PY_TYPE_IS_STRING (1UL << 28)
#define PY_TYPE_IS_TYPE (1UL << 31)

OPTIONAL_IMPORT extern char _Py_NoneStruct[], _Py_TrueStruct[], _Py_FalseStruct[],
    _Py_EllipsisObject[], PyBaseObject_Type[], PyCell_Type[], PyCFunction_Type[], PyCMethod_Type[],
    PyClassMethod_Type[], PyClassMethodDescr_Type[], PyCode_Type[], PyContextVar_Type[],
    PyDict_Type[], PyEllipsis_Type[], PyFloat_Type[], PyFunction_Type[], PyInstanceMethod_Type[],
    PyList_Type[], PyMethodDescr_Type[], PyModule_Type[], PyProperty_Type[], PyStaticMethod_Type[],
    PyType_Type[];

#define Py_None ((PyObject *)_Py_NoneStruct)

OPTIONAL_IMPORT void Py_IncRef(PyObject *object);
OPTIONAL_IMPORT void Py_DecRef(PyObject *object);
OPTIONAL_IMPORT PyObject *Py_BuildValue(const char *format, ...);
OPTIONAL_IMPORT PyObject *PyBytes_FromStringAndSize(const char *bytes, ssize_t size);
OPTIONAL_IMPORT PyObject *PyCFunction_NewEx(PyMethodDef *method, PyObject *self, PyObject *module);
OPTIONAL_IMPORT int PyCode_Addr2Line(PyObject *code, int offset);
OPTIONAL_IMPORT int PyContextVar_Get(PyObject *variable, PyObject *fallback, PyObject **value);
OPTIONAL_IMPORT PyObject *PyDict_GetItem(PyObject *dict, PyObject *key);
OPTIONAL_IMPORT PyObject *PyDict_GetItemString(PyObject *dict, const char *key);
OPTIONAL_IMPORT PyObject *PyDict_Values(PyObject *dict);
OPTIONAL_IMPORT void PyErr_Clear(void);
OPTIONAL_IMPORT PyObject *PyErr_Occurred(void);
OPTIONAL_IMPORT PyObject *PyEval_GetBuiltins(void);
OPTIONAL_IMPORT PyObject *PyImport_GetModuleDict(void);
OPTIONAL_IMPORT PyObject *PyList_GetItem(PyObject *list, ssize_t index);
OPTIONAL_IMPORT ssize_t PyList_Size(PyObject *list);
OPTIONAL_IMPORT long PyLong_AsLong(PyObject *number);
OPTIONAL_IMPORT PyObject *PyLong_FromUnsignedLong(unsigned long number);
OPTIONAL_IMPORT const char *PyModule_GetName(PyObject *module);
OPTIONAL_IMPORT void PyMutex_Lock(uint8_t *mutex);
OPTIONAL_IMPORT void PyMutex_Unlock(uint8_t *mutex);
OPTIONAL_IMPORT PyObject *PyObject_Call(PyObject *callable, PyObject *words, PyObject *keywords);
OPTIONAL_IMPORT PyObject *PyObject_CallMethod(PyObject *object, const char *name,
                                              const char *format, ...);
OPTIONAL_IMPORT PyObject *PyObject_GenericGetAttr(PyObject *object, PyObject *name);
OPTIONAL_IMPORT PyObject *PyObject_GetAttrString(PyObject *object, const char *name);
OPTIONAL_IMPORT int PyObject_SetAttrString(PyObject *object, const char *name, PyObject *value);
OPTIONAL_IMPORT int PySys_AddAuditHook(int (*hook)(const char *, PyObject *, void *), void *data);
OPTIONAL_IMPORT PyObject *PySys_GetObject(const char *name);
OPTIONAL_IMPORT unsigned long PyThread_get_thread_ident(void);
OPTIONAL_IMPORT void *PyThreadState_Get(void);
OPTIONAL_IMPORT PyObject *PyTuple_New(ssize_t size);
OPTIONAL_IMPORT PyObject *PyType_GetDict(PyObject *type);
OPTIONAL_IMPORT PyObject *PyUnicode_InternFromString(const char *text);

extern struct python_layout layout;

#define member(type, object, offset) (*(type *)((char *)(object) + (offset)))
/* The word at that index after an object's header. */
#define body_word(type, object, index) member(type, object, layout.object_size + (index)*8L)

/* The slots of a type, in words after its name. Their order is part of the stable ABI's history. */
enum type_slot {
    SLOT_DEALLOC = 3,
    SLOT_AS_NUMBER = 9,
    SLOT_METHODS = 26,
    SLOT_DICT = 30,
    SLOT_NEW = 36,
};

#define type_slot(type, slot) member(void *, type, layout.type_name + (slot)*8L)

static inline void *type_of(const void *object)
{
    return member(void *, object, layout.object_type);
}

static inline bool has_type_flag(const void *object, unsigned long flag)
{
    return member(unsigned long, type_of(object), layout.type_flags) & flag;
}

static inline const char *type_name(const void *type)
{
    return member(const char *, type, layout.type_name);
}

/* Of a tuple or of bytes. */
static inline size_t size_of(const PyObject *object)
{
    return member(size_t, object, layout.bytes_size);
}

static inline PyObject **tuple_items(const PyObject *tuple)
{
    return &member(PyObject *, tuple, layout.tuple_items);
}

static inline void py_release(PyObject **object)
{
    Py_DecRef(*object);
}

#define AUTO_DECREF __attribute__((cleanup(py_release), unused))

static inline void *current_interpreter(void)
{
    return member(void *, PyThreadState_Get(), layout.thread_interpreter);
}

struct frame;

static inline struct frame *current_frame(void)
{
    void *top = member(void *, PyThreadState_Get(), layout.thread_frame);
    return layout.cframe_previous ? member(void *, top, layout.cframe_frame) : top;
}

static inline struct frame *frame_previous(const struct frame *frame)
{
    return member(struct frame *, frame, layout.frame_previous);
}

/* From 3.14, the low bits of a frame's references are tags. */
static inline PyObject *frame_reference(const struct frame *frame, size_t offset)
{
    return (PyObject *)(member(uintptr_t, frame, offset) & ~(uintptr_t)7);
}

static inline PyObject *frame_code(const struct frame *frame)
{
    return frame_reference(frame, layout.frame_code);
}

/* An index before 3.11, and then an address. */
static inline intptr_t frame_instruction(const struct frame *frame)
{
    return layout.minor < 11 ? member(int, frame, layout.frame_instruction)
                             : member(intptr_t, frame, layout.frame_instruction);
}
