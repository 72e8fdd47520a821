/* Unwinds Go code by its frame sizes, and follows its runtime from stack to stack. */
#pragma once

#include "unwind/walk.h"

/* False where the address is not in a function that Go's tables describe. */
bool go_rule(struct binary *binary, uint64_t vaddr, bool is_return, struct rule *rule);

/* These two are for a RULE_RUNTIME, which the functions that change stacks get. */
bool go_is_root(struct walk *walk, const struct frame_state *frame);
bool go_step(struct walk *walk, const struct frame_state *callee, struct frame_state *caller);
