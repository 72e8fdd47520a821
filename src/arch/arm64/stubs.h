/* Reads the stubs of a PLT, and the veneers that lengthen a call. */
#pragma once

#include "arch/arm64/decode.h"

/* The address of the pointer that a stub at `addr` jumps through, or 0 if there is no such stub. */
uint64_t a64_slot_of_stub(const struct code *code, uint64_t addr);

/* Whether a linker made this indirect jump. Its stub has then put `pushed` bytes on the stack. */
bool a64_is_linker_jump(const struct code *code, uint64_t addr, int32_t *pushed);
