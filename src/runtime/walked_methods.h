/* Tells with which native frame a method that is written in C begins. */
#pragma once

#include "base/map.h"
#include "runtime/walked_file.h"

/* It starts zeroed but for its language. */
struct walked_methods {
    const struct walked_language *language;
    struct map verdicts; /* by file and vaddr */
};

void walked_methods_free(struct walked_methods *methods);

/*
 * Whether a frame of the interpreter is calling a method. This holds also where the method's
 * function has jumped to another, and so has left no frame.
 */
bool walked_methods_is_call(struct walked_methods *methods, const struct unwound_frame *caller);

/* For what compiled code has called. */
bool frame_is_in_function(const struct unwound_frame *frame, uint64_t function_addr);
