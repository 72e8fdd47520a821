/* Spells machine code through Capstone. */
#pragma once

#include "base/buffer.h"
#include "base/scope.h"
#include "binary/binary.h"

struct disassembler;

/* Keeps `binary`, whose architecture need not be this machine's. */
struct disassembler *disassembler_new(const struct binary *binary, struct error *err);
void disassembler_free(struct disassembler *disassembler);
DEFINE_FREEP(disassembler)

/*
 * Appends one instruction, and returns its size. That is 0 where even the size is unknown.
 * `target` is where a direct call or jump leads, or 0.
 */
size_t disassembler_add(struct disassembler *disassembler, uint64_t vaddr, struct buffer *out,
                        uint64_t *target);
