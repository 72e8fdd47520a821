/* Searches .eh_frame_hdr, and else an index of its own over .eh_frame and .debug_frame. */
#include "binary/fde_index.h"

#include <dwarf.h>

#include "base/alloc.h"
#include "base/scope.h"
#include "base/vec.h"
#include "binary/debug_section.h"

enum {
    MAX_SCANNED_ENTRIES = 1 << 21,
    MAX_AUGMENTATION_BYTES = 16,
    MAX_DEBUG_FRAME_BYTES = 128 << 20,
};

struct frame_section {
    struct cursor bytes;
    uint64_t vaddr;
    bool is_eh;
    bool is_wide; /* addresses have 8 bytes */
};

struct indexed_entry {
    struct fde_range range; /* first, so that an entry compares as a range */
    const struct frame_section *section;
    size_t offset;
};

struct fde_index {
    VEC(struct indexed_entry) entries;
    struct frame_section eh_frame, debug_frame;
    struct debug_section debug_frame_bytes;
};

static uint64_t read_encoded(const struct frame_section *section, struct cursor *in,
                             uint8_t encoding)
{
    uint64_t base = 0;
    if (!in->failed && (encoding & 0x70) == DW_EH_PE_pcrel)
        base = section->vaddr + (uint64_t)(in->next - section->bytes.next);
    switch (encoding & 0x0f) {
    case DW_EH_PE_absptr:
        return base + (section->is_wide ? cursor_u64(in) : cursor_u32(in));
    case DW_EH_PE_uleb128:
        return base + cursor_varint(in);
    case DW_EH_PE_sleb128:
        return base + (uint64_t)cursor_signed_varint(in);
    case DW_EH_PE_udata2:
        return base + cursor_u16(in);
    case DW_EH_PE_sdata2:
        return base + (uint64_t)(int16_t)cursor_u16(in);
    case DW_EH_PE_udata4:
        return base + cursor_u32(in);
    case DW_EH_PE_sdata4:
        return base + (uint64_t)(int32_t)cursor_u32(in);
    case DW_EH_PE_udata8:
    case DW_EH_PE_sdata8:
        return base + cursor_u64(in);
    default:
        cursor_fail(in);
        return 0;
    }
}

static struct cursor take_entry(struct cursor *in, bool *has_wide_offsets)
{
    uint64_t length = cursor_u32(in);
    *has_wide_offsets = length == UINT32_MAX;
    return cursor_take(in, *has_wide_offsets ? cursor_u64(in) : length);
}

/* Reads the augmentation's data, and returns how the CIE's entries spell their addresses. */
static uint8_t read_augmentation(const struct frame_section *section, const char *letters,
                                 struct cursor data, struct fde *fde)
{
    uint8_t encoding = DW_EH_PE_absptr;
    for (; *letters; letters++) {
        if (*letters == 'L')
            cursor_u8(&data);
        else if (*letters == 'P')
            read_encoded(section, &data, cursor_u8(&data));
        else if (*letters == 'R')
            encoding = cursor_u8(&data);
        else if (*letters == 'S')
            fde->is_signal_frame = true;
    }
    return data.failed ? DW_EH_PE_omit : encoding;
}

/* Reads the rest of an FDE, with the CIE that it shares with others. */
static bool read_with_cie(const struct frame_section *section, uint64_t cie_offset,
                          struct cursor entry, struct fde *fde)
{
    struct cursor rest = cursor_at(section->bytes, cie_offset);
    bool has_wide_offsets;
    struct cursor cie = take_entry(&rest, &has_wide_offsets);
    cursor_skip(&cie, has_wide_offsets && !section->is_eh ? 8 : 4); /* the id */
    uint8_t version = cursor_u8(&cie);
    if (!cie.left || !memchr(cie.next, '\0',
                             cie.left < MAX_AUGMENTATION_BYTES ? cie.left : MAX_AUGMENTATION_BYTES))
        return false;
    const char *augmentation = cursor_string(&cie);
    if (version >= 4) /* the sizes of an address and of a segment */
        cursor_u16(&cie);
    *fde = (struct fde){ .code_alignment = cursor_varint(&cie) };
    fde->data_alignment = cursor_signed_varint(&cie);
    fde->return_register = version == 1 ? cursor_u8(&cie) : cursor_varint(&cie);
    bool has_data = augmentation[0] == 'z';
    struct cursor data = cursor_take(&cie, has_data ? cursor_varint(&cie) : 0);
    uint8_t encoding = read_augmentation(section, augmentation, data, fde);

    struct fde_range *range = &fde->range;
    range->start_vaddr = read_encoded(section, &entry, encoding);
    range->end_vaddr = range->start_vaddr + read_encoded(section, &entry, encoding & 0x0f);
    cursor_skip(&entry, has_data ? cursor_varint(&entry) : 0);
    fde->common_instructions = cie;
    fde->instructions = entry;
    /* The linker leaves the entry of a discarded function at address 0. */
    return !entry.failed && range->start_vaddr && range->start_vaddr < range->end_vaddr;
}

/* Steps over one entry. False for a CIE, and for an FDE that is broken or covers nothing. */
static bool read_entry(const struct frame_section *section, struct cursor *in, struct fde *fde)
{
    bool has_wide_offsets;
    struct cursor entry = take_entry(in, &has_wide_offsets);
    if (!entry.left)
        return false;
    if (section->is_eh) {
        uint64_t offset = (uint64_t)(entry.next - section->bytes.next);
        uint32_t distance = cursor_u32(&entry);
        return distance && read_with_cie(section, offset - distance, entry, fde);
    }
    /* A CIE has all ones here, which is no offset. */
    uint64_t cie_offset = has_wide_offsets ? cursor_u64(&entry) : cursor_u32(&entry);
    return read_with_cie(section, cie_offset, entry, fde);
}

static bool is_wide(const struct binary *binary)
{
    return binary_header(binary)->e_ident[EI_CLASS] == ELFCLASS64;
}

struct search_table {
    uint64_t vaddr;
    struct cursor rows; /* a function's start and its entry, both relative to `vaddr` */
    struct frame_section frames;
};

static bool open_search_table(const struct binary *binary, struct search_table *table)
{
    const GElf_Phdr *segment = binary_find_segment(binary, PT_GNU_EH_FRAME);
    if (!segment)
        return false;
    struct cursor in = binary_bytes_at(binary, segment->p_vaddr);
    struct frame_section header = { in, segment->p_vaddr, true, is_wide(binary) };
    uint8_t version = cursor_u8(&in), frames_encoding = cursor_u8(&in);
    uint8_t count_encoding = cursor_u8(&in), row_encoding = cursor_u8(&in);
    uint64_t frames_vaddr = read_encoded(&header, &in, frames_encoding);
    uint32_t count = (uint32_t)read_encoded(&header, &in, count_encoding);
    *table = (struct search_table){
        .vaddr = segment->p_vaddr,
        .rows = cursor_take(&in, (uint64_t)count * 8),
        .frames = { binary_bytes_at(binary, frames_vaddr), frames_vaddr, true, is_wide(binary) },
    };
    return version == 1 && row_encoding == (DW_EH_PE_datarel | DW_EH_PE_sdata4) && table->rows.left;
}

static uint64_t table_cell(const struct search_table *table, size_t row, size_t column)
{
    struct cursor cell = cursor_at(table->rows, row * 8 + column * 4);
    return table->vaddr + (uint64_t)(int32_t)cursor_u32(&cell);
}

static int compare_to_range(const void *key, const void *item)
{
    uint64_t vaddr = *(const uint64_t *)key;
    const struct fde_range *range = item;
    return vaddr < range->start_vaddr ? -1 : vaddr >= range->end_vaddr;
}

static bool search(const struct search_table *table, uint64_t vaddr, struct fde *fde)
{
    size_t low = 0, high = table->rows.left / 8;
    while (high - low > 1) {
        size_t middle = low + (high - low) / 2;
        if (table_cell(table, middle, 0) <= vaddr)
            low = middle;
        else
            high = middle;
    }
    struct cursor in =
        cursor_at(table->frames.bytes, table_cell(table, low, 1) - table->frames.vaddr);
    return read_entry(&table->frames, &in, fde) && compare_to_range(&vaddr, &fde->range) == 0;
}

static void scan(struct fde_index *index, const struct frame_section *section)
{
    struct cursor in = section->bytes;
    struct fde fde;
    for (size_t count = 0; in.left && count < MAX_SCANNED_ENTRIES; count++) {
        size_t offset = section->bytes.left - in.left;
        if (read_entry(section, &in, &fde))
            vec_push(&index->entries, (struct indexed_entry){ fde.range, section, offset });
    }
}

static int compare_starts(const void *a, const void *b)
{
    const struct fde_range *left = a, *right = b;
    return COMPARE(left->start_vaddr, right->start_vaddr);
}

static void release_index(void *data)
{
    struct fde_index *index = data;
    vec_free(&index->entries);
    debug_section_close(&index->debug_frame_bytes);
    free(index);
}

static const struct binary_key index_key = { release_index };

static struct fde_index *build_index(struct binary *binary, bool with_eh_frame)
{
    struct fde_index *index = alloc_one(struct fde_index);
    if (with_eh_frame) {
        index->eh_frame = (struct frame_section){ .is_eh = true, .is_wide = is_wide(binary) };
        index->eh_frame.bytes = binary_section(binary, ".eh_frame", &index->eh_frame.vaddr);
        scan(index, &index->eh_frame);
    }
    if (debug_section_open(&index->debug_frame_bytes, binary, ".debug_frame", NULL) &&
        index->debug_frame_bytes.size <= MAX_DEBUG_FRAME_BYTES) {
        index->debug_frame = (struct frame_section){
            .bytes = debug_section_from(&index->debug_frame_bytes, 0),
            .is_wide = is_wide(binary),
        };
        scan(index, &index->debug_frame);
    }
    vec_sort(&index->entries, compare_starts);
    binary_attach(binary, &index_key, index);
    return index;
}

bool fde_index_read(struct binary *binary, uint64_t vaddr, struct fde *fde)
{
    struct search_table table;
    bool has_table = open_search_table(binary, &table);
    if (has_table && search(&table, vaddr, fde))
        return true;

    const struct fde_index *index = binary_attachment(binary, &index_key);
    if (!index)
        index = build_index(binary, !has_table);
    if (!index->entries.len)
        return false;
    const struct indexed_entry *found =
        bsearch(&vaddr, index->entries.items, index->entries.len, sizeof(*found), compare_to_range);
    if (!found)
        return false;
    struct cursor in = cursor_at(found->section->bytes, found->offset);
    return read_entry(found->section, &in, fde);
}

bool fde_index_find(struct binary *binary, uint64_t vaddr, struct fde_range *range)
{
    struct fde fde;
    if (!fde_index_read(binary, vaddr, &fde))
        return false;
    *range = fde.range;
    return true;
}

void fde_index_list_signal_frames(const struct binary *binary, size_t max_count,
                                  vec_fde_range *ranges)
{
    struct frame_section section = { .is_eh = true, .is_wide = is_wide(binary) };
    section.bytes = binary_section(binary, ".eh_frame", &section.vaddr);
    struct cursor in = section.bytes;
    uint64_t ordinary_cie = UINT64_MAX; /* runs of entries share one, which is read only once */
    for (size_t count = 0; in.left && count < MAX_SCANNED_ENTRIES && ranges->len < max_count;
         count++) {
        bool has_wide_offsets;
        struct cursor entry = take_entry(&in, &has_wide_offsets);
        uint64_t offset = section.bytes.left - in.left - entry.left;
        uint32_t distance = cursor_u32(&entry);
        struct fde fde;
        if (!distance || offset - distance == ordinary_cie ||
            !read_with_cie(&section, offset - distance, entry, &fde))
            continue;
        if (fde.is_signal_frame)
            vec_push(ranges, fde.range);
        else
            ordinary_cie = offset - distance;
    }
}
