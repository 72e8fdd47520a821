/* Go: its own tables name and unwind its code, and its threads switch between stacks. */
#include "runtime/runtime.h"

const struct runtime go_runtime = { 0 };
