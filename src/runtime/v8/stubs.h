/* The members of struct unwind_hooks, for those of V8's stubs that no general rule can leave. */
#pragma once

#include "unwind/hooks.h"

bool v8_find_rule(struct binary *binary, uint64_t vaddr, bool is_return, struct rule *rule);
bool v8_is_root(struct walk *walk, const struct frame_state *frame);
bool v8_step(struct walk *walk, const struct frame_state *callee, struct frame_state *caller);
