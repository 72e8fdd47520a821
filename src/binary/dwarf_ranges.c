/* Reads a pair of addresses, DWARF 4's .debug_ranges, or DWARF 5's .debug_rnglists. */
#include "binary/dwarf_ranges.h"

static uint64_t indexed_address(const struct dwarf_unit *unit, uint64_t index)
{
    uint8_t size = unit->format.address_size;
    uint64_t offset = unit->root.of[FIELD_ADDR_BASE].number + index * size;
    struct cursor in = debug_section_range(&unit->file->sections[DEBUG_ADDR], offset, size);
    return dwarf_read_number(&in, size);
}

static bool is_address(struct dwarf_value value)
{
    return value.form == DW_FORM_addr || value.form == DW_FORM_addrx ||
           value.form == DW_FORM_GNU_addr_index ||
           (value.form >= DW_FORM_addrx1 && value.form <= DW_FORM_addrx4);
}

static uint64_t address_of(const struct dwarf_unit *unit, struct dwarf_value value)
{
    if (!is_address(value))
        return 0;
    return value.form == DW_FORM_addr ? value.number : indexed_address(unit, value.number);
}

static struct cursor find_list(const struct dwarf_unit *unit, struct dwarf_value value)
{
    struct debug_section *section =
        &unit->file->sections[unit->format.version >= 5 ? DEBUG_RNGLISTS : DEBUG_RANGES];
    if (value.form != DW_FORM_rnglistx)
        return debug_section_from(section, value.number);
    uint64_t base = unit->root.of[FIELD_RNGLISTS_BASE].number;
    uint8_t size = unit->format.offset_size;
    struct cursor in = debug_section_range(section, base + value.number * size, size);
    uint64_t offset = dwarf_read_number(&in, size);
    return in.failed ? in : debug_section_from(section, base + offset);
}

struct dwarf_ranges dwarf_ranges_of(const struct dwarf_unit *unit,
                                    const struct dwarf_fields *fields)
{
    struct dwarf_ranges ranges = { .unit = unit };
    struct dwarf_value high = fields->of[FIELD_HIGH_PC];
    if (fields->of[FIELD_RANGES].form) {
        ranges.list = find_list(unit, fields->of[FIELD_RANGES]);
        ranges.base_vaddr = address_of(unit, unit->root.of[FIELD_LOW_PC]);
    } else if (high.form) {
        ranges.has_single = true;
        ranges.start_vaddr = address_of(unit, fields->of[FIELD_LOW_PC]);
        ranges.end_vaddr =
            is_address(high) ? address_of(unit, high) : ranges.start_vaddr + high.number;
    }
    return ranges;
}

/* These two read one item, and leave an empty range for an item that is none. */
static void read_old_item(struct dwarf_ranges *ranges)
{
    uint8_t size = ranges->unit->format.address_size;
    uint64_t start = dwarf_read_number(&ranges->list, size);
    uint64_t end = dwarf_read_number(&ranges->list, size);
    if (!start && !end) {
        ranges->list.left = 0;
    } else if (start == (size == 8 ? UINT64_MAX : UINT32_MAX)) {
        ranges->base_vaddr = end;
        ranges->base_is_discarded = dwarf_is_discarded(end);
    } else if (!ranges->base_is_discarded) {
        ranges->start_vaddr = ranges->base_vaddr + start;
        ranges->end_vaddr = ranges->base_vaddr + end;
    }
}

static uint64_t read_address(struct dwarf_ranges *ranges, bool is_indexed)
{
    return is_indexed ? indexed_address(ranges->unit, cursor_varint(&ranges->list))
                      : dwarf_read_number(&ranges->list, ranges->unit->format.address_size);
}

static void read_item(struct dwarf_ranges *ranges)
{
    uint8_t kind = cursor_u8(&ranges->list);
    switch (kind) {
    case DW_RLE_base_address:
    case DW_RLE_base_addressx:
        ranges->base_vaddr = read_address(ranges, kind == DW_RLE_base_addressx);
        ranges->base_is_discarded = dwarf_is_discarded(ranges->base_vaddr);
        break;
    case DW_RLE_start_end:
    case DW_RLE_startx_endx:
        ranges->start_vaddr = read_address(ranges, kind == DW_RLE_startx_endx);
        ranges->end_vaddr = read_address(ranges, kind == DW_RLE_startx_endx);
        break;
    case DW_RLE_start_length:
    case DW_RLE_startx_length:
        ranges->start_vaddr = read_address(ranges, kind == DW_RLE_startx_length);
        ranges->end_vaddr = ranges->start_vaddr + cursor_varint(&ranges->list);
        break;
    case DW_RLE_offset_pair:
        ranges->start_vaddr = ranges->base_vaddr + cursor_varint(&ranges->list);
        ranges->end_vaddr = ranges->base_vaddr + cursor_varint(&ranges->list);
        if (ranges->base_is_discarded)
            ranges->end_vaddr = 0;
        break;
    default:
        ranges->list.left = 0;
    }
}

static bool has_code(const struct dwarf_ranges *ranges)
{
    return !ranges->list.failed && ranges->start_vaddr < ranges->end_vaddr &&
           !dwarf_is_discarded(ranges->start_vaddr);
}

bool dwarf_ranges_next(struct dwarf_ranges *ranges)
{
    if (ranges->has_single) {
        ranges->has_single = false;
        return has_code(ranges);
    }
    while (ranges->list.left && budget_allows(ranges->unit->file->budget, 4)) {
        ranges->start_vaddr = ranges->end_vaddr = 0;
        if (ranges->unit->format.version >= 5)
            read_item(ranges);
        else
            read_old_item(ranges);
        if (has_code(ranges))
            return true;
    }
    return false;
}
