/* Prints the row of layouts.inc for the CPython headers that it is compiled against. */
#define Py_BUILD_CORE 1
#define NDEBUG 1
#include <Python.h>

#include <stddef.h>
#include <stdio.h>

#define SINCE(minor) (PY_MINOR_VERSION >= (minor))

#include <frameobject.h>
#include <internal/pycore_context.h>
#include <internal/pycore_pystate.h>
#include <opcode.h>
#if SINCE(9)
#include <internal/pycore_interp.h>
#include <internal/pycore_runtime.h>
#endif
#if SINCE(10)
#include <internal/pycore_moduleobject.h>
#endif
#if SINCE(11)
#include <internal/pycore_dict.h>
#include <internal/pycore_frame.h>
#include <internal/pycore_object.h>
#endif
#if SINCE(13)
#include <internal/pycore_tstate.h>
#endif
#if SINCE(14)
#include <internal/pycore_genobject.h>
#include <internal/pycore_interpframe.h>
#endif

/* What the older versions keep out of their headers. */
#if !SINCE(10)
typedef struct {
    PyObject ob_base;
    PyObject *md_dict;
} PyModuleObject;
#endif
#if !SINCE(11)
struct _dictkeysobject {
    Py_ssize_t dk_refcnt, dk_size;
    void *dk_lookup;
    Py_ssize_t dk_usable, dk_nentries;
    char dk_indices[];
};
#endif

#if !SINCE(12)
typedef struct {
    PyVarObject ob_base;
    uint32_t b_bitmap;
    PyObject *b_array[1];
} PyHamtNode_Bitmap;
#endif

#define VALUE(name, value) printf("    .fixed.%s = %ld,\n", #name, (long)(value))
#define FIELD(name, type, member) VALUE(name, offsetof(type, member))
#define FIELD_AFTER_THREAD(name, member) \
    VALUE(name, offsetof(_PyThreadStateImpl, member) - sizeof(PyThreadState))

#define SIZE(name, size) printf("    .sizes.%s = %zu,\n", #name, size)

/*
 * For a field that newer versions publish, the row says where in _Py_DebugOffsets. A PUBLISHED one
 * may vary with the build, and is taken from there. A CHECKED one must be as the headers have it,
 * since its neighbours are not published.
 */
#if SINCE(13)
#define PLACE(list, name, entry) \
    printf("    .%s.%s = %zu,\n", #list, #name, offsetof(_Py_DebugOffsets, entry))
#define PUBLISHED(name, type, member, entry) PLACE(published, name, entry)
#else
#define PLACE(list, name, entry) (void)0
#define PUBLISHED(name, type, member, entry) FIELD(name, type, member)
#endif
#define CHECKED(name, type, member, entry) (FIELD(name, type, member), PLACE(checked, name, entry))

static int string_kind_shift(void)
{
    PyASCIIObject string;
    memset(&string, 0, sizeof(string));
    string.state.kind = 7;
    string.state.compact = string.state.ascii = 1;
    unsigned bits;
    memcpy(&bits, &string.state, sizeof(bits));
    int shift = __builtin_ctz(bits);
    if (bits >> shift != 31) {
        fputs("a string's flags no longer follow its kind\n", stderr);
        exit(1);
    }
    return shift;
}

static void print_objects(void)
{
    CHECKED(object_type, PyObject, ob_type, pyobject.ob_type);
#if SINCE(13) || PY_MINOR_VERSION == 11
    VALUE(object_managed_dict, -MANAGED_DICT_OFFSET);
#elif SINCE(12)
    PyObject *room[8];
    PyObject *object = (PyObject *)&room[7];
    VALUE(object_managed_dict, (char *)object - (char *)_PyObject_DictOrValuesPointer(object));
#endif
    CHECKED(type_name, PyTypeObject, tp_name, type_object.tp_name);
    FIELD(type_basic_size, PyTypeObject, tp_basicsize);
    FIELD(type_flags, PyTypeObject, tp_flags);
    FIELD(type_dict_offset, PyTypeObject, tp_dictoffset);
    FIELD(type_shared_keys, PyHeapTypeObject, ht_cached_keys);
    FIELD(type_members, PyTypeObject, tp_members);
#if SINCE(15)
    PLACE(checked, type_basic_size, type_object.tp_basicsize);
    PLACE(checked, type_dict_offset, type_object.tp_dictoffset);
    PLACE(checked, type_shared_keys, heap_type_object.ht_cached_keys);
    PLACE(checked, string_compact_data, unicode_object.compactunicodeobject_size);
#endif
    FIELD(module_dict, PyModuleObject, md_dict);
    CHECKED(bytes_size, PyVarObject, ob_size, bytes_object.ob_size);
    CHECKED(bytes_data, PyBytesObject, ob_sval, bytes_object.ob_sval);
    CHECKED(string_length, PyASCIIObject, length, unicode_object.length);
    CHECKED(string_state, PyASCIIObject, state, unicode_object.state);
    VALUE(string_ascii_data, sizeof(PyASCIIObject));
    PLACE(checked, string_ascii_data, unicode_object.asciiobject_size);
    VALUE(string_compact_data, sizeof(PyCompactUnicodeObject));
    VALUE(string_kind_shift, string_kind_shift());
}

static void print_dicts(void)
{
    CHECKED(dict_keys, PyDictObject, ma_keys, dict_object.ma_keys);
    CHECKED(dict_values, PyDictObject, ma_values, dict_object.ma_values);
#if SINCE(11)
    FIELD(values_items, PyDictValues, values);
    FIELD(keys_size, PyDictKeysObject, dk_log2_size);
    FIELD(keys_kind, PyDictKeysObject, dk_kind);
#else
    FIELD(keys_size, PyDictKeysObject, dk_size);
#endif
    FIELD(keys_count, PyDictKeysObject, dk_nentries);
    FIELD(keys_indices, PyDictKeysObject, dk_indices);
}

static void print_threads(void)
{
    PUBLISHED(runtime_interpreters, _PyRuntimeState, interpreters.head,
              runtime_state.interpreters_head);
    PUBLISHED(interpreter_next, PyInterpreterState, next, interpreter_state.next);
#if SINCE(11)
    PUBLISHED(interpreter_threads, PyInterpreterState, threads.head,
              interpreter_state.threads_head);
#else
    FIELD(interpreter_threads, PyInterpreterState, tstate_head);
#endif
#if SINCE(12)
    PUBLISHED(interpreter_modules, PyInterpreterState, imports.modules,
              interpreter_state.imports_modules);
#else
    FIELD(interpreter_modules, PyInterpreterState, modules);
#endif
    PUBLISHED(thread_previous, PyThreadState, prev, thread_state.prev);
    PUBLISHED(thread_next, PyThreadState, next, thread_state.next);
    PUBLISHED(thread_interpreter, PyThreadState, interp, thread_state.interp);
    PUBLISHED(thread_id, PyThreadState, thread_id, thread_state.thread_id);
#if SINCE(11) && !SINCE(13)
    FIELD(thread_frame, PyThreadState, cframe);
    FIELD(cframe_frame, _PyCFrame, current_frame);
    FIELD(cframe_previous, _PyCFrame, previous);
#else
    PUBLISHED(thread_frame, PyThreadState, frame, thread_state.current_frame);
#endif
#if SINCE(15)
    PUBLISHED(thread_base_frame, PyThreadState, base_frame, thread_state.base_frame);
#endif
}

static void print_frames(void)
{
#if SINCE(13)
    CHECKED(frame_code, _PyInterpreterFrame, f_executable, interpreter_frame.executable);
    CHECKED(frame_instruction, _PyInterpreterFrame, instr_ptr, interpreter_frame.instr_ptr);
#elif SINCE(11)
    FIELD(frame_code, _PyInterpreterFrame, f_code);
    FIELD(frame_instruction, _PyInterpreterFrame, prev_instr);
#endif
#if SINCE(11)
    CHECKED(frame_size, _PyInterpreterFrame, localsplus, interpreter_frame.localsplus);
    CHECKED(frame_previous, _PyInterpreterFrame, previous, interpreter_frame.previous);
    FIELD(frame_globals, _PyInterpreterFrame, f_globals);
#else
    FIELD(frame_size, PyFrameObject, f_blockstack);
    FIELD(frame_previous, PyFrameObject, f_back);
    FIELD(frame_code, PyFrameObject, f_code);
    FIELD(frame_instruction, PyFrameObject, f_lasti);
    FIELD(frame_globals, PyFrameObject, f_globals);
#endif
#if SINCE(12)
    CHECKED(frame_owner, _PyInterpreterFrame, owner, interpreter_frame.owner);
#elif SINCE(11)
    FIELD(frame_is_entry, _PyInterpreterFrame, is_entry);
    FIELD(frame_owner, _PyInterpreterFrame, owner);
    VALUE(generator_owner, FRAME_OWNED_BY_GENERATOR);
#elif SINCE(10)
    FIELD(frame_activity, PyFrameObject, f_stackdepth);
#elif SINCE(9)
    FIELD(frame_activity, PyFrameObject, f_executing);
#endif
#if SINCE(14)
    VALUE(entry_owner, FRAME_OWNED_BY_INTERPRETER);
#elif SINCE(12)
    VALUE(entry_owner, FRAME_OWNED_BY_CSTACK);
#endif
}

static void print_code(void)
{
#if SINCE(11)
    CHECKED(code_size, PyCodeObject, co_code_adaptive, code_object.co_code_adaptive);
    CHECKED(code_name, PyCodeObject, co_qualname, code_object.qualname);
#else
    VALUE(code_size, sizeof(PyCodeObject));
    FIELD(code_name, PyCodeObject, co_name);
#endif
#if SINCE(11)
    FIELD(code_local_names, PyCodeObject, co_localsplusnames);
#else
    FIELD(code_local_names, PyCodeObject, co_varnames);
    FIELD(code_cell_names, PyCodeObject, co_cellvars);
#endif
    CHECKED(code_path, PyCodeObject, co_filename, code_object.filename);
    CHECKED(code_first_line, PyCodeObject, co_firstlineno, code_object.firstlineno);
#if SINCE(10)
    CHECKED(code_lines, PyCodeObject, co_linetable, code_object.linetable);
#else
    FIELD(code_lines, PyCodeObject, co_lnotab);
#endif
#if SINCE(12)
    FIELD(code_version, PyCodeObject, co_version);
#endif
#if SINCE(14) && defined(Py_GIL_DISABLED)
    CHECKED(frame_bytecode_index, _PyInterpreterFrame, tlbc_index, interpreter_frame.tlbc_index);
    CHECKED(code_bytecodes, PyCodeObject, co_tlbc, code_object.co_tlbc);
    FIELD(bytecodes_items, _PyCodeArray, entries);
#endif
}

static void print_contexts(void)
{
    VALUE(object_size, sizeof(PyObject));
#if SINCE(12)
    FIELD(int_digits, PyLongObject, long_value.ob_digit);
#else
    FIELD(int_digits, PyLongObject, ob_digit);
#endif
    FIELD(thread_context, PyThreadState, context);
    VALUE(context_size, sizeof(PyContext));
    FIELD(context_variables, PyContext, ctx_vars);
    FIELD(variable_name, PyContextVar, var_name);
    FIELD(variable_hash, PyContextVar, var_hash);
    FIELD(trie_root, PyHamtObject, h_root);
    FIELD(trie_count, PyHamtObject, h_count);
    FIELD(node_pairs, PyHamtNode_Bitmap, b_array);
#if SINCE(13)
    /* PyThreadState has grown within a version, and these follow it. */
    PLACE(published, thread_size, thread_state.size);
    FIELD_AFTER_THREAD(thread_loop, asyncio_running_loop);
#else
    FIELD(thread_dict, PyThreadState, dict);
#endif
#if SINCE(14)
    FIELD_AFTER_THREAD(thread_task, asyncio_running_task);
    FIELD_AFTER_THREAD(thread_tasks, asyncio_tasks_head);
#endif
}

static void print_containers(void)
{
    FIELD(type_base, PyTypeObject, tp_base);
    FIELD(tuple_items, PyTupleObject, ob_item);
    FIELD(list_items, PyListObject, ob_item);
    FIELD(set_mask, PySetObject, mask);
    FIELD(set_table, PySetObject, table);
    FIELD(weakref_object, PyWeakReference, wr_object);
    FIELD(function_code, PyFunctionObject, func_code);
    FIELD(function_closure, PyFunctionObject, func_closure);
}

static void print_generators(void)
{
#if SINCE(11)
    FIELD(generator_frame, PyGenObject, gi_iframe);
    FIELD(generator_state, PyGenObject, gi_frame_state);
    FIELD(frame_locals, _PyInterpreterFrame, localsplus);
#else
    FIELD(generator_frame, PyGenObject, gi_frame);
    FIELD(frame_locals, PyFrameObject, f_localsplus);
    FIELD(code_instructions, PyCodeObject, co_code);
    VALUE(yield_from_opcode, YIELD_FROM);
#endif
#if SINCE(14)
    FIELD(frame_stack_top, _PyInterpreterFrame, stackpointer);
#elif SINCE(11)
    FIELD(frame_stack_top, _PyInterpreterFrame, stacktop);
#elif SINCE(10)
    FIELD(frame_state, PyFrameObject, f_state);
    FIELD(frame_stack, PyFrameObject, f_valuestack);
    FIELD(frame_stack_top, PyFrameObject, f_stackdepth);
#else
    FIELD(frame_stack_top, PyFrameObject, f_stacktop);
#endif
#if SINCE(10)
    VALUE(created_state, (uint8_t)FRAME_CREATED);
    VALUE(running_state, (uint8_t)FRAME_EXECUTING);
#endif
}

static void print_gil(void)
{
#if SINCE(12)
    PUBLISHED(gil_start, PyInterpreterState, _gil, interpreter_state.gil_runtime_state);
    PUBLISHED(gil_holder, PyInterpreterState, _gil.last_holder,
              interpreter_state.gil_runtime_state_holder);
    PUBLISHED(gil_locked, PyInterpreterState, _gil.locked,
              interpreter_state.gil_runtime_state_locked);
#else
    FIELD(gil_start, _PyRuntimeState, ceval.gil);
    FIELD(gil_holder, _PyRuntimeState, ceval.gil.last_holder);
    FIELD(gil_locked, _PyRuntimeState, ceval.gil.locked);
#endif
    VALUE(gil_size, sizeof(struct _gil_runtime_state));
}

static void print_sizes(void)
{
#if SINCE(11)
    SIZE(frame, offsetof(PyFrameObject, _f_frame_data) + offsetof(_PyInterpreterFrame, localsplus));
#else
    SIZE(frame, sizeof(PyFrameObject));
#endif
    SIZE(bytes, offsetof(PyBytesObject, ob_sval) + 1);
    SIZE(string, sizeof(PyUnicodeObject));
    SIZE(dict, sizeof(PyDictObject));
}

int main(void)
{
    puts("{");
    VALUE(minor, PY_MINOR_VERSION);
#ifdef Py_GIL_DISABLED
    VALUE(is_free_threaded, 1);
#endif
    print_objects();
    print_dicts();
    print_threads();
    print_frames();
    print_code();
    print_contexts();
    print_containers();
    print_generators();
    print_gil();
    print_sizes();
    puts("},");
    return 0;
}
