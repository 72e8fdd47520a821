/* Undoes what another tracer's uprobes have done to a thread's registers and stack. */
#pragma once

#include "unwind/walk.h"

/* Holds the restored sample. A zeroed one is ready for use. */
struct unprobed {
    struct user_snapshot snapshot;
    struct unwind_input input;
    vec_stack_chunk chunks;
    uint64_t stepped_return_addr;
};

/* Points the walk to a copy of its input that shows the thread as the program sees it. */
void uprobes_undo(struct unprobed *unprobed, struct walk *walk);

bool uprobes_is_return_trampoline(struct walk *walk, uint64_t addr);
/* NULL if no uretprobe has replaced the word at `slot`. */
const struct hijacked_return *uprobes_find_hijacked(const struct uprobe_state *state,
                                                    uint64_t slot);
/* Splits the chunks around a word. `word` must outlive them. */
void uprobes_replace_word(struct unprobed *unprobed, uint64_t addr, const void *word);
