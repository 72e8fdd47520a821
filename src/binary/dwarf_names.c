/*
 * Follows an entry to its declaration. GCC gives no mangled name to a function of C++ or Fortran
 * that is local to its file, so that name is rebuilt from the entries around the declaration.
 */
#include "binary/dwarf_names.h"

#include <ctype.h>

#include "base/search.h"
#include "base/text.h"

enum {
    MAX_ORIGIN_HOPS = 8,
    MAX_QUALIFIERS = 32,
    MAX_PART_BYTES = 16 << 10,
};

struct declaration {
    struct dwarf_ref entry; /* the last of the chain */
    uint32_t tag, line;
    const char *name, *mangled_name;
    bool is_external;
};

static bool is_fortran(const struct dwarf_unit *unit)
{
    enum {
        LANG_FORTRAN_18 = 0x2d,
    };
    uint64_t language = unit ? unit->root.of[FIELD_LANGUAGE].number : 0;
    return language == DW_LANG_Fortran77 || language == DW_LANG_Fortran90 ||
           language == DW_LANG_Fortran95 || language == DW_LANG_Fortran03 ||
           language == DW_LANG_Fortran08 || language == LANG_FORTRAN_18;
}

/* In C, a linkage name is an assembler label, such as glibc's hidden aliases. */
static bool is_better_than_name(const struct dwarf_unit *unit, const char *linkage)
{
    if (is_fortran(unit))
        return text_ends_with(linkage, "_"); /* outside any module */
    return text_starts_with(linkage, "_Z") || text_starts_with(linkage, "_R") ||
           (text_starts_with(linkage, "_D") && isdigit((unsigned char)linkage[2]));
}

static struct declaration find_declaration(struct dwarf_ref entry)
{
    struct declaration found = { 0 };
    struct dwarf_fields fields;
    uint32_t tag;
    for (int hop = 0; hop < MAX_ORIGIN_HOPS && (tag = dwarf_read_entry(entry, &fields)); hop++) {
        found.entry = entry;
        found.tag = tag;
        found.is_external |= fields.of[FIELD_EXTERNAL].form != 0;
        if (!found.line)
            found.line = (uint32_t)fields.of[FIELD_DECL_LINE].number;
        if (!found.name)
            found.name = dwarf_string(entry.unit, fields.of[FIELD_NAME]);
        const char *linkage = dwarf_string(entry.unit, fields.of[FIELD_LINKAGE_NAME]);
        if (!found.mangled_name && linkage && is_better_than_name(entry.unit, linkage))
            found.mangled_name = linkage;
        entry = dwarf_follow(entry.unit, fields.of[FIELD_ORIGIN]);
    }
    return found;
}

static bool is_scope(uint32_t tag)
{
    return tag == DW_TAG_namespace || tag == DW_TAG_class_type || tag == DW_TAG_structure_type ||
           tag == DW_TAG_union_type || tag == DW_TAG_subprogram || tag == DW_TAG_module;
}

/* An entry does not point at its parent, so the whole unit is walked, once. */
static void index_scopes(struct dwarf_unit *unit)
{
    unit->has_scopes = true;
    uint32_t scope_at[DWARF_MAX_DEPTH] = { 0 };
    size_t depth = 0;
    for (struct cursor in = unit->entries; in.left && depth + 1 < DWARF_MAX_DEPTH;) {
        uint64_t offset = dwarf_offset_of(unit, &in);
        struct dwarf_abbrev abbrev;
        if (!dwarf_read_abbrev(unit, &in, &abbrev)) {
            if (!depth)
                return;
            if (scope_at[depth] != scope_at[depth - 1])
                unit->scopes.items[scope_at[depth] - 1].end_offset = offset;
            depth--;
            continue;
        }
        dwarf_skip_fields(unit, &abbrev, &in);
        if (!abbrev.has_children)
            continue;
        uint32_t parent = scope_at[depth++];
        scope_at[depth] = parent;
        if (is_scope(abbrev.tag) && dwarf_unit_charge(unit, sizeof(struct dwarf_scope))) {
            vec_push(&unit->scopes, { .offset = offset, .parent = parent });
            scope_at[depth] = (uint32_t)unit->scopes.len;
        }
    }
}

static struct dwarf_ref enclosing_scope(struct dwarf_ref entry)
{
    struct dwarf_unit *unit = entry.unit;
    if (!unit)
        return entry;
    if (!unit->has_scopes)
        index_scopes(unit);
    size_t at = partition_point(i, unit->scopes.len, unit->scopes.items[i].offset < entry.offset);
    while (at && unit->scopes.items[at - 1].end_offset <= entry.offset)
        at = unit->scopes.items[at - 1].parent;
    return at ? (struct dwarf_ref){ unit, unit->scopes.items[at - 1].offset }
              : (struct dwarf_ref){ 0 };
}

static void add_part(struct buffer *out, const char *text)
{
    buffer_add(out, text, strnlen(text, MAX_PART_BYTES));
}

static const char *name_of_scope(const struct declaration *scope, const struct declaration *member)
{
    if (scope->name)
        return scope->name;
    if (scope->tag == DW_TAG_namespace)
        return "(anonymous namespace)";
    bool is_called = member->name && text_starts_with(member->name, "operator()");
    return is_called ? "{lambda}" : "{unnamed type}";
}

static void add_qualifiers(const struct declaration *member, int depth, struct buffer *out)
{
    struct declaration scope = find_declaration(enclosing_scope(member->entry));
    bool is_extern_c = member->is_external && scope.tag == DW_TAG_namespace &&
                       !member->mangled_name && member->name && !strchr(member->name, '<');
    if (!scope.tag || is_extern_c || depth == MAX_QUALIFIERS)
        return;
    add_qualifiers(&scope, depth + 1, out);
    add_part(out, name_of_scope(&scope, member));
    buffer_add_text(out, "::");
}

uint32_t dwarf_add_function_name(struct dwarf_ref function, bool is_cxx, struct buffer *out)
{
    struct declaration declaration = find_declaration(function);
    if (declaration.mangled_name) {
        add_part(out, declaration.mangled_name);
    } else if (declaration.name) {
        if (is_cxx || is_fortran(function.unit) || is_fortran(declaration.entry.unit))
            add_qualifiers(&declaration, 0, out);
        add_part(out, declaration.name);
    }
    return declaration.line;
}

bool dwarf_unit_is_cxx(const struct dwarf_unit *unit)
{
    enum {
        LANG_CXX_17 = 0x2a,
        LANG_CXX_20 = 0x2b,
        LANG_CXX_23 = 0x3a
    };
    uint64_t language = unit->root.of[FIELD_LANGUAGE].number;
    return language == DW_LANG_C_plus_plus || language == DW_LANG_C_plus_plus_03 ||
           language == DW_LANG_C_plus_plus_11 || language == DW_LANG_C_plus_plus_14 ||
           language == LANG_CXX_17 || language == LANG_CXX_20 || language == LANG_CXX_23;
}
