/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* Asks the runtimes that keep stacks of their own where those lie. */
#pragma once

#include "runtime/go/stacks.h"

/* At the start of a sample. Sets search->has_runtime_stacks if the thread is a runtime's. */
static __always_inline void runtime_stacks_begin(struct capture *capture,
                                                 struct stack_search *search,
                                                 struct task_struct *task,
                                                 const struct user_snapshot *user)
{
    go_stacks_begin(capture, search, task, user);
}

/* The same, once the thread has turned out to be on a stack of no known kind. */
static __always_inline void runtime_stacks_look_again(struct capture *capture,
                                                      struct stack_search *search)
{
    go_stacks_look_again(capture, search);
}

/* Returns the top of the stack at search->sp, and sets that to the next stack's, or to 0. */
static __always_inline __u64 runtime_stacks_leave(struct capture *capture,
                                                  struct stack_search *search)
{
    return go_stacks_leave(capture, search);
}

static __always_inline void runtime_stacks_describe(const struct stack_search *search,
                                                    struct runtime_stacks *stacks)
{
    go_stacks_describe(search, stacks);
}
