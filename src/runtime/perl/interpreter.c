/* Takes the layout from a table by version, and holds it against the code that uses it. */
#include "runtime/perl/interpreter.h"

#include <stdio.h>

#include "base/alloc.h"
#include "runtime/perl/abi.h"

/* A version that has no row lies between two that differ only in what is checked, or in 5.36's
 * change to hashes. */
static const struct row {
    unsigned version;
    struct perl_layout layout;
} rows[] = {
#include "runtime/perl/layouts.inc"
};

static uint64_t vaddr_of(const struct binary *binary, const char *name)
{
    struct binary_symbol symbol;
    return binary_find_export(binary, name, &symbol) ? symbol.vaddr : 0;
}

static unsigned exported_byte(const struct binary *binary, const char *name)
{
    uint64_t vaddr = vaddr_of(binary, name);
    struct cursor in = binary_bytes_at(binary, vaddr);
    return vaddr ? cursor_u8(&in) : 0;
}

/* Options of the build can move the interpreter's members. */
static bool place_members(const struct binary *binary, struct perl_layout *layout)
{
    for (const struct row *row = rows; row < rows + ARRAY_LEN(rows); row++) {
        layout->interpreter_statement = row->layout.interpreter_statement;
        layout->interpreter_stack = row->layout.interpreter_stack;
        if (export_uses_offset(binary, "Perl_ckwarn", 0, layout->interpreter_statement) &&
            export_uses_offset(binary, "Perl_cxinc", 0, layout->interpreter_stack))
            return true;
    }
    return false;
}

static char *learn_layout(const struct binary *binary, struct interpreter_file *file,
                          unsigned version)
{
    const struct row *row = &rows[ARRAY_LEN(rows) - 1];
    if (version < rows[0].version || version > row->version || version % 2)
        return alloc_printf("this version is not supported; Perl frames need a release from 5.%u "
                            "to 5.%u",
                            rows[0].version, row->version);
    while (row->version > version)
        row--;
    struct perl_layout layout = row->layout;
    layout.statement_vaddr = vaddr_of(binary, "PL_curcop");
    layout.stack_vaddr = vaddr_of(binary, "PL_curstackinfo");
    if (!layout.statement_vaddr || !layout.stack_vaddr) {
        layout.interpreter_vaddr = vaddr_of(binary, "PL_curinterp");
        layout.thread_key_vaddr = vaddr_of(binary, "PL_thr_key");
        if (!layout.interpreter_vaddr || !layout.thread_key_vaddr ||
            !place_members(binary, &layout))
            return alloc_string("its code shows other structures than that version's; Perl frames "
                                "need an optimised build, with -Dusethreads or without "
                                "-Dusemultiplicity");
    }
    memcpy(file->for_bpf.layout, &layout, sizeof(layout));
    return NULL;
}

bool perl_recognise(struct binary *binary, struct interpreter_file *file)
{
    struct binary_symbol run;
    if (!binary_find_export(binary, "perl_run", &run) ||
        !interpreter_file_add_loop(file, binary, "Perl_runops_standard"))
        return false;
    interpreter_file_add_loop(file, binary, "Perl_runops_debug");
    file->main_caller = (struct fde_range){ run.vaddr, run.vaddr + run.size };
    unsigned revision = exported_byte(binary, "PL_revision");
    unsigned version = exported_byte(binary, "PL_version");
    snprintf(file->name, sizeof(file->name), "Perl %u.%u.%u", revision, version,
             exported_byte(binary, "PL_subversion"));
    file->objection = learn_layout(binary, file, revision == 5 ? version : 0);
    return true;
}
