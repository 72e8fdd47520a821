/* Reads from the assembly of Go's runtime what its tables do not tell. */
#pragma once

#include "runtime/go/gopclntab.h"
#include "unwind/code.h"

/* Whether threads keep their state where BPF reads it. True also for a file without Go's runtime.
 */
bool go_threads_are_readable(struct binary *binary);
/* The same, worked out anew. This and all below are in the file of each architecture. */
bool go_has_known_offsets(struct binary *binary);

/* Finds the instruction by which a function sets a late member of its g, and that member's offset.
 */
bool go_find_store_into_g(const struct binary *binary, const struct go_function *function,
                          uint64_t *vaddr, uint32_t *offset);

bool go_can_return_to(const struct code *code, uint64_t vaddr);

/* Where asmcgocall keeps its two words, from the stack pointer, given where C returns to in it. */
bool go_find_words_of_asmcgocall(const struct code *code, uint64_t vaddr, int16_t *offset);

/* Whether the code has just dropped its frame, although the table still gives it one. */
bool go_has_dropped_frame(const struct code *code, uint64_t vaddr);
