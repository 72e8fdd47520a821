/* The evidence is in the other symbols of the file, so it holds with debug info and without. */
#include "symbols/demangle_plain.h"

#include <ctype.h>
#include <libiberty/demangle.h>

#include "base/alloc.h"
#include "base/text.h"
#include "binary/symtab.h"
#include "symbols/demangle.h"

#define GNAT_MAIN_PREFIX "_ada_"
#define GFORTRAN_SEPARATOR "_MOD_"

/* The size of a name's first part. `marks` end it, as "__" does. */
static size_t first_part(const char *name, const char *marks)
{
    const char *separator = strstr(name, "__");
    size_t size = strcspn(name, marks);
    return separator && (size_t)(separator - name) < size ? (size_t)(separator - name) : size;
}

static bool has_unit(const struct interner *units, const char *name)
{
    uint32_t id;
    return interner_find(units, name, first_part(name, "."), &id);
}

static void add_unit(struct demangle_plain *languages, struct interner *units, const char *name,
                     size_t size)
{
    const size_t max_bytes = 16 << 20;
    if (budget_holds(languages->budget, interner_footprint(units), max_bytes))
        interner_add(units, name, size);
}

static void note_source_file(struct demangle_plain *languages, const char *path)
{
    const char *name = text_basename(path), *extension = strrchr(name, '.') ?: "";
    static const char *const fortran[] = { ".f", ".for", ".f90", ".f95", ".f03", ".f08" };
    for (size_t i = 0; i < ARRAY_LEN(fortran); i++)
        languages->has_gfortran |= strcasecmp(extension, fortran[i]) == 0;
    if (strcmp(extension, ".adb") == 0 || strcmp(extension, ".ads") == 0) {
        languages->has_gnat = true;
        add_unit(languages, &languages->ada_units, name, first_part(name, "-."));
    }
}

/* GNAT gives a unit a flag UNIT_E, and the checksums UNITS and UNITB of its two files. */
static void note_variable(struct demangle_plain *languages, const char *name, size_t size)
{
    size_t suffix = text_ends_with(name, "_E") ? 2 : strchr("SB", name[size - 1]) ? 1 : 0;
    size_t unit = first_part(name, "");
    if (suffix && islower((unsigned char)name[0]))
        add_unit(languages, &languages->ada_units, name,
                 unit < size - suffix ? unit : size - suffix);
}

static void note_symbol(void *context, const char *name, size_t size, int type)
{
    struct demangle_plain *languages = context;
    if (type == STT_FILE)
        note_source_file(languages, name);
    if (type == STT_OBJECT)
        note_variable(languages, name, size);
    if (text_starts_with(name, "caml") && text_ends_with(name, "code_begin"))
        add_unit(languages, &languages->ocaml_units, name, first_part(name, "."));
    languages->has_gnat |= text_starts_with(name, "__gnat_");
    languages->has_gfortran |= text_starts_with(name, "_gfortran_");
    languages->has_gccgo |= text_starts_with(name, "__go_");
}

/* Most files have no symbol that raises the question, and are spared this. */
static const struct demangle_plain *evidence(struct demangle_plain *languages)
{
    for (size_t i = 0; !languages->has_read_symbols && i < ARRAY_LEN(languages->files); i++)
        if (languages->files[i])
            symtab_visit_names(languages->files[i], languages->budget, note_symbol, languages);
    languages->has_read_symbols = true;
    return languages;
}

/* As perf spells it: "camlList__$40_12" is "List.@_12". OCaml 5.1 has a dot before the last part.
 */
static bool add_ocaml(struct demangle_plain *languages, struct buffer *out, const char *symbol)
{
    if (!text_starts_with(symbol, "caml") || !isupper((unsigned char)symbol[4]) ||
        !symbol[first_part(symbol, ".")] || !has_unit(&evidence(languages)->ocaml_units, symbol))
        return false;
    for (const char *at = symbol + strlen("caml"); *at; at++) {
        char character = *at;
        if (text_starts_with(at, "__")) {
            character = '.';
            at++;
        } else if (*at == '$' && isxdigit((unsigned char)at[1]) && isxdigit((unsigned char)at[2])) {
            character = (char)strtoul((char[]){ at[1], at[2], '\0' }, NULL, 16);
            at += 2;
        }
        buffer_add_char(out, character ?: '?');
    }
    return true;
}

/* libiberty has room for only one of the attributes that it spells out, such as 'Output. */
static bool has_one_attribute_at_most(const char *symbol)
{
    int count = 0;
    for (const char *at = symbol; at[0] && at[1]; at++)
        count += (at[0] == 'S' && strchr("RWIO", at[1])) || (at[0] == 'D' && strchr("FA", at[1]));
    return count <= 1;
}

static bool add_ada(struct demangle_plain *languages, struct buffer *out, const char *symbol)
{
    bool is_main = text_starts_with(symbol, GNAT_MAIN_PREFIX);
    const char *name = symbol + (is_main ? strlen(GNAT_MAIN_PREFIX) : 0);
    if (!islower((unsigned char)name[0]) || !(is_main || strstr(name, "__")) ||
        !evidence(languages)->has_gnat || !has_unit(&languages->ada_units, name) ||
        !has_one_attribute_at_most(name))
        return false;
    AUTO_FREE char *decoded = ada_demangle(symbol, DMGL_NO_OPTS);
    if (decoded[0] == '<') /* its way to refuse */
        return false;
    buffer_add_text(out, decoded);
    return true;
}

/* As gdb spells it: "__basket_MOD_fill" is "basket::fill". */
static bool add_fortran(struct demangle_plain *languages, struct buffer *out, const char *symbol)
{
    const char *separator = strstr(symbol, GFORTRAN_SEPARATOR);
    if (!text_starts_with(symbol, "__") || !islower((unsigned char)symbol[2]) || !separator ||
        !evidence(languages)->has_gfortran)
        return false;
    buffer_printf(out, "%.*s::%s", (int)(separator - symbol - 2), symbol + 2,
                  separator + strlen(GFORTRAN_SEPARATOR));
    return true;
}

/* gccgo's "main.cold" is a function of the package main, and no part of a function main. */
static bool add_gccgo(struct demangle_plain *languages, struct buffer *out, char *symbol)
{
    char *dot = strchr(symbol, '.');
    if (!islower((unsigned char)symbol[0]) || !dot || demangle_clone_suffix(symbol) != dot ||
        !evidence(languages)->has_gccgo)
        return false;
    *demangle_clone_suffix(dot) = '\0';
    buffer_add_text(out, symbol);
    return true;
}

static bool add_by_evidence(struct demangle_plain *languages, struct buffer *out, char *symbol)
{
    if (add_ocaml(languages, out, symbol) || add_gccgo(languages, out, symbol))
        return true;
    *demangle_clone_suffix(symbol) = '\0';
    return add_ada(languages, out, symbol) || add_fortran(languages, out, symbol);
}

void demangle_plain_add_function(struct demangle_plain *languages, struct buffer *out,
                                 const char *symbol, size_t size)
{
    AUTO(buffer_free) struct buffer copy = { 0 };
    buffer_add(&copy, symbol, size);
    /* No spelling here makes a name much longer. */
    if (size > DEMANGLE_MAX_NAME_BYTES / 2 || !add_by_evidence(languages, out, buffer_text(&copy)))
        demangle_function(out, symbol, size, languages->budget);
}

void demangle_plain_free(struct demangle_plain *languages)
{
    interner_free(&languages->ada_units);
    interner_free(&languages->ocaml_units);
}
