/* Passes once over every unit. */
#include "binary/dwarf_inlined.h"

#include "base/scope.h"
#include "binary/dwarf_names.h"

static void visit_unit(struct dwarf_unit *unit, inlined_visitor *visit, void *context)
{
    AUTO(map_free) struct map seen = { 0 };
    AUTO(buffer_free) struct buffer name = { 0 };
    struct dwarf_abbrev abbrev;
    struct dwarf_fields fields;
    for (struct cursor in = unit->entries; in.left && budget_allows(unit->file->budget, 8);) {
        if (!dwarf_read_abbrev(unit, &in, &abbrev))
            continue;
        if (abbrev.tag != DW_TAG_inlined_subroutine) {
            dwarf_skip_fields(unit, &abbrev, &in);
            continue;
        }
        dwarf_read_fields(unit, &abbrev, &in, &fields);
        struct dwarf_ref function = dwarf_follow(unit, fields.of[FIELD_ORIGIN]);
        bool is_new;
        map_insert(&seen, function.offset, &is_new);
        name.len = 0;
        if (function.unit && is_new)
            dwarf_add_function_name(function, dwarf_unit_is_cxx(unit), &name);
        if (name.len)
            visit(context, buffer_text(&name), name.len);
    }
}

void dwarf_visit_inlined(const struct binary *file, struct budget *budget, inlined_visitor *visit,
                         void *context)
{
    struct dwarf_file dwarf = { 0 };
    dwarf_file_open(&dwarf, file, "", budget);
    uint64_t offset;
    for (size_t i = 0; !budget->is_spent && dwarf_unit_offset(&dwarf, i, &offset); i++) {
        struct dwarf_unit *unit = dwarf_unit_open(&dwarf, offset);
        if (unit)
            visit_unit(unit, visit, context);
        dwarf_file_trim(&dwarf);
    }
    dwarf_file_close(&dwarf);
    binary_drop_pages(file);
}
