/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* Leads from Go's system stack to the goroutine's, and back. runtime/stacks.h has the contracts. */
#pragma once

#include "runtime/go/thread.h"
#include "stack_search.h"

struct go_search {
    __u64 thread_pointer, g_register;
    __u64 g_guess;
    __u64 has_left_a_stack;
    struct go_thread thread;
};

_Static_assert(sizeof(struct go_search) <= RUNTIME_STATE_WORDS * sizeof(__u64), "it fits");

static __always_inline struct go_search *go_search_of(const struct stack_search *search)
{
    return (struct go_search *)search->runtime_state;
}

DEFINE_STEP(find_go_thread)
{
    struct stack_search *search = only_value(&stack_search_scratch);
    if (!search)
        return 1;
    struct go_search *go = go_search_of(search);
    search->has_runtime_stacks =
        read_go_thread(capture, &go->thread, go->g_guess, go->thread_pointer);
    return 1;
}

/* The g has a fixed thread-local place, unless Go is linked into another program. */
static __always_inline void go_stacks_begin(struct capture *capture, struct stack_search *search,
                                            struct task_struct *task,
                                            const struct user_snapshot *user)
{
    struct go_search *go = go_search_of(search);
    go->thread_pointer = thread_pointer(task);
    go->g_register = user->registers[GO_G_REGISTER];
    go->g_guess = go->has_left_a_stack = 0;
    if (go->thread_pointer)
        read_user(capture, &go->g_guess, sizeof(go->g_guess),
                  go->thread_pointer + GO_G_THREAD_OFFSET);
    repeat(capture, find_go_thread, 1);
    /* Without that place only the register tells, also on the process's first stack. */
    if (!GO_ALWAYS_HAS_TLS && !search->has_runtime_stacks && go->g_guess != go->g_register) {
        go->g_guess = go->g_register;
        repeat(capture, find_go_thread, 1);
    }
}

/* Then only Go's own code has it at hand, in a register, and that code runs on a stack of Go's. */
static __always_inline void go_stacks_look_again(struct capture *capture,
                                                 struct stack_search *search)
{
    struct go_search *go = go_search_of(search);
    go->g_guess = go->g_register;
    repeat(capture, find_go_thread, 1);
}

static __always_inline __u64 go_stacks_leave(struct capture *capture, struct stack_search *search)
{
    struct go_search *go = go_search_of(search);
    const struct go_g *system = &go->thread.system, *goroutine = &go->thread.goroutine;
    __u64 top, next_sp = 0;
    if (go_stack_holds(goroutine, search->sp)) {
        top = goroutine->stack_end;
        if (system->stack_end - system->saved_sp > GO_IDLE_SYSTEM_STACK_SIZE &&
            go->thread.is_pthread)
            next_sp = system->saved_sp;
    } else {
        top = !go->thread.is_pthread && go_stack_holds(system, search->sp)
                  ? system->stack_end
                  : ordinary_stack_top(capture, search);
        if (!go->has_left_a_stack)
            next_sp = go_goroutine_sp(capture, &go->thread, search->fp);
    }
    search->sp = go->has_left_a_stack ? 0 : next_sp;
    go->has_left_a_stack = true;
    return top;
}

static __always_inline void go_stacks_describe(const struct stack_search *search,
                                               struct runtime_stacks *stacks)
{
    const struct go_thread *thread = &go_search_of(search)->thread;
    const struct go_g *goroutine = &thread->goroutine;
    *stacks =
        (struct runtime_stacks){ thread->system.saved_sp, goroutine->stack_start,
                                 goroutine->stack_end, goroutine->saved_sp, goroutine->saved_ip };
#if ARCH_HAS_LINK_REGISTER
    stacks->saved_link = goroutine->saved_links[0] ?: goroutine->saved_links[1];
#endif
}
