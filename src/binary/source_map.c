/* Finds the unit of each address, then walks each of those units once for all its addresses. */
#include "binary/source_map.h"

#include "base/alloc.h"
#include "base/scope.h"
#include "binary/dwarf_lines.h"
#include "binary/dwarf_names.h"
#include "binary/dwarf_ranges.h"
#include "binary/dwarf_split.h"

#define NO_UNIT UINT64_MAX

enum {
    START_CODE_BYTES = 40,
    MAX_ARANGES_BYTES = 32 << 20, /* of one unit */
    MAX_UNIT_PADDING_BYTES = 16,
    MAX_INLINE_DEPTH = 256,
    MAX_STRING_BYTES = 64 << 20,
    DROP_PAGES_EVERY_BYTES = 4 << 20,
};

struct owner {
    uint64_t unit_offset;
    size_t index; /* of the address */
};

struct reader {
    const struct source_request *request;
    struct source_map *map;
    struct dwarf_file file, supplement;
    struct dwarf_split split;
    struct owner *owners;
    size_t unowned_count;
    struct buffer text;
    size_t string_bytes, bytes_since_drop;
};

/* One unit's share of the work. */
struct walk {
    struct reader *reader;
    struct dwarf_unit *unit;
    struct vaddr_list vaddrs;
    uint32_t *calls; /* the innermost so far, for each address */
    struct line_table lines;
    struct map paths; /* from the line table's file to a string */
};

static void claim(struct reader *reader, uint64_t start_vaddr, uint64_t end_vaddr,
                  uint64_t unit_offset)
{
    struct vaddr_list vaddrs = reader->request->vaddrs;
    for (size_t i = vaddr_list_seek(vaddrs, start_vaddr);
         i < vaddrs.len && vaddrs.items[i] < end_vaddr && budget_allows(reader->file.budget, 1);
         i++) {
        if (reader->owners[i].unit_offset == NO_UNIT) {
            reader->owners[i].unit_offset = unit_offset;
            reader->unowned_count--;
        }
    }
}

static void claim_by_aranges(struct reader *reader, struct map *listed_units)
{
    struct debug_section *section = &reader->file.sections[DEBUG_ARANGES];
    for (uint64_t offset = 0; reader->unowned_count && listed_units->len < DWARF_MAX_UNITS;) {
        uint64_t start_offset = offset;
        uint8_t offset_size;
        struct cursor in = dwarf_take_contribution(section, &offset, &offset_size);
        cursor_u16(&in); /* the version */
        uint64_t unit_offset = dwarf_read_number(&in, offset_size);
        uint8_t address_size = cursor_u8(&in);
        if ((address_size != 4 && address_size != 8) || in.left > MAX_ARANGES_BYTES ||
            !budget_allows(reader->file.budget, 8))
            return;
        map_insert(listed_units, unit_offset, NULL);
        uint64_t header_size = offset - start_offset - in.left;
        cursor_skip(&in, -header_size % (2U * address_size));
        while (in.left && budget_allows(reader->file.budget, 4)) {
            uint64_t vaddr = dwarf_read_number(&in, address_size);
            uint64_t size = dwarf_read_number(&in, address_size);
            if (!dwarf_is_discarded(vaddr))
                claim(reader, vaddr, vaddr + size, unit_offset);
        }
    }
}

/* Pages count as our memory until they are dropped, and debug files reach gigabytes. */
static void finish_with_unit(struct reader *reader, size_t bytes_read)
{
    dwarf_file_trim(&reader->file);
    reader->bytes_since_drop += bytes_read;
    if (reader->bytes_since_drop < DROP_PAGES_EVERY_BYTES)
        return;
    reader->bytes_since_drop = 0;
    binary_drop_pages(reader->request->file);
}

/*
 * The C library's _start is on every stack and in no unit. It alone is not worth decompressing
 * every unit for.
 */
static bool lacks_owners(const struct reader *reader)
{
    if (!reader->file.sections[DEBUG_INFO].inflater)
        return reader->unowned_count > 0;
    struct vaddr_list vaddrs = reader->request->vaddrs;
    uint64_t entry_vaddr = binary_header(reader->request->file)->e_entry;
    size_t in_start = 0;
    for (size_t i = vaddr_list_seek(vaddrs, entry_vaddr);
         i < vaddrs.len && vaddrs.items[i] - entry_vaddr < START_CODE_BYTES; i++)
        in_start += reader->owners[i].unit_offset == NO_UNIT;
    return reader->unowned_count > in_start;
}

/* clang writes no .debug_aranges, and a program can mix its units with those of GCC. */
static void claim_by_roots(struct reader *reader, const struct map *listed_units)
{
    const size_t bytes_mapped_by_a_fault = 64 << 10;
    uint64_t offset;
    for (size_t i = 0; lacks_owners(reader) && dwarf_unit_offset(&reader->file, i, &offset); i++) {
        const struct dwarf_unit *unit =
            map_find(listed_units, offset) ? NULL : dwarf_unit_open(&reader->file, offset);
        if (unit)
            for (struct dwarf_ranges ranges = dwarf_ranges_of(unit, &unit->root);
                 dwarf_ranges_next(&ranges);)
                claim(reader, ranges.start_vaddr, ranges.end_vaddr, offset);
        finish_with_unit(reader, bytes_mapped_by_a_fault);
    }
}

/* Turns the reader's text into a string of the map. */
static uint32_t take_text(struct reader *reader)
{
    struct interner *strings = &reader->map->strings;
    uint32_t count = interner_count(strings);
    uint32_t id = interner_add(strings, buffer_text(&reader->text), reader->text.len);
    if (id == count)
        reader->string_bytes += reader->text.len;
    budget_requires(reader->file.budget, reader->string_bytes, MAX_STRING_BYTES);
    budget_allows(reader->file.budget, reader->text.len);
    reader->text.len = 0;
    return id;
}

static struct source_position position_of(struct walk *walk, uint64_t file, uint64_t line)
{
    bool is_new;
    struct map_entry *path = map_insert(&walk->paths, file, &is_new);
    if (is_new && !walk->reader->file.budget->is_spent) {
        line_table_add_path(&walk->lines, file, &walk->reader->text);
        path->value = take_text(walk->reader);
    }
    return (struct source_position){ (uint32_t)path->value, path->value ? (uint32_t)line : 0 };
}

/* Gives the new call the caller's addresses that lie in its ranges. False if there are none. */
static bool move_addresses(struct walk *walk, const struct dwarf_fields *fields, uint32_t caller,
                           uint32_t call)
{
    bool moved = false;
    struct vaddr_list vaddrs = walk->vaddrs;
    for (struct dwarf_ranges ranges = dwarf_ranges_of(walk->unit, fields);
         dwarf_ranges_next(&ranges);) {
        for (size_t i = vaddr_list_seek(vaddrs, ranges.start_vaddr);
             i < vaddrs.len && vaddrs.items[i] < ranges.end_vaddr &&
             budget_allows(walk->unit->file->budget, 1);
             i++) {
            if (walk->calls[i] == caller) {
                walk->calls[i] = call;
                moved = true;
            }
        }
    }
    return moved;
}

/* The entry's id as a call, or 0 if it holds none of the addresses. */
static uint32_t visit_call(struct walk *walk, uint64_t offset, const struct dwarf_fields *fields,
                           uint32_t caller)
{
    struct reader *reader = walk->reader;
    uint32_t id = (uint32_t)reader->map->calls.len;
    if (!move_addresses(walk, fields, caller, id))
        return 0;
    struct source_call call = { .caller = caller };
    call.start_line = dwarf_add_function_name((struct dwarf_ref){ walk->unit, offset },
                                              dwarf_unit_is_cxx(walk->unit), &reader->text);
    call.name = take_text(reader);
    if (fields->of[FIELD_CALL_FILE].form)
        call.site = position_of(walk, fields->of[FIELD_CALL_FILE].number,
                                fields->of[FIELD_CALL_LINE].number);
    vec_push(&reader->map->calls, call);
    return id;
}

/*
 * No subtree is skipped: the code of a lambda or a nested function can lie anywhere in the tree.
 * False if the walk did not reach the unit's end.
 */
static bool walk_entries(struct walk *walk)
{
    struct level {
        uint32_t call;
        uint32_t inline_depth;
    } levels[DWARF_MAX_DEPTH] = { 0 };
    size_t depth = 0;
    struct cursor in = walk->unit->entries;
    while (in.left && depth + 1 < DWARF_MAX_DEPTH) {
        uint64_t offset = dwarf_offset_of(walk->unit, &in);
        struct dwarf_abbrev abbrev;
        if (!dwarf_read_abbrev(walk->unit, &in, &abbrev)) {
            if (depth-- <= 1)
                break;
            continue;
        }
        struct level level = abbrev.tag == DW_TAG_subprogram ? (struct level){ 0 } : levels[depth];
        bool is_inlined = abbrev.tag == DW_TAG_inlined_subroutine && level.call &&
                          level.inline_depth++ < MAX_INLINE_DEPTH;
        if (abbrev.has_code && (is_inlined || abbrev.tag == DW_TAG_subprogram)) {
            struct dwarf_fields fields;
            dwarf_read_fields(walk->unit, &abbrev, &in, &fields);
            level.call = in.failed ? 0 : visit_call(walk, offset, &fields, level.call);
        } else {
            dwarf_skip_fields(walk->unit, &abbrev, &in);
        }
        if (abbrev.has_children)
            levels[++depth] = level;
    }
    return !in.failed && in.left <= MAX_UNIT_PADDING_BYTES;
}

static void read_unit(struct reader *reader, const struct owner *owners, size_t count)
{
    struct dwarf_unit *unit = dwarf_unit_open(&reader->file, owners[0].unit_offset);
    if (!unit)
        return;
    AUTO_FREE uint64_t *vaddrs = alloc_zeroed(count, sizeof(*vaddrs));
    AUTO_FREE uint32_t *calls = alloc_zeroed(count, sizeof(*calls));
    AUTO_FREE struct line_position *positions = alloc_zeroed(count, sizeof(*positions));
    for (size_t i = 0; i < count; i++)
        vaddrs[i] = reader->request->vaddrs.items[owners[i].index];

    struct dwarf_unit *split_unit = dwarf_split_open(&reader->split, unit);
    bool lacks_part = !split_unit && unit->root.of[FIELD_DWO_NAME].form;
    struct walk walk = { reader, split_unit ?: unit, { vaddrs, count }, calls };
    if (reader->request->with_lines) {
        lacks_part |= !line_table_open(&walk.lines, unit);
        line_table_find(&walk.lines, walk.vaddrs, positions);
    }
    bool is_whole = walk_entries(&walk) && !dwarf_file_has_damaged_section(&reader->file);
    /* After half a walk, a line could be put down to the caller of the function that it is in. */
    for (size_t i = 0; is_whole && i < count && !reader->file.budget->is_spent; i++) {
        struct source_place *place = &reader->map->places[owners[i].index];
        *place = (struct source_place){ .call = calls[i], .is_lost = lacks_part };
        if (positions[i].is_known)
            place->position = position_of(&walk, positions[i].file, positions[i].line);
    }
    line_table_close(&walk.lines);
    map_free(&walk.paths);
    finish_with_unit(reader, 2 * unit->bytes.left); /* with its lines and strings */
}

static int compare_owners(const void *a, const void *b)
{
    const struct owner *left = a, *right = b;
    int order = COMPARE(left->unit_offset, right->unit_offset);
    return order ? order : COMPARE(left->index, right->index);
}

static void read_units(struct reader *reader)
{
    size_t count = reader->request->vaddrs.len;
    AUTO_FREE struct owner *owners = alloc_zeroed(count, sizeof(*owners));
    for (size_t i = 0; i < count; i++)
        owners[i] = (struct owner){ NO_UNIT, i };
    reader->owners = owners;
    reader->unowned_count = count;

    AUTO(map_free) struct map listed_units = { 0 };
    claim_by_aranges(reader, &listed_units);
    claim_by_roots(reader, &listed_units);
    /* An address that no unit claims has lost nothing, if every unit was asked. */
    bool asked_all = !reader->file.budget->is_spent && !reader->file.has_broken_unit &&
                     !dwarf_file_has_damaged_section(&reader->file);
    for (size_t i = 0; i < count; i++)
        reader->map->places[i].is_lost = !asked_all || owners[i].unit_offset != NO_UNIT;
    reader->file.sections[DEBUG_INFO].is_read_in_order = true;
    reader->file.sections[DEBUG_LINE].is_read_in_order = true;

    qsort(owners, count, sizeof(*owners), compare_owners);
    for (size_t first = 0, end = 0; first < count && owners[first].unit_offset != NO_UNIT;
         first = end) {
        while (end < count && owners[end].unit_offset == owners[first].unit_offset)
            end++;
        read_unit(reader, owners + first, end - first);
    }
}

void source_map_read(struct source_map *map, const struct source_request *request)
{
    *map = (struct source_map){ .places = alloc_zeroed(request->vaddrs.len, sizeof(*map->places)) };
    interner_add_text(&map->strings, "");
    vec_resize(&map->calls, 1);

    free(take_pointer(request->search->refused_path));
    AUTO(binary_freep)
    struct binary *supplement =
        debug_file_find_supplement(request->search, request->file, binary_root(request->code));
    /* Some time is left over, so that symbols can be demangled whatever happens here. */
    struct budget budget = budget_share(request->search->budget, 0.75);
    struct reader reader = { .request = request,
                             .map = map,
                             .split = { request->search, request->code } };
    dwarf_file_open(&reader.file, request->file, "", &budget);
    if (supplement) {
        dwarf_file_open(&reader.supplement, supplement, "", &budget);
        reader.file.supplement = &reader.supplement;
    }
    read_units(&reader);

    map->budget = budget;
    if (!supplement && (map->missing_path = debug_file_supplement_path(request->file)))
        for (size_t i = 0; i < request->vaddrs.len; i++)
            map->places[i].is_lost = true;
    if (supplement && !binary_is_intact(supplement))
        memset(map->places, 0, request->vaddrs.len * sizeof(*map->places));
    if (!map->missing_path)
        map->missing_path = take_pointer(reader.split.missing_path);
    dwarf_split_close(&reader.split);
    dwarf_file_close(&reader.file);
    dwarf_file_close(&reader.supplement);
    buffer_free(&reader.text);
}

void source_map_free(struct source_map *map)
{
    interner_free(&map->strings);
    vec_free(&map->calls);
    free(map->places);
    free(map->missing_path);
    *map = (struct source_map){ 0 };
}
