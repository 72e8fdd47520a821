/* Finds the version, the runtime and the eval loop by their symbols. */
#include "runtime/python/interpreter.h"

#include <stdio.h>

#include "base/alloc.h"
#include "base/scope.h"
#include "base/vec.h"
#include "binary/exports.h"
#include "runtime/file_shape.h"
#include "runtime/python/builtins.h"
#include "runtime/python/layout.h"
#include "runtime/python/types.h"
#include "runtime/tested.h"
#include "unwind/arch_functions.h"

enum {
    /* Searching the symbols of every large program for an interpreter would slow each recording. */
    MAX_SEARCHED_SYMBOLS_SIZE = 1 << 20,
    FINAL_RELEASE = 0xf,
};

static char not_an_interpreter;

/* A program with the interpreter linked in need not export it. */
static bool may_hide_interpreter(const struct binary *binary)
{
    const GElf_Shdr *symbols = binary_find_section_of_type(binary, SHT_SYMTAB);
    bool is_program = binary_header(binary)->e_type == ET_EXEC || binary_debug_slot(binary);
    return binary_find_section(binary, ".PyRuntime") ||
           (is_program && symbols && symbols->sh_size <= MAX_SEARCHED_SYMBOLS_SIZE);
}

static bool find_symbol(const struct binary *binary, const char *name, struct binary_symbol *found)
{
    return binary_find_export(binary, name, found) ||
           (may_hide_interpreter(binary) && binary_find_local(binary, name, found));
}

static bool take_version_part(struct cursor *in, unsigned *part)
{
    size_t digits = 0;
    for (*part = 0; in->left && digits < 2 && *in->next >= '0' && *in->next <= '9'; digits++)
        *part = *part * 10 + (cursor_u8(in) - '0');
    return digits > 0;
}

/* Reads the start of a text such as "3.10.4" or "3.9.0rc2". 0 if it is no version. */
static uint32_t parse_version(struct cursor in)
{
    unsigned major, minor, micro, serial = 0, level = FINAL_RELEASE;
    if (!take_version_part(&in, &major) || cursor_u8(&in) != '.' ||
        !take_version_part(&in, &minor) || cursor_u8(&in) != '.' || !take_version_part(&in, &micro))
        return 0;
    int letter = cursor_u8(&in);
    if (letter == 'r')
        letter = cursor_u8(&in);
    if (letter >= 'a' && letter <= 'c' && take_version_part(&in, &serial))
        level = 0xa + (unsigned)(letter - 'a');
    return major << 24 | minor << 16 | micro << 8 | level << 4 | (serial & 0xf);
}

static uint32_t find_version(const struct binary *binary, struct binary_symbol get_version)
{
    struct binary_symbol number;
    if (find_symbol(binary, "Py_Version", &number)) {
        struct cursor in = binary_bytes_at(binary, number.vaddr);
        return cursor_u32(&in);
    }
    /* Before 3.11 there is only the text that Py_GetVersion formats. */
    AUTO(vec_release) vec_u64 vaddrs = { 0 };
    arch_find_data_references(binary, get_version, &vaddrs);
    vec_for_each(vaddr, &vaddrs) {
        uint32_t version = parse_version(binary_bytes_at(binary, *vaddr));
        if (version >> 24 == 2 || version >> 24 == 3)
            return version;
    }
    return 0;
}

static void set_name(struct interpreter *interpreter, uint32_t version)
{
    static const char *const levels[16] = { [0xa] = "a", [0xb] = "b", [0xc] = "rc" };
    const char *level = levels[version >> 4 & 0xf];
    char suffix[8] = "";
    if (level)
        snprintf(suffix, sizeof(suffix), "%s%u", level, version & 0xf);
    snprintf(interpreter->name, sizeof(interpreter->name), "Python %u.%u.%u%s", version >> 24,
             python_version_minor(version), version >> 8 & 0xff, suffix);
}

static char *object_to_version(const char *cause)
{
    return alloc_printf("%s; Python frames need CPython 3.%u to 3.%u", cause,
                        python_layout_oldest(), python_layout_newest());
}

static char *object_to_structures(const char *evidence)
{
    return alloc_printf("its %s shows other structures than that version's, as in a build with "
                        "Py_TRACE_REFS or a fork of CPython; Python frames need a standard build",
                        evidence);
}

static char *object_to_missing_symbols(void)
{
    return alloc_string("it lacks the interpreter's symbols; link it with -rdynamic, or do not "
                        "strip it");
}

static bool has_bare_trampoline(const struct binary *binary, unsigned minor)
{
    struct binary_symbol model;
    return minor >= 12 && !(find_symbol(binary, "_Py_trampoline_func_start", &model) &&
                            arch_sets_frame_pointer(binary, model.vaddr));
}

/* Some builds have nearly all of the loop there, and too few jumps lead to it to find it by. */
static struct fde_range find_cold_eval_loop(struct binary *binary, struct binary_symbol eval_loop)
{
    struct fde_range range;
    struct binary_symbol cold;
    arch_find_cold_part(binary, eval_loop, &range);
    if (!range.end_vaddr && binary_find_local(binary, "_PyEval_EvalFrameDefault.cold", &cold))
        return (struct fde_range){ cold.vaddr, cold.vaddr + cold.size };
    return range;
}

/* Returns the objection, if there is one. */
static char *learn_layout(struct interpreter *interpreter, struct binary *binary, uint32_t version)
{
    struct binary_symbol runtime = { 0 }, code_type, eval_loop;
    struct python_layout layout;
    struct python_sizes sizes;
    bool has_runtime = find_symbol(binary, "_PyRuntime", &runtime);
    enum python_layout_status status =
        python_layout_find(version, binary_bytes_at(binary, runtime.vaddr), &layout, &sizes);
    if (status == PYTHON_LAYOUT_UNKNOWN_VERSION)
        return object_to_version("this version is not supported");
    if (status == PYTHON_LAYOUT_PRE_RELEASE)
        return alloc_string("the structures of an alpha or a beta are not final; Python frames "
                            "need a release candidate or a release");
    if (!has_runtime || !find_symbol(binary, "PyCode_Type", &code_type) ||
        !find_symbol(binary, "_PyEval_EvalFrameDefault", &eval_loop))
        return object_to_missing_symbols();
    const char *evidence = status == PYTHON_LAYOUT_DIFFERS
                               ? "_Py_DebugOffsets"
                               : python_types_check(binary, &layout, &sizes);
    if (evidence)
        return object_to_structures(evidence);
    if (!runtime_is_tested(interpreter->name))
        return alloc_string(UNTESTED_OBJECTION);

    struct program_shape shape;
    program_shape_of(binary, &shape);
    interpreter->for_bpf = (struct python_interpreter){
        .runtime_vaddr = runtime.vaddr,
        .code_type_vaddr = code_type.vaddr,
        .eval_loop_vaddr = eval_loop.vaddr,
        .end_vaddr = shape.data_end_vaddr,
        .layout = layout,
    };
    interpreter->eval_loop =
        (struct fde_range){ eval_loop.vaddr, eval_loop.vaddr + eval_loop.size };
    interpreter->cold_eval_loop = find_cold_eval_loop(binary, eval_loop);
    if (layout.minor >= 15)
        find_symbol(binary, "_PyJIT_Entry", &interpreter->jit_entry);
    interpreter->has_bare_trampoline = has_bare_trampoline(binary, layout.minor);
    return NULL;
}

static struct interpreter *foreign_interpreter(const char *name, char *objection)
{
    struct interpreter *interpreter = alloc_one(struct interpreter);
    snprintf(interpreter->name, sizeof(interpreter->name), "%s", name);
    interpreter->objection = objection;
    return interpreter;
}

static struct interpreter *recognise(struct binary *binary)
{
    struct binary_symbol symbol;
    if (binary_header(binary)->e_ident[EI_CLASS] != ELFCLASS64)
        return NULL;
    if (binary_find_export(binary, "pypy_main_startup", &symbol))
        return foreign_interpreter("PyPy", object_to_version("it is not CPython"));
    if (!find_symbol(binary, "Py_GetVersion", &symbol)) {
        return binary_find_section(binary, ".PyRuntime")
                   ? foreign_interpreter("Python", object_to_missing_symbols())
                   : NULL;
    }
    uint32_t version = find_version(binary, symbol);
    if (!version)
        return foreign_interpreter("Python", object_to_version("its version cannot be told"));

    struct interpreter *interpreter = alloc_one(struct interpreter);
    set_name(interpreter, version);
    interpreter->objection = learn_layout(interpreter, binary, version);
    return interpreter;
}

static void release(void *data)
{
    if (data == &not_an_interpreter)
        return;
    struct interpreter *interpreter = data;
    python_builtins_free(interpreter->builtins);
    free(interpreter->objection);
    free(interpreter);
}

static const struct binary_key interpreter_key = { release };

struct interpreter *interpreter_of(struct binary *binary)
{
    void *known = binary_attachment(binary, &interpreter_key);
    if (!known) {
        known = recognise(binary);
        if (!known)
            known = &not_an_interpreter;
        binary_attach(binary, &interpreter_key, known);
    }
    return known == &not_an_interpreter ? NULL : known;
}

bool interpreter_describe_program(struct binary *binary, uint64_t *key, struct python_file *file)
{
    struct program_shape shape;
    if (!program_shape_of(binary, &shape))
        return false;
    const struct interpreter *interpreter = interpreter_of(binary);
    *key = shape.key;
    *file = (struct python_file){ .code_vaddr = shape.code_vaddr,
                                  .debug_slot_vaddr = shape.debug_slot_vaddr };
    if (interpreter) {
        file->flags = PYTHON_FILE_IS_INTERPRETER;
        file->interpreter = interpreter->for_bpf;
    } else if (binary_needs_library(binary, "libpython")) {
        file->flags = PYTHON_FILE_NEEDS_LIBRARY;
    }
    return true;
}

bool interpreter_describe_library(struct binary *binary, uint64_t *key, struct python_file *file)
{
    const struct interpreter *interpreter = interpreter_of(binary);
    if (!interpreter || !library_shape_of(binary, key))
        return false;
    *file = (struct python_file){ .interpreter = interpreter->for_bpf };
    return true;
}
