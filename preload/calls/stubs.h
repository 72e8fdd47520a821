/* Entry points that tell which of them was called. Each architecture has its own. */
#pragma once

#include <stddef.h>

#define STUB_COUNT 16384

/* Calls stub_on_call, and jumps to what that returns, with its own five arguments. */
void *stub_at(size_t index);
void *stub_on_call(unsigned index);
