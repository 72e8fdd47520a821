/* Takes the layout from a table by version, and holds it against the code that uses it. */
#include "runtime/php/interpreter.h"

#include <stdio.h>

#include "base/alloc.h"
#include "runtime/php/abi.h"

#define VERSION_HEADER "X-Powered-By: PHP/"

static const struct row {
    unsigned minor;
    struct php_layout layout;
} rows[] = {
#include "runtime/php/layouts.inc"
    /* From its zend_compile.h. The rest is the same in both of its neighbours. */
    { 3,
      { .globals_frame = 488,
        .function_op_count = 76,
        .function_ops = 80,
        .function_path = 144,
        .function_first_line = 152,
        .generator_frame = 56,
        .generator_parent = 152,
        .generator_placeholder = 184 } },
};

/* Names the file, and returns the row of its version or NULL. */
static const struct row *find_row(const struct binary *binary, struct interpreter_file *file)
{
    struct cursor data = binary_section(binary, ".rodata", NULL);
    const uint8_t *header =
        data.left ? memmem(data.next, data.left, VERSION_HEADER, strlen(VERSION_HEADER)) : NULL;
    char version[16] = "";
    if (header) {
        struct cursor in = cursor_at(data, (size_t)(header - data.next) + strlen(VERSION_HEADER));
        cursor_read(&in, version, sizeof(version) - 1);
    }
    version[strspn(version, "0123456789.")] = '\0';
    snprintf(file->name, sizeof(file->name), "PHP%s%s", *version ? " " : "", version);
    for (size_t i = 0; i < ARRAY_LEN(rows); i++)
        if (version[0] == '8' && version[1] == '.' &&
            strtoul(version + 2, NULL, 10) == rows[i].minor)
            return &rows[i];
    return NULL;
}

static char *learn_layout(struct binary *binary, struct interpreter_file *file)
{
    const struct row *row = find_row(binary, file);
    struct binary_symbol globals;
    if (!row)
        return alloc_printf("this version is not supported; PHP frames need 8.0 to 8.%zu",
                            ARRAY_LEN(rows) - 1);
    if (!binary_find_export(binary, "executor_globals", &globals))
        return alloc_string("it is a thread-safe (ZTS) build; PHP frames need one that is not");
    struct php_layout layout = row->layout;
    layout.globals_vaddr = globals.vaddr;
    if (!export_uses_offset(binary, "zend_is_executing", globals.vaddr, layout.globals_frame) ||
        !(export_uses_offset(binary, "zend_get_executed_filename_ex", 0, layout.function_path) ||
          export_uses_offset(binary, "zend_get_executed_filename", 0, layout.function_path)))
        return alloc_string("its code shows other structures than that version's; PHP frames need "
                            "an optimised build of a release");
    memcpy(file->for_bpf.layout, &layout, sizeof(layout));
    return NULL;
}

bool php_recognise(struct binary *binary, struct interpreter_file *file)
{
    struct binary_symbol symbol;
    if (!binary_find_export(binary, "zend_is_executing", &symbol) ||
        !interpreter_file_add_loop(file, binary, "execute_ex"))
        return false;
    file->objection = learn_layout(binary, file);
    return true;
}
