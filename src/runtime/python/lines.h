/* Decodes a code object's line table, of which CPython has had three kinds. */
#pragma once

#include "base/cursor.h"
#include "base/vec.h"

/* The bytecode before `end`, from the end of the previous range. */
struct python_line_range {
    uint32_t end;
    uint32_t line; /* 0 for instructions that the compiler made up */
};

typedef VEC(struct python_line_range) python_lines;

/* Appends the ranges, up to the first entry that makes no sense. */
void python_lines_decode(python_lines *lines, struct cursor table, unsigned minor,
                         int32_t first_line);
/* 0 if the table does not reach `instruction`, which counts in bytes. */
uint32_t python_lines_find(const python_lines *lines, uint32_t instruction);
