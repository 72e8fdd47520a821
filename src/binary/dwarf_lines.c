/* Runs a line program past the wanted addresses, and keeps none of its other rows. */
#include "binary/dwarf_lines.h"

#include <limits.h>

#include "binary/dwarf_ranges.h"

enum {
    MAX_FILES = 1 << 18,
};

/* Before DWARF 5, both lists count from 1, and folder 0 is where the compiler ran. */
static void read_old_lists(struct line_table *table, struct cursor *in)
{
    vec_resize(&table->dirs, 1);
    vec_resize(&table->files, 1);
    for (const char *name; table->dirs.len < MAX_FILES && *(name = cursor_string(in));)
        vec_push(&table->dirs, { .name = { .form = DW_FORM_string, .text = name } });
    for (const char *name; table->files.len < MAX_FILES && *(name = cursor_string(in));) {
        vec_push(&table->files, { { .form = DW_FORM_string, .text = name }, cursor_varint(in) });
        cursor_varint(in); /* its time and size */
        cursor_varint(in);
    }
}

static void read_list(struct line_table *table, struct cursor *in, vec_line_file *list)
{
    uint8_t column_count = cursor_u8(in);
    struct cursor columns = *in;
    for (int i = 0; i < 2 * column_count; i++)
        cursor_varint(in);
    uint64_t count = cursor_varint(in);
    if (count > MAX_FILES || !budget_allows(table->unit->file->budget, count * (1 + column_count)))
        cursor_fail(in);
    while (list->len < count && !in->failed) {
        struct line_file file = { 0 };
        struct cursor column = columns;
        for (int i = 0; i < column_count; i++) {
            uint64_t content = cursor_varint(&column), form = cursor_varint(&column);
            struct dwarf_value value = dwarf_read_value(in, table->format, (uint32_t)form);
            if (content == DW_LNCT_path)
                file.name = value;
            else if (content == DW_LNCT_directory_index)
                file.dir = value.number;
        }
        vec_push(list, file);
    }
}

static bool read_header(struct line_table *table, uint64_t offset)
{
    struct dwarf_format *format = &table->format;
    struct cursor in = dwarf_take_contribution(&table->unit->file->sections[DEBUG_LINE], &offset,
                                               &format->offset_size);
    format->version = cursor_u16(&in);
    if (format->version >= 5)
        cursor_skip(&in, 2); /* the sizes of an address and a segment */
    struct cursor header = cursor_take(&in, dwarf_read_number(&in, format->offset_size));
    table->program = in;
    if (!budget_allows(table->unit->file->budget, header.left))
        return false;
    table->instruction_size = cursor_u8(&header);
    cursor_skip(&header, format->version >= 4 ? 2 : 1); /* VLIW, and the default of is_stmt */
    table->line_base = (int8_t)cursor_u8(&header);
    table->line_range = cursor_u8(&header);
    table->opcode_base = cursor_u8(&header);
    table->operand_counts = cursor_take(&header, table->opcode_base - 1U);
    if (format->version >= 5) {
        read_list(table, &header, &table->dirs);
        read_list(table, &header, &table->files);
    } else {
        read_old_lists(table, &header);
    }
    return !header.failed && table->line_range && format->version >= 2 && format->version <= 5;
}

bool line_table_open(struct line_table *table, const struct dwarf_unit *unit)
{
    *table = (struct line_table){ .unit = unit, .format = unit->format };
    struct dwarf_value offset = unit->root.of[FIELD_STMT_LIST];
    if (!offset.form || read_header(table, offset.number))
        return true;
    line_table_close(table);
    return false;
}

void line_table_close(struct line_table *table)
{
    vec_free(&table->dirs);
    vec_free(&table->files);
    cursor_fail(&table->program);
}

struct row {
    uint64_t vaddr;
    uint32_t file, line;
};

enum step {
    STEP_NO_ROW,
    STEP_ROW,
    STEP_LAST_ROW,
};

static enum step run_extended(struct cursor *in, struct row *row)
{
    struct cursor operands = cursor_take(in, cursor_varint(in));
    uint8_t opcode = cursor_u8(&operands);
    if (operands.failed)
        cursor_fail(in);
    if (opcode == DW_LNE_set_address)
        row->vaddr = dwarf_read_number(&operands, operands.left == 4 ? 4 : 8);
    return opcode == DW_LNE_end_sequence ? STEP_LAST_ROW : STEP_NO_ROW;
}

static enum step run_instruction(const struct line_table *table, struct cursor *in, struct row *row)
{
    unsigned opcode = cursor_u8(in);
    if (opcode >= table->opcode_base) {
        opcode -= table->opcode_base;
        row->vaddr += opcode / table->line_range * table->instruction_size;
        row->line += (unsigned)table->line_base + opcode % table->line_range;
        return STEP_ROW;
    }
    switch (opcode) {
    case 0:
        return run_extended(in, row);
    case DW_LNS_copy:
        return STEP_ROW;
    case DW_LNS_advance_pc:
        row->vaddr += cursor_varint(in) * table->instruction_size;
        break;
    case DW_LNS_advance_line:
        row->line += (uint32_t)cursor_signed_varint(in);
        break;
    case DW_LNS_set_file:
        row->file = (uint32_t)cursor_varint(in);
        break;
    case DW_LNS_const_add_pc:
        row->vaddr += (255U - table->opcode_base) / table->line_range * table->instruction_size;
        break;
    case DW_LNS_fixed_advance_pc:
        row->vaddr += cursor_u16(in);
        break;
    default:
        for (unsigned i = table->operand_counts.next[opcode - 1]; i > 0; i--)
            cursor_varint(in);
    }
    return STEP_NO_ROW;
}

/* A sequence covers one stretch of code, and each row holds until the next row's address. */
static void run_sequence(const struct line_table *table, struct cursor *in,
                         struct vaddr_list vaddrs, struct line_position *positions)
{
    struct budget *budget = table->unit->file->budget;
    struct row row = { .file = 1, .line = 1 }, last = { 0 };
    bool has_started = false;
    size_t next = 0;
    for (enum step step = STEP_NO_ROW;
         step != STEP_LAST_ROW && in->left && budget_allows(budget, 1);) {
        step = run_instruction(table, in, &row);
        if (step == STEP_NO_ROW || in->failed)
            continue;
        if (!has_started)
            next = dwarf_is_discarded(row.vaddr) ? vaddrs.len : vaddr_list_seek(vaddrs, row.vaddr);
        for (; next < vaddrs.len && vaddrs.items[next] < row.vaddr && budget_allows(budget, 1);
             next++)
            if (!positions[next].is_known)
                positions[next] = (struct line_position){ last.file, last.line, true };
        has_started = true;
        last = row;
    }
}

void line_table_find(const struct line_table *table, struct vaddr_list vaddrs,
                     struct line_position *positions)
{
    for (struct cursor in = table->program; in.left && !table->unit->file->budget->is_spent;)
        run_sequence(table, &in, vaddrs, positions);
}

/* An absolute part replaces what came before it. */
static void join(struct buffer *out, size_t start, const char *part)
{
    if (!part || !part[0])
        return;
    if (part[0] == '/')
        out->len = start;
    else if (out->len > start && out->items[out->len - 1] != '/')
        buffer_add_char(out, '/');
    buffer_add(out, part, strnlen(part, PATH_MAX));
}

void line_table_add_path(const struct line_table *table, uint64_t file, struct buffer *out)
{
    if (file >= table->files.len)
        return;
    const struct dwarf_unit *unit = table->unit;
    const char *name = dwarf_string(unit, table->files.items[file].name);
    if (!name)
        return;
    uint64_t dir = table->files.items[file].dir;
    const char *dir_name =
        dir < table->dirs.len ? dwarf_string(unit, table->dirs.items[dir].name) : NULL;
    size_t start = out->len;
    if (dir != 0 || !dir_name)
        join(out, start, dwarf_string(unit, unit->root.of[FIELD_COMP_DIR]));
    join(out, start, dir_name);
    join(out, start, name);
}
