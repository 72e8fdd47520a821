/* Entry points that tell which of them was called. Each architecture has its own. */
#pragma once

#include <stddef.h>

#define STUB_COUNT 16384

#define TEXT_OF(number) #number
#define EXPANDED_TEXT_OF(number) TEXT_OF(number)
#define STUB_COUNT_TEXT EXPANDED_TEXT_OF(STUB_COUNT) /* for the assembler */

__attribute__((visibility("hidden"))) extern char count_builtin_stubs[];

/* Calls stub_on_call, and jumps to what that returns, with its own five arguments. */
void *stub_at(size_t index);
void *stub_on_call(unsigned index);
