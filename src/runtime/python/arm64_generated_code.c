/* The trampolines of -X perf keep frame records, so the unwinder's own guesses leave them. */
#include "runtime/python/generated_code.h"

bool python_generated_step(void *context, struct walk *walk, const struct frame_state *callee,
                           struct frame_state *caller)
{
    return false;
}
