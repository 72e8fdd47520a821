/* Undoes what another tracer's uprobes have done to a thread's registers and stack. */
#pragma once

#include "unwind/walk.h"

/* Holds the restored sample. A zeroed one is ready for use. */
struct unprobed {
    struct user_snapshot snapshot;
    struct unwind_input input;
    vec_stack_bytes runs;
    uint64_t stepped_return_addr;
};

/* Points the walk to a copy of its input that shows the thread as the program sees it. */
void uprobes_undo(struct unprobed *unprobed, struct walk *walk);

bool uprobes_is_return_trampoline(struct walk *walk, uint64_t addr);
