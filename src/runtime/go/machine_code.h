/* Reads from the assembly of Go's runtime what its tables do not tell. */
#pragma once

#include "unwind/code.h"

/* Whether threads keep their state where BPF reads it. True also for a file without Go's runtime.
 */
bool go_threads_are_readable(struct binary *binary);

bool go_can_return_to(const struct code *code, uint64_t vaddr);

/* Where asmcgocall keeps its two words, from the stack pointer, given where C returns to in it. */
bool go_find_words_of_asmcgocall(const struct code *code, uint64_t vaddr, int16_t *offset);
