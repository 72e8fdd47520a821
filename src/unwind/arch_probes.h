/* What an architecture provides for setting probes, beside what arch.h lists. */
#pragma once

#include "abi/probes.h"
#include "base/cursor.h"

/*
 * Reads one operand of a USDT note, in the assembler's spelling, and fills in all of `argument` but
 * its size and sign. False for one that BPF cannot read, such as a symbol or a vector register.
 */
bool arch_read_operand(struct cursor text, struct usdt_argument *argument);
/* Whether the first instruction does nothing, as that of a USDT probe must. */
bool arch_is_nop(struct cursor code);
