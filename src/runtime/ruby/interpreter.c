/*
 * Takes the layout from a table by version, and holds it against the code that uses it. What a
 * stripped file has no symbol for is found through the exported functions that lead to it.
 */
#include "runtime/ruby/interpreter.h"

#include <stdio.h>

#include "base/alloc.h"
#include "base/scope.h"
#include "base/text.h"
#include "runtime/ruby/abi.h"
#include "unwind/arch_functions.h"
#include "unwind/thread_local.h"

enum {
    MIN_DISPATCH_SIZE = 8 << 10, /* vm_exec_core has about 20 KiB */
    MAX_CALLEES = 64,
    /* The count of predefined IDs, with which ruby_global_symbols starts. */
    MIN_FIRST_SERIAL = 200,
    MAX_FIRST_SERIAL = 400,
    MAX_VM_SIZE = 4096,
};

/* Ruby installs no header with these. docs/ruby.md says which functions show them. */
static const struct row {
    const char *version;
    struct ruby_layout layout;
} rows[] = {
    { "3.1.",
      { .frame_size = 64,
        .thread_context = 40,
        .string_inside = 16,
        .body_lines = 120,
        .first_line_shift = 1,
        .class_form = RUBY_CLASS_IN_TABLE,
        .singleton_flag = 0x1000 } },
    { "3.2.",
      { .frame_size = 64,
        .thread_context = 48,
        .string_inside = 24,
        .body_lines = 112,
        .class_form = RUBY_CLASS_IN_SHAPE,
        .singleton_flag = 0x1000 } },
    { "3.3.",
      { .frame_size = 56,
        .thread_context = 48,
        .string_inside = 24,
        .body_lines = 112,
        .class_form = RUBY_CLASS_IN_FIELDS,
        .class_name = 152,
        .class_attached = 128,
        .singleton_flag = 0x1000 } },
    { "3.4.",
      { .frame_size = 56,
        .thread_context = 48,
        .string_inside = 24,
        .body_lines = 112,
        .class_form = RUBY_CLASS_IN_FIELDS,
        .class_name = 152,
        .class_attached = 128,
        .singleton_flag = 0x2000,
        .hides_rescue = true } },
    { "4.0.",
      { .frame_size = 56,
        .thread_context = 48,
        .string_inside = 24,
        .body_lines = 112,
        .class_form = RUBY_CLASS_IN_FIELDS,
        .class_name = 152,
        .class_attached = 136,
        .singleton_flag = 0x2000,
        .hides_rescue = true } },
};

/* Empty if there is none. */
static struct binary_symbol export_named(const struct binary *binary, const char *name)
{
    struct binary_symbol symbol;
    return binary_find_export(binary, name, &symbol) ? symbol : (struct binary_symbol){ 0 };
}

typedef VEC(struct binary_symbol) vec_function;

/* Appends the function, and then those that it calls or jumps to directly. */
static void add_with_callees(struct binary *binary, struct binary_symbol function,
                             vec_function *functions)
{
    AUTO(vec_release) vec_u64 targets = { 0 };
    arch_find_callees(binary, function, &targets);
    vec_push(functions, function);
    struct fde_range range;
    vec_for_each(target, &targets)
        if (functions->len < MAX_CALLEES && fde_index_find(binary, *target, &range) &&
            range.start_vaddr == *target)
            vec_push(functions, { *target, range.end_vaddr - *target });
}

static struct binary_symbol largest_callee(struct binary *binary, struct binary_symbol function)
{
    AUTO(vec_release) vec_function functions = { 0 };
    add_with_callees(binary, function, &functions);
    struct binary_symbol largest = { 0 };
    for (size_t i = 1; i < functions.len; i++)
        largest = functions.items[i].size > largest.size ? functions.items[i] : largest;
    return largest;
}

/* rb_iseq_eval calls vm_exec, which calls vm_exec_core: by far the largest function near them. */
static bool find_loop(struct binary *binary, struct interpreter_file *file)
{
    AUTO(vec_release) vec_function candidates = { 0 };
    struct binary_symbol loop = export_named(binary, "rb_vm_exec"), dispatch = { 0 };
    if (loop.size)
        vec_push(&candidates, loop);
    else
        add_with_callees(binary, export_named(binary, "rb_iseq_eval"), &candidates);
    vec_for_each(candidate, &candidates) {
        struct binary_symbol callee = largest_callee(binary, *candidate);
        if (callee.size > dispatch.size) {
            loop = *candidate;
            dispatch = callee;
        }
    }
    if (dispatch.size < MIN_DISPATCH_SIZE)
        return false;
    function_find_ranges(binary, loop, file->loops);
    file->loop_count = 2;
    function_find_ranges(binary, dispatch, file->dispatch);
    return true;
}

static bool has_number(const vec_u64 *numbers, uint64_t wanted)
{
    vec_for_each(number, numbers)
        if (*number == wanted)
            return true;
    return false;
}

/* Whether an exported function, or one that it calls, loads a word at that offset. */
static bool export_loads(struct binary *binary, const char *name, uint64_t offset)
{
    AUTO(vec_release) vec_function functions = { 0 };
    AUTO(vec_release) vec_u64 offsets = { 0 };
    add_with_callees(binary, export_named(binary, name), &functions);
    vec_for_each(function, &functions)
        arch_find_loaded_offsets(binary, *function, &offsets);
    return has_number(&offsets, offset);
}

/* rb_id2str reads both the count of IDs and their names. In the file, only the count is set. */
static uint64_t find_symbols(struct binary *binary)
{
    AUTO(vec_release) vec_function functions = { 0 };
    add_with_callees(binary, export_named(binary, "rb_id2str"), &functions);
    vec_for_each(function, &functions) {
        AUTO(vec_release) vec_u64 vaddrs = { 0 };
        arch_find_data_references(binary, *function, &vaddrs);
        vec_for_each(vaddr, &vaddrs) {
            uint64_t file_offset;
            struct cursor in = binary_bytes_at(binary, *vaddr);
            uint64_t count = cursor_u64(&in);
            if (count >= MIN_FIRST_SERIAL && count < MAX_FIRST_SERIAL &&
                binary_offset_of_vaddr(binary, *vaddr, PF_W, &file_offset) &&
                has_number(&vaddrs, *vaddr + RUBY_SYMBOLS_NAMES))
                return *vaddr;
        }
    }
    return 0;
}

/* The VM's structure changes in patch releases. This function uses one member of it. */
static uint16_t find_shapes(const struct binary *binary)
{
    AUTO(vec_release) vec_u64 operands = { 0 };
    arch_find_data_references(binary, export_named(binary, "rb_shape_get_shape_by_id"), &operands);
    vec_for_each(operand, &operands)
        if (*operand > UINT8_MAX && *operand < MAX_VM_SIZE && *operand % sizeof(uint64_t) == 0)
            return (uint16_t)*operand;
    return 0;
}

static bool find_classes(struct binary *binary, struct ruby_layout *layout)
{
    if (layout->class_form == RUBY_CLASS_IN_FIELDS)
        return true;
    /* A program that embeds Ruby gets a copy of each such variable that it uses. None uses this. */
    layout->plain_class_vaddr = export_named(binary, "rb_cUnboundMethod").vaddr;
    layout->vm_shapes = find_shapes(binary);
    return layout->plain_class_vaddr &&
           (layout->class_form == RUBY_CLASS_IN_TABLE || layout->vm_shapes);
}

static bool find_thread_data(const struct binary *binary, struct ruby_layout *layout)
{
    const GElf_Phdr *block = binary_find_segment(binary, PT_TLS);
    struct tls_place place;
    uint64_t words = 1;
    if (tls_find_place(binary, "ruby_current_ec", &place)) {
        place.block_offset = 0;
    } else {
        if (!block || !tls_find_place(binary, NULL, &place))
            return false;
        words = block->p_memsz / sizeof(uint64_t);
    }
    layout->tls_addr = place.addr;
    layout->tls_block_offset = place.block_offset;
    layout->tls_model = (uint16_t)place.model;
    layout->tls_is_musl = place.is_musl;
    layout->tls_words = (uint16_t)words;
    return words && words <= RUBY_MAX_TLS_WORDS;
}

static char *learn_layout(struct binary *binary, struct interpreter_file *file, const char *version)
{
    const struct row *row = rows, *last = &rows[ARRAY_LEN(rows) - 1];
    while (row <= last && !text_starts_with(version, row->version))
        row++;
    if (row > last)
        return alloc_printf("this version is not supported; Ruby frames need %.3s to %.3s",
                            rows[0].version, last->version);
    struct ruby_layout layout = row->layout;
    layout.symbols_vaddr = find_symbols(binary);
    if (!layout.symbols_vaddr || !find_loop(binary, file) || !find_classes(binary, &layout) ||
        !find_thread_data(binary, &layout) ||
        !export_loads(binary, "rb_iseq_label", RUBY_BODY_LABEL) ||
        !export_loads(binary, "rb_iseq_path", RUBY_BODY_PATHS) ||
        !export_loads(binary, "rb_iseq_line_no", layout.body_lines) ||
        !export_loads(binary, "rb_iseq_line_no", layout.body_lines + RUBY_LINES_INDEX))
        return alloc_string("its code shows other structures than that version's; Ruby frames need "
                            "an optimised build of a release");
    memcpy(file->for_bpf.layout, &layout, sizeof(layout));
    return NULL;
}

bool ruby_recognise(struct binary *binary, struct interpreter_file *file)
{
    struct binary_symbol symbol = export_named(binary, "ruby_version");
    if (!symbol.size || !export_named(binary, "ruby_init").size)
        return false;
    char version[16] = "";
    struct cursor in = binary_bytes_at(binary, symbol.vaddr);
    cursor_read(&in, version, symbol.size < sizeof(version) ? symbol.size : sizeof(version) - 1);
    version[strspn(version, "0123456789.")] = '\0';
    snprintf(file->name, sizeof(file->name), "Ruby%s%s", *version ? " " : "", version);
    file->objection = learn_layout(binary, file, version);
    return true;
}
