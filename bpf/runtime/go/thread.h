/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* Recognises a thread of Go's runtime, and reads where its two stacks are. */
#pragma once

#include "arch.h"
#include "runtime/go/abi.h"

enum {
    GO_M_SIZE = 2048, /* no less than that of struct m */
    /* A thread that runs a goroutine has left less than this on its system stack, unless C has
     * called back. */
    GO_IDLE_SYSTEM_STACK_SIZE = 160,
};

struct go_thread {
    struct go_g system, goroutine; /* zero where there is none */
    __u64 goroutine_addr;
    __u32 runs_goroutine; /* as far as the runtime knows: the vDSO runs on the system stack */
    __u32 is_pthread;
};

/* Reading an unmapped address takes a page fault, so numbers and text are turned away first. */
static __always_inline bool may_be_go_pointer(__u64 addr)
{
    return addr % 8 == 0 && addr >= GO_LOWEST_ADDR && may_be_user_addr(addr);
}

static __always_inline bool read_go_g(const struct capture *capture, struct go_g *g, __u64 addr)
{
    return may_be_go_pointer(addr) && !read_user(capture, g, sizeof(*g), addr) &&
           g->stack_start < g->stack_end && g->guards[0] > g->stack_start &&
           may_be_go_pointer(g->m);
}

/* `g_addr` is only a guess. It is taken if the m that it points to points back. */
static __always_inline bool read_go_thread(const struct capture *capture, struct go_thread *thread,
                                           __u64 g_addr, __u64 thread_pointer)
{
    if (!read_go_g(capture, &thread->system, g_addr))
        return false;
    __u64 m = thread->system.m, system_g = 0, candidates[2];
    read_user(capture, &system_g, sizeof(system_g), m);
    if (!read_go_g(capture, &thread->system, system_g) || thread->system.m != m ||
        read_user(capture, candidates, sizeof(candidates), m + GO_M_CURRENT_G))
        return false;

    struct go_g *goroutine = &thread->goroutine;
    if (read_go_g(capture, goroutine, candidates[1]) && goroutine->m == m) {
        thread->goroutine_addr = candidates[1];
    } else if (read_go_g(capture, goroutine, candidates[0]) && goroutine->m == m) {
        thread->goroutine_addr = candidates[0];
    } else {
        thread->goroutine_addr = 0;
        *goroutine = (struct go_g){ 0 };
    }
    thread->runs_goroutine = g_addr == candidates[0] || g_addr == candidates[1];
    /* Without cgo, the thread pointer leads into the m, or there is none. */
    thread->is_pthread = GO_ALWAYS_HAS_TLS ? thread_pointer - m >= GO_M_SIZE : thread_pointer != 0;
    return true;
}

static __always_inline bool go_stack_holds(const struct go_g *g, __u64 addr)
{
    return addr - g->stack_start < g->stack_end - g->stack_start;
}

/* Where the goroutine's live stack begins, while the thread is on its system stack. */
static __always_inline __u64 go_goroutine_sp(const struct capture *capture,
                                             const struct go_thread *thread, __u64 frame_pointer)
{
    const struct go_g *goroutine = &thread->goroutine;
    bool is_saved = go_stack_holds(goroutine, goroutine->saved_sp);
    if (is_saved && !thread->runs_goroutine)
        return goroutine->saved_sp;
    /* A call of the vDSO saves nothing in the g, but its frame pointers lead back. */
    for (int hops = 0; hops < 3 && go_stack_holds(&thread->system, frame_pointer); hops++)
        read_user(capture, &frame_pointer, sizeof(frame_pointer), frame_pointer);
    if (!go_stack_holds(goroutine, frame_pointer))
        return goroutine->stack_start;
    return is_saved && goroutine->saved_sp < frame_pointer ? goroutine->saved_sp : frame_pointer;
}
