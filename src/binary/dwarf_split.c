/* Presents a split unit as a small DWARF file, with the addresses that its skeleton kept. */
#include "binary/dwarf_split.h"

#include <limits.h>

#include "base/alloc.h"
#include "base/scope.h"

enum {
    MAX_INDEX_COLUMNS = 16,
    MAX_INDEX_SLOTS = 1 << 22,
};

static struct debug_section view_of(struct cursor bytes)
{
    return (
        struct debug_section){ .bytes = bytes.next, .size = bytes.left, .ready_size = bytes.left };
}

static enum dwarf_section section_of_column(uint32_t column)
{
    switch (column) {
    case DW_SECT_INFO:
        return DEBUG_INFO;
    case DW_SECT_ABBREV:
        return DEBUG_ABBREV;
    case DW_SECT_STR_OFFSETS:
        return DEBUG_STR_OFFSETS;
    case DW_SECT_RNGLISTS:
        return DEBUG_RNGLISTS;
    default:
        return DEBUG_SECTION_COUNT;
    }
}

/* The index is a table of ids, one of their rows, and the offsets and sizes of each row's parts. */
static bool view_package(struct dwarf_split *split, uint64_t id)
{
    struct dwarf_file *package = &split->package_file;
    struct cursor in = cursor_at(binary_section(split->package, ".debug_cu_index", NULL), 4);
    uint64_t column_count = cursor_u32(&in), row_count = cursor_u32(&in);
    uint64_t slot_count = cursor_u32(&in), row = 0;
    if (column_count > MAX_INDEX_COLUMNS || slot_count > MAX_INDEX_SLOTS ||
        !budget_allows(package->budget, slot_count))
        return false;
    struct cursor ids = cursor_take(&in, slot_count * 8), rows = cursor_take(&in, slot_count * 4);
    while (ids.left && !row) {
        uint32_t slot_row = cursor_u32(&rows);
        row = cursor_u64(&ids) == id ? slot_row : 0;
    }
    if (!row)
        return false;
    struct cursor columns = cursor_take(&in, column_count * 4);
    struct cursor offsets = cursor_at(in, (row - 1) * column_count * 4);
    struct cursor sizes = cursor_at(offsets, row_count * column_count * 4);
    while (columns.left) {
        enum dwarf_section i = section_of_column(cursor_u32(&columns));
        uint32_t offset = cursor_u32(&offsets), size = cursor_u32(&sizes);
        if (i != DEBUG_SECTION_COUNT)
            split->view.sections[i] =
                view_of(debug_section_range(&package->sections[i], offset, size));
    }
    split->view.sections[DEBUG_STR] = view_of(debug_section_from(&package->sections[DEBUG_STR], 0));
    return true;
}

static void view_object(struct dwarf_split *split, const char *path)
{
    split->object = debug_file_find_split(split->search, split->code, path);
    if (!split->object)
        return;
    dwarf_file_open(&split->object_file, split->object, ".dwo", split->view.budget);
    for (int i = 0; i < DEBUG_SECTION_COUNT; i++)
        split->view.sections[i] = view_of(debug_section_from(&split->object_file.sections[i], 0));
}

/* A split unit states no bases: its tables start after their headers, or are the skeleton's. */
static void inherit(struct dwarf_unit *unit, const struct dwarf_unit *skeleton)
{
    struct debug_section *theirs = skeleton->file->sections, *ours = unit->file->sections;
    ours[DEBUG_ADDR] = view_of(debug_section_from(&theirs[DEBUG_ADDR], 0));
    unit->root.of[FIELD_ADDR_BASE] = skeleton->root.of[FIELD_ADDR_BASE];
    unit->root.of[FIELD_LOW_PC] = skeleton->root.of[FIELD_LOW_PC];
    if (unit->format.version >= 5) {
        unit->root.of[FIELD_STR_OFFSETS_BASE].number = 2 * unit->format.offset_size;
        unit->root.of[FIELD_RNGLISTS_BASE].number = 2 * unit->format.offset_size + 4;
    } else {
        uint64_t base = skeleton->root.of[FIELD_GNU_RANGES_BASE].number;
        ours[DEBUG_RANGES] = view_of(debug_section_from(&theirs[DEBUG_RANGES], base));
    }
}

static void close_unit(struct dwarf_split *split)
{
    dwarf_file_close(&split->view);
    dwarf_file_close(&split->object_file);
    binary_free(take_pointer(split->object));
}

static void open_package(struct dwarf_split *split)
{
    split->has_sought_package = true;
    AUTO_FREE char *path = alloc_printf("%s.dwp", binary_path(split->code));
    split->package = debug_file_find_split(split->search, split->code, path);
    if (split->package)
        dwarf_file_open(&split->package_file, split->package, ".dwo", split->view.budget);
}

struct dwarf_unit *dwarf_split_open(struct dwarf_split *split, const struct dwarf_unit *skeleton)
{
    const char *name = dwarf_string(skeleton, skeleton->root.of[FIELD_DWO_NAME]);
    if (!name)
        return NULL;
    const char *dir = dwarf_string(skeleton, skeleton->root.of[FIELD_COMP_DIR]);
    AUTO_FREE char *path = name[0] == '/' || !dir
                               ? alloc_printf("%.*s", PATH_MAX, name)
                               : alloc_printf("%.*s/%.*s", PATH_MAX, dir, PATH_MAX, name);
    close_unit(split);
    split->view.has_broken_unit = false;
    split->view.budget = skeleton->file->budget;
    if (!budget_allows(split->view.budget, BUDGET_STEPS_PER_CHECK))
        return NULL;
    if (!split->has_sought_package)
        open_package(split);
    uint64_t id = skeleton->root.of[FIELD_DWO_ID].number, offset;
    if (!split->package || !view_package(split, id))
        view_object(split, path);

    for (size_t i = 0; dwarf_unit_offset(&split->view, i, &offset); i++) {
        struct dwarf_unit *unit = dwarf_unit_open(&split->view, offset);
        if (unit && unit->root.of[FIELD_DWO_ID].number == id) {
            inherit(unit, skeleton);
            return unit;
        }
    }
    if (split->missing_path)
        return NULL;
    if (split->object)
        debug_search_refuse(split->search, binary_path(split->object),
                            !binary_section_at(split->object, 1) || split->view.has_broken_unit);
    split->missing_path = take_pointer(path);
    return NULL;
}

void dwarf_split_close(struct dwarf_split *split)
{
    close_unit(split);
    dwarf_file_close(&split->package_file);
    binary_free(split->package);
    free(split->missing_path);
}
