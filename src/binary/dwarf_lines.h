/* Reads a unit's line table. */
#pragma once

#include "base/buffer.h"
#include "binary/dwarf_unit.h"
#include "binary/vaddr_list.h"

struct line_file {
    struct dwarf_value name;
    uint64_t dir;
};

typedef VEC(struct line_file) vec_line_file;

struct line_table {
    const struct dwarf_unit *unit;
    struct dwarf_format format;
    uint8_t instruction_size, line_range, opcode_base;
    int8_t line_base;
    struct cursor operand_counts, program;
    vec_line_file dirs, files;
};

struct line_position {
    uint32_t file; /* an index into the table's files */
    uint32_t line;
    bool is_known;
};

/* A unit without a table gets an empty one. So does one whose table is broken, with false. */
bool line_table_open(struct line_table *table, const struct dwarf_unit *unit);
void line_table_close(struct line_table *table);

/* Runs the table's program once. `positions` has one item for each address, zeroed. */
void line_table_find(const struct line_table *table, struct vaddr_list vaddrs,
                     struct line_position *positions);
/* Appends a file's whole path, if the table has that file. */
void line_table_add_path(const struct line_table *table, uint64_t file, struct buffer *out);
