/* Turns a file's call frame information, from .eh_frame or else .debug_frame, into rules. */
#pragma once

#include "unwind/cfi_row.h"
#include "unwind/rule.h"

bool cfi_find_row(struct binary *binary, uint64_t vaddr, struct cfi_row *row);

/* False where the file has no usable entry for the instruction at `vaddr`. */
bool cfi_rule(struct binary *binary, uint64_t vaddr, struct rule *rule);

/* Seeks, once, a separate debug file with a .debug_frame. True if this call added one. */
bool cfi_add_debug_file(struct binary *binary);

/* Runs the RULE_GENERAL that cfi_rule gave for `vaddr`. */
bool cfi_step(const struct code_range *range, uint64_t vaddr, const struct registers *callee,
              struct stack_memory *stack, struct registers *caller);
