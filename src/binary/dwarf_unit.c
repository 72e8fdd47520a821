/* Opens units when they are first needed, and reads their abbreviations no further than needed. */
#include "binary/dwarf_unit.h"

#include "base/alloc.h"
#include "base/scope.h"
#include "binary/vaddr_list.h"

enum {
    MAX_ABBREV_TABLE_BYTES = 256 << 10,
    TRIM_ABOVE_BYTES = 2 << 20,
    MAX_UNIT_BYTES = 48 << 20,
    SIZE_VARIES = -1,
};

void dwarf_file_open(struct dwarf_file *file, const struct binary *binary, const char *suffix,
                     struct budget *budget)
{
    static const char *const names[DEBUG_SECTION_COUNT] = {
        [DEBUG_INFO] = ".debug_info",     [DEBUG_ABBREV] = ".debug_abbrev",
        [DEBUG_STR] = ".debug_str",       [DEBUG_STR_OFFSETS] = ".debug_str_offsets",
        [DEBUG_ADDR] = ".debug_addr",     [DEBUG_ARANGES] = ".debug_aranges",
        [DEBUG_RANGES] = ".debug_ranges", [DEBUG_RNGLISTS] = ".debug_rnglists",
        [DEBUG_LINE] = ".debug_line",     [DEBUG_LINE_STR] = ".debug_line_str",
    };
    *file = (struct dwarf_file){ .budget = budget };
    for (int i = 0; i < DEBUG_SECTION_COUNT; i++) {
        AUTO_FREE char *name = alloc_printf("%s%s", names[i], suffix);
        debug_section_open(&file->sections[i], binary, name, budget);
    }
}

static void close_units(struct dwarf_file *file)
{
    map_for_each(entry, &file->units) {
        struct dwarf_unit *unit = entry->pointer;
        vec_free(&unit->abbrevs);
        vec_free(&unit->attributes);
        vec_free(&unit->scopes);
        map_free(&unit->sparse_codes);
        free(unit);
    }
    map_free(&file->units);
    file->unit_bytes = 0;
}

void dwarf_file_close(struct dwarf_file *file)
{
    close_units(file);
    vec_free(&file->unit_offsets);
    for (int i = 0; i < DEBUG_SECTION_COUNT; i++)
        debug_section_close(&file->sections[i]);
}

bool dwarf_file_has_damaged_section(const struct dwarf_file *file)
{
    for (int i = 0; i < DEBUG_SECTION_COUNT; i++)
        if (file->sections[i].is_damaged)
            return true;
    return file->supplement && dwarf_file_has_damaged_section(file->supplement);
}

void dwarf_file_trim(struct dwarf_file *file)
{
    if (file->unit_bytes > TRIM_ABOVE_BYTES)
        close_units(file);
    if (file->supplement)
        dwarf_file_trim(file->supplement);
}

bool dwarf_unit_charge(struct dwarf_unit *unit, size_t bytes)
{
    unit->file->unit_bytes += bytes;
    return budget_requires(unit->file->budget, unit->file->unit_bytes, MAX_UNIT_BYTES) &&
           budget_allows(unit->file->budget, 4);
}

uint64_t dwarf_read_number(struct cursor *in, unsigned size)
{
    if (size == 4)
        return cursor_u32(in);
    if (size == 8)
        return cursor_u64(in);
    struct cursor bytes = cursor_take(in, size);
    uint64_t number = 0;
    for (unsigned shift = 0; bytes.left && shift < 64; shift += 8)
        number |= (uint64_t)cursor_u8(&bytes) << shift;
    return number;
}

/* Moves `offset` past the length field. The length is 0 if it does not fit into the section. */
static uint64_t read_length(struct debug_section *section, uint64_t *offset, uint8_t *offset_size)
{
    struct cursor in = debug_section_range(section, *offset, 4);
    uint64_t length = cursor_u32(&in);
    *offset += 4;
    *offset_size = length == UINT32_MAX ? 8 : 4;
    if (*offset_size == 8) {
        in = debug_section_range(section, *offset, 8);
        length = cursor_u64(&in);
        *offset += 8;
    }
    return !in.failed && length <= section->size - *offset ? length : 0;
}

struct cursor dwarf_take_contribution(struct debug_section *section, uint64_t *offset,
                                      uint8_t *offset_size)
{
    uint64_t length = read_length(section, offset, offset_size), start = *offset;
    *offset += length;
    return length ? debug_section_range(section, start, length) : (struct cursor){ .failed = true };
}

static int size_of_form(struct dwarf_format format, uint32_t form)
{
    switch (form) {
    case DW_FORM_flag_present:
    case DW_FORM_implicit_const:
        return 0;
    case DW_FORM_data1:
    case DW_FORM_ref1:
    case DW_FORM_flag:
    case DW_FORM_strx1:
    case DW_FORM_addrx1:
        return 1;
    case DW_FORM_data2:
    case DW_FORM_ref2:
    case DW_FORM_strx2:
    case DW_FORM_addrx2:
        return 2;
    case DW_FORM_strx3:
    case DW_FORM_addrx3:
        return 3;
    case DW_FORM_data4:
    case DW_FORM_ref4:
    case DW_FORM_ref_sup4:
    case DW_FORM_strx4:
    case DW_FORM_addrx4:
        return 4;
    case DW_FORM_data8:
    case DW_FORM_ref8:
    case DW_FORM_ref_sup8:
    case DW_FORM_ref_sig8:
        return 8;
    case DW_FORM_data16:
        return 16;
    case DW_FORM_addr:
        return format.address_size;
    case DW_FORM_ref_addr:
        return format.version == 2 ? format.address_size : format.offset_size;
    case DW_FORM_strp:
    case DW_FORM_line_strp:
    case DW_FORM_strp_sup:
    case DW_FORM_sec_offset:
    case DW_FORM_GNU_ref_alt:
    case DW_FORM_GNU_strp_alt:
        return format.offset_size;
    default:
        return SIZE_VARIES;
    }
}

struct dwarf_value dwarf_read_value(struct cursor *in, struct dwarf_format format, uint32_t form)
{
    if (form == DW_FORM_indirect)
        form = (uint32_t)cursor_varint(in);
    struct dwarf_value value = { .form = form };
    int size = size_of_form(format, form);
    switch (form) {
    case DW_FORM_string:
        value.text = cursor_string(in);
        break;
    case DW_FORM_sdata:
        value.number = (uint64_t)cursor_signed_varint(in);
        break;
    case DW_FORM_udata:
    case DW_FORM_ref_udata:
    case DW_FORM_strx:
    case DW_FORM_addrx:
    case DW_FORM_loclistx:
    case DW_FORM_rnglistx:
    case DW_FORM_GNU_addr_index:
    case DW_FORM_GNU_str_index:
        value.number = cursor_varint(in);
        break;
    case DW_FORM_block:
    case DW_FORM_exprloc:
        cursor_skip(in, cursor_varint(in));
        break;
    case DW_FORM_block1:
        cursor_skip(in, cursor_u8(in));
        break;
    case DW_FORM_block2:
        cursor_skip(in, cursor_u16(in));
        break;
    case DW_FORM_block4:
        cursor_skip(in, cursor_u32(in));
        break;
    default:
        if (size == SIZE_VARIES)
            cursor_fail(in);
        else
            value.number = dwarf_read_number(in, (unsigned)size);
    }
    return value;
}

static enum dwarf_field field_of_attribute(uint64_t name)
{
    static const uint16_t names[][2] = {
        { DW_AT_name, FIELD_NAME },
        { DW_AT_linkage_name, FIELD_LINKAGE_NAME },
        { DW_AT_MIPS_linkage_name, FIELD_LINKAGE_NAME },
        { DW_AT_abstract_origin, FIELD_ORIGIN },
        { DW_AT_specification, FIELD_ORIGIN },
        { DW_AT_external, FIELD_EXTERNAL },
        { DW_AT_decl_line, FIELD_DECL_LINE },
        { DW_AT_low_pc, FIELD_LOW_PC },
        { DW_AT_high_pc, FIELD_HIGH_PC },
        { DW_AT_ranges, FIELD_RANGES },
        { DW_AT_call_file, FIELD_CALL_FILE },
        { DW_AT_call_line, FIELD_CALL_LINE },
        { DW_AT_language, FIELD_LANGUAGE },
        { DW_AT_stmt_list, FIELD_STMT_LIST },
        { DW_AT_comp_dir, FIELD_COMP_DIR },
        { DW_AT_str_offsets_base, FIELD_STR_OFFSETS_BASE },
        { DW_AT_addr_base, FIELD_ADDR_BASE },
        { DW_AT_GNU_addr_base, FIELD_ADDR_BASE },
        { DW_AT_rnglists_base, FIELD_RNGLISTS_BASE },
        { DW_AT_GNU_ranges_base, FIELD_GNU_RANGES_BASE },
        { DW_AT_dwo_name, FIELD_DWO_NAME },
        { DW_AT_GNU_dwo_name, FIELD_DWO_NAME },
        { DW_AT_GNU_dwo_id, FIELD_DWO_ID },
    };
    for (size_t i = 0; i < ARRAY_LEN(names); i++)
        if (names[i][0] == name)
            return names[i][1];
    return FIELD_OTHER;
}

static bool read_next_abbrev(struct dwarf_unit *unit)
{
    struct cursor *in = &unit->unread_abbrevs;
    uint64_t code = cursor_varint(in);
    struct dwarf_abbrev abbrev = { .code = code,
                                   .first_attribute = (uint32_t)unit->attributes.len };
    abbrev.tag = (uint32_t)cursor_varint(in);
    abbrev.has_children = cursor_u8(in);
    while (code) {
        uint64_t name = cursor_varint(in), form = cursor_varint(in);
        if (!name)
            break;
        struct dwarf_attribute attribute = { field_of_attribute(name), (uint16_t)form };
        if (form == DW_FORM_implicit_const)
            attribute.implicit_value = cursor_signed_varint(in);
        vec_push(&unit->attributes, attribute);
        abbrev.attribute_count++;
        abbrev.has_code |= attribute.field == FIELD_LOW_PC || attribute.field == FIELD_RANGES;
        int size = size_of_form(unit->format, attribute.form);
        bool varies = size == SIZE_VARIES || abbrev.fixed_size == SIZE_VARIES;
        abbrev.fixed_size = varies ? SIZE_VARIES : abbrev.fixed_size + size;
    }
    size_t bytes = sizeof(abbrev) + abbrev.attribute_count * sizeof(struct dwarf_attribute);
    if (!dwarf_unit_charge(unit, bytes) || !code || in->failed) {
        cursor_fail(in);
        return false;
    }
    if (code != unit->abbrevs.len + 1)
        map_insert(&unit->sparse_codes, code, NULL)->value = unit->abbrevs.len;
    vec_push(&unit->abbrevs, abbrev);
    return true;
}

/* Most producers count from 1. GCC may list the same codes in another order. */
static const struct dwarf_abbrev *find_abbrev(const struct dwarf_unit *unit, uint64_t code)
{
    const struct map_entry *entry =
        unit->sparse_codes.len ? map_find(&unit->sparse_codes, code) : NULL;
    if (entry)
        return &unit->abbrevs.items[entry->value];
    const struct dwarf_abbrev *abbrev =
        code <= unit->abbrevs.len ? &unit->abbrevs.items[code - 1] : NULL;
    return abbrev && abbrev->code == code ? abbrev : NULL;
}

bool dwarf_read_abbrev(struct dwarf_unit *unit, struct cursor *in, struct dwarf_abbrev *abbrev)
{
    uint64_t code = cursor_varint(in);
    const struct dwarf_abbrev *found = NULL;
    while (code && !(found = find_abbrev(unit, code)) && read_next_abbrev(unit))
        continue;
    if (!budget_allows(unit->file->budget, found ? 1 + found->attribute_count : 1) ||
        (code && !found))
        cursor_fail(in);
    if (in->failed || !found)
        return false;
    *abbrev = *found;
    return true;
}

void dwarf_skip_fields(const struct dwarf_unit *unit, const struct dwarf_abbrev *abbrev,
                       struct cursor *in)
{
    if (abbrev->fixed_size != SIZE_VARIES) {
        cursor_skip(in, (uint64_t)abbrev->fixed_size);
        return;
    }
    for (uint32_t i = 0; i < abbrev->attribute_count; i++)
        dwarf_read_value(in, unit->format,
                         unit->attributes.items[abbrev->first_attribute + i].form);
}

void dwarf_read_fields(const struct dwarf_unit *unit, const struct dwarf_abbrev *abbrev,
                       struct cursor *in, struct dwarf_fields *fields)
{
    *fields = (struct dwarf_fields){ 0 };
    for (uint32_t i = 0; i < abbrev->attribute_count; i++) {
        const struct dwarf_attribute *attribute =
            &unit->attributes.items[abbrev->first_attribute + i];
        struct dwarf_value *value = &fields->of[attribute->field];
        *value = dwarf_read_value(in, unit->format, attribute->form);
        if (attribute->form == DW_FORM_implicit_const)
            value->number = (uint64_t)attribute->implicit_value;
    }
}

uint32_t dwarf_read_entry(struct dwarf_ref entry, struct dwarf_fields *fields)
{
    if (!entry.unit)
        return 0;
    struct cursor in = cursor_at(entry.unit->bytes, entry.offset - entry.unit->offset);
    struct dwarf_abbrev abbrev;
    if (!dwarf_read_abbrev(entry.unit, &in, &abbrev))
        return 0;
    size_t left_before = in.left;
    dwarf_read_fields(entry.unit, &abbrev, &in, fields);
    budget_allows(entry.unit->file->budget, left_before - in.left);
    return in.failed ? 0 : abbrev.tag;
}

static bool find_next_unit(struct dwarf_file *file)
{
    vec_u64 *offsets = &file->unit_offsets;
    if (!offsets->len)
        vec_push(offsets, 0);
    uint64_t offset = offsets->items[offsets->len - 1];
    uint8_t offset_size;
    uint64_t length = read_length(&file->sections[DEBUG_INFO], &offset, &offset_size);
    file->has_broken_unit |= !length && offset < file->sections[DEBUG_INFO].size;
    if (!length || offsets->len > DWARF_MAX_UNITS || !budget_allows(file->budget, 1 + length / 64))
        return false;
    vec_push(offsets, offset + length);
    return true;
}

bool dwarf_unit_offset(struct dwarf_file *file, size_t index, uint64_t *offset)
{
    while (index + 1 >= file->unit_offsets.len)
        if (!find_next_unit(file))
            return false;
    *offset = file->unit_offsets.items[index];
    return true;
}

static bool read_unit_header(struct dwarf_unit *unit)
{
    struct debug_section *info = &unit->file->sections[DEBUG_INFO];
    struct debug_section *abbrevs = &unit->file->sections[DEBUG_ABBREV];
    struct dwarf_format *format = &unit->format;
    uint64_t end_offset = unit->offset, abbrev_offset, dwo_id = 0;
    struct cursor in = dwarf_take_contribution(info, &end_offset, &format->offset_size);
    format->version = cursor_u16(&in);
    if (format->version >= 5) {
        uint8_t type = cursor_u8(&in);
        format->address_size = cursor_u8(&in);
        abbrev_offset = dwarf_read_number(&in, format->offset_size);
        unit->holds_only_types = type == DW_UT_type || type == DW_UT_split_type;
        if (type == DW_UT_skeleton || type == DW_UT_split_compile)
            dwo_id = cursor_u64(&in);
        else if (type != DW_UT_compile && type != DW_UT_partial)
            return false;
    } else {
        abbrev_offset = dwarf_read_number(&in, format->offset_size);
        format->address_size = cursor_u8(&in);
    }
    if (in.failed || format->version < 2 || format->version > 5 ||
        (format->address_size != 4 && format->address_size != 8))
        return false;
    unit->bytes = debug_section_range(info, unit->offset, end_offset - unit->offset);
    unit->entries = in;
    uint64_t left = abbrevs->size - abbrev_offset;
    unit->unread_abbrevs = debug_section_range(
        abbrevs, abbrev_offset, left < MAX_ABBREV_TABLE_BYTES ? left : MAX_ABBREV_TABLE_BYTES);
    if (!dwarf_read_entry((struct dwarf_ref){ unit, dwarf_offset_of(unit, &in) }, &unit->root))
        return false;
    if (dwo_id)
        unit->root.of[FIELD_DWO_ID] = (struct dwarf_value){ DW_FORM_data8, dwo_id };
    return true;
}

struct dwarf_unit *dwarf_unit_open(struct dwarf_file *file, uint64_t offset)
{
    struct dwarf_unit *unit = map_pointer(&file->units, offset);
    if (!unit && !file->budget->is_spent) {
        unit = alloc_one(struct dwarf_unit);
        unit->file = file;
        unit->offset = offset;
        map_insert(&file->units, offset, NULL)->pointer = unit;
        if (!dwarf_unit_charge(unit, sizeof(*unit)) || !read_unit_header(unit)) {
            cursor_fail(&unit->entries);
            file->has_broken_unit |= !unit->holds_only_types;
        }
    }
    return unit && !unit->entries.failed ? unit : NULL;
}

static struct dwarf_ref entry_at(struct dwarf_file *file, uint64_t offset)
{
    if (!file)
        return (struct dwarf_ref){ 0 };
    const vec_u64 *offsets = &file->unit_offsets;
    while (!offsets->len || offsets->items[offsets->len - 1] <= offset)
        if (!find_next_unit(file))
            return (struct dwarf_ref){ 0 };
    size_t next = vaddr_list_seek((struct vaddr_list){ offsets->items, offsets->len }, offset + 1);
    return (struct dwarf_ref){ dwarf_unit_open(file, offsets->items[next - 1]), offset };
}

struct dwarf_ref dwarf_follow(struct dwarf_unit *unit, struct dwarf_value value)
{
    switch (value.form) {
    case DW_FORM_ref1:
    case DW_FORM_ref2:
    case DW_FORM_ref4:
    case DW_FORM_ref8:
    case DW_FORM_ref_udata:
        return (struct dwarf_ref){ unit, unit->offset + value.number };
    case DW_FORM_ref_addr:
        return entry_at(unit->file, value.number);
    case DW_FORM_ref_sup4:
    case DW_FORM_ref_sup8:
    case DW_FORM_GNU_ref_alt:
        return entry_at(unit->file->supplement, value.number);
    default:
        return (struct dwarf_ref){ 0 };
    }
}

static const char *indexed_string(const struct dwarf_unit *unit, uint64_t index)
{
    struct debug_section *sections = unit->file->sections;
    uint8_t size = unit->format.offset_size;
    uint64_t base = unit->root.of[FIELD_STR_OFFSETS_BASE].number;
    struct cursor in = debug_section_range(&sections[DEBUG_STR_OFFSETS], base + index * size, size);
    uint64_t offset = dwarf_read_number(&in, size);
    return in.failed ? NULL : debug_section_string(&sections[DEBUG_STR], offset);
}

const char *dwarf_string(const struct dwarf_unit *unit, struct dwarf_value value)
{
    struct dwarf_file *file = unit->file;
    switch (value.form) {
    case DW_FORM_string:
        return value.text;
    case DW_FORM_strp:
        return debug_section_string(&file->sections[DEBUG_STR], value.number);
    case DW_FORM_line_strp:
        return debug_section_string(&file->sections[DEBUG_LINE_STR], value.number);
    case DW_FORM_strp_sup:
    case DW_FORM_GNU_strp_alt:
        return file->supplement
                   ? debug_section_string(&file->supplement->sections[DEBUG_STR], value.number)
                   : NULL;
    case DW_FORM_strx:
    case DW_FORM_strx1:
    case DW_FORM_strx2:
    case DW_FORM_strx3:
    case DW_FORM_strx4:
    case DW_FORM_GNU_str_index:
        return indexed_string(unit, value.number);
    default:
        return NULL;
    }
}
