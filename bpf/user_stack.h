/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/*
 * Finds the live part of each stack that a thread is using, and has it copied. One stack can lead
 * to another: a signal's to the interrupted one, and Go's system stack to a goroutine's and back.
 */
#pragma once

#include "go_stack.h"
#include "stack_copy.h"

enum {
    MAX_STACKS = 4,
    /* A stack pointer further than this from a known top is on some other stack. */
    MAX_TOP_DISTANCE = 64 << 20,
    /* Of a stack that is over the limit, this much of the root end is copied too. It makes the
     * stack whole if the bulk is one large local array. */
    ROOT_END_SIZE = 2 * STACK_CHUNK_SIZE,
};

/* The kernel's signal frame lies below the saved vector registers, and points to them. */
enum {
    VECTOR_STATE_ALIGNMENT = 64,
    MIN_VECTOR_STATE_SIZE = 512,
    VECTOR_STATE_ROUNDS = 14,           /* squared, they cover over 12 KiB; AMX needs 11 */
    SIGNAL_VECTOR_STATE_POINTER = -224, /* these count from the vector registers */
    SIGNAL_SP = -288,
    SIGNAL_BP = -328,
};

/* glibc's struct pthread lies at the thread pointer. */
enum {
    PTHREAD_CLEANUP_BUFFER = 0x300, /* the outermost lies in start_thread's frame */
    CLEANUP_BUFFER_PREVIOUS = 72,
    START_THREAD_FRAME_SIZE = 1024,
    PTHREAD_SEARCH_START = 0x600, /* the stack's address and size move between releases */
    PTHREAD_SEARCH_WORDS = 64,
    PTHREAD_MAX_SIZE = 8192,
};

struct stack_search {
    __u64 sp, bp; /* on the stack to copy next; sp is 0 if there is none */
    __u64 first_stack_top, thread_pointer, go_register;
    __u64 go_guess; /* of the address of Go's g */
    __u64 signal_stack_start, signal_stack_end;
    __u64 vector_state_addr;
    __u64 stack_block, pthread_index;
    __u64 thread_stack_top; /* once it is known that the thread's own stack is in use */
    __u64 cut_stack_top;    /* of a stack whose root end is still to be copied */
    __u32 is_main_thread, is_go, has_left_go_stack, is_over_limit;
    struct go_thread go;
    __u64 pthread_words[PTHREAD_SEARCH_WORDS + 1];
};

DEFINE_PER_CPU(stack_search_scratch, struct stack_search);

DEFINE_STEP(find_go_thread)
{
    struct stack_search *search = only_value(&stack_search_scratch);
    if (search)
        search->is_go =
            read_go_thread(capture, &search->go, search->go_guess, search->thread_pointer);
    return 1;
}

/*
 * The g is the last thread-local word, unless Go is linked into another program. Then only Go's own
 * code has it at hand, in a register, and that code runs on a stack of Go's.
 */
static __always_inline void find_go_in_thread_storage(struct capture *capture,
                                                      struct stack_search *search)
{
    if (search->thread_pointer)
        read_user(capture, &search->go_guess, sizeof(search->go_guess),
                  search->thread_pointer - sizeof(search->go_guess));
    repeat(capture, find_go_thread, 1);
}

static __always_inline void find_go_in_register(struct capture *capture,
                                                struct stack_search *search)
{
    search->go_guess = search->go_register;
    repeat(capture, find_go_thread, 1);
}

DEFINE_STEP(try_signal_frame)
{
    struct stack_search *search = only_value(&stack_search_scratch);
    __u64 pointer;
    if (!search)
        return 1;
    __u64 addr = search->vector_state_addr;
    if (read_user(capture, &pointer, sizeof(pointer), addr + SIGNAL_VECTOR_STATE_POINTER))
        pointer = 0;
    if (pointer != addr) {
        search->vector_state_addr -= VECTOR_STATE_ALIGNMENT;
        return addr < search->signal_stack_start;
    }
    read_user(capture, &search->sp, sizeof(search->sp), addr + SIGNAL_SP);
    read_user(capture, &search->bp, sizeof(search->bp), addr + SIGNAL_BP);
    return 1;
}

DEFINE_STEP(find_interrupted_stack)
{
    repeat(capture, try_signal_frame, VECTOR_STATE_ROUNDS);
    const struct stack_search *search = only_value(&stack_search_scratch);
    return !search || search->sp || search->vector_state_addr < search->signal_stack_start;
}

/* Looks for the address and the size of a block that ends with the struct pthread. */
DEFINE_STEP(find_stack_block)
{
    struct stack_search *search = only_value(&stack_search_scratch);
    if (!search)
        return 1;
    const __u64 *words =
        search->pthread_words + (search->pthread_index & (PTHREAD_SEARCH_WORDS - WORDS_PER_STEP));
    search->pthread_index += WORDS_PER_STEP;
    for (int i = 0; i < WORDS_PER_STEP; i++) {
        if (words[i] + words[i + 1] - search->thread_pointer < PTHREAD_MAX_SIZE &&
            words[i + 1] - PTHREAD_MAX_SIZE < words[i]) {
            search->stack_block = words[i];
            return 1;
        }
    }
    return 0;
}

/*
 * A thread's stack ends below its thread pointer, but what lies far below may be a coroutine's
 * stack, and much of what lies between may be thread-local data. glibc's records tell.
 */
DEFINE_STEP(check_far_thread_stack)
{
    struct stack_search *search = only_value(&stack_search_scratch);
    if (!search)
        return 1;
    __u64 pthread = search->thread_pointer, sp = search->sp;
    /* A child forked from a pthread is a main thread that stays on that stack. */
    search->thread_stack_top = search->is_main_thread ? 0 : pthread;
    if (read_user(capture, search->pthread_words, sizeof(search->pthread_words),
                  pthread + PTHREAD_SEARCH_START))
        return 1;
    repeat(capture, find_stack_block, PTHREAD_SEARCH_WORDS / WORDS_PER_STEP);
    if (!search->stack_block)
        return 1;
    search->thread_stack_top = sp >= search->stack_block ? pthread : 0;

    __u64 buffer = 0, previous = 1;
    read_user(capture, &buffer, sizeof(buffer), pthread + PTHREAD_CLEANUP_BUFFER);
    if (search->thread_stack_top && buffer > sp && buffer < pthread - START_THREAD_FRAME_SIZE &&
        !read_user(capture, &previous, sizeof(previous), buffer + CLEANUP_BUFFER_PREVIOUS) &&
        !previous)
        search->thread_stack_top = buffer + START_THREAD_FRAME_SIZE;
    return 1;
}

/* The top of the process's first stack or of the thread's own, or 0 if sp is on neither. */
static __always_inline __u64 ordinary_stack_top(struct capture *capture,
                                                struct stack_search *search)
{
    __u64 to_first = search->first_stack_top - search->sp;
    __u64 to_thread = search->thread_pointer - search->sp;
    if (to_first <= to_thread)
        return to_first < MAX_TOP_DISTANCE ? search->first_stack_top : 0;
    if (to_thread < STACK_CHUNK_SIZE)
        search->thread_stack_top = search->thread_pointer;
    else if (to_thread < MAX_TOP_DISTANCE)
        repeat(capture, check_far_thread_stack, 1);
    return search->thread_stack_top;
}

/* These return the top of the stack at search->sp, and set that to the next stack's. */
static __always_inline __u64 leave_signal_stack(struct capture *capture,
                                                struct stack_search *search)
{
    __u64 top = search->signal_stack_end;
    search->sp = 0;
    search->vector_state_addr = (top - MIN_VECTOR_STATE_SIZE) & -(__u64)VECTOR_STATE_ALIGNMENT;
    repeat(capture, find_interrupted_stack, VECTOR_STATE_ROUNDS);
    search->signal_stack_end = 0;
    return top;
}

static __always_inline __u64 leave_go_stack(struct capture *capture, struct stack_search *search)
{
    const struct go_g *system = &search->go.system, *goroutine = &search->go.goroutine;
    __u64 top, next_sp = 0;
    if (go_stack_holds(goroutine, search->sp)) {
        top = goroutine->stack_end;
        if (system->stack_end - system->saved_sp > GO_IDLE_SYSTEM_STACK_SIZE &&
            search->go.is_pthread)
            next_sp = system->saved_sp;
    } else {
        top = !search->go.is_pthread && go_stack_holds(system, search->sp)
                  ? system->stack_end
                  : ordinary_stack_top(capture, search);
        if (!search->has_left_go_stack)
            next_sp = go_goroutine_sp(capture, &search->go, search->bp);
    }
    search->sp = search->has_left_go_stack ? 0 : next_sp;
    search->has_left_go_stack = true;
    return top;
}

static __always_inline __u64 leave_stack(struct capture *capture, struct stack_search *search)
{
    if (search->sp >= search->signal_stack_start && search->sp < search->signal_stack_end)
        return leave_signal_stack(capture, search);
    if (!search->is_go) {
        __u64 top = ordinary_stack_top(capture, search);
        if (!top)
            find_go_in_register(capture, search);
        if (!search->is_go) {
            search->sp = 0;
            return top;
        }
    }
    return leave_go_stack(capture, search);
}

DEFINE_STEP(aim_at_next_span)
{
    struct stack_search *search = only_value(&stack_search_scratch);
    struct stack_copy *copy = only_value(&stack_scratch);
    if (!search || !copy)
        return 1;
    if (search->cut_stack_top) {
        stack_copy_aim(copy, search->cut_stack_top - ROOT_END_SIZE, search->cut_stack_top);
        search->cut_stack_top = 0;
        return 1;
    }
    __u64 start = search->sp - RED_ZONE_SIZE;
    __u64 top = leave_stack(capture, search);
    stack_copy_aim(copy, start, top);
    if (top && top - start > MAX_STACK_SIZE)
        search->cut_stack_top = top;
    return 1;
}

DEFINE_STEP(copy_next_span)
{
    struct stack_search *search = only_value(&stack_search_scratch);
    struct stack_copy *copy = only_value(&stack_scratch);
    if (!search || !copy)
        return 1;
    repeat(capture, aim_at_next_span, 1);
    repeat(capture, copy_chunks, COPY_ROUNDS);
    if (search->cut_stack_top || (copy->may_extend_to && copy->absent_pages_left))
        search->is_over_limit = true;
    return copy->ring_full || !(search->sp || search->cut_stack_top);
}

static __always_inline void begin_stack_search(struct stack_search *search,
                                               struct task_struct *task,
                                               const struct user_snapshot *user)
{
    __builtin_memset(search, 0, offsetof(struct stack_search, go));
    search->sp = user->registers[REGISTER_SP];
    search->bp = user->registers[REGISTER_BP];
    search->go_register = user->registers[REGISTER_R14];
    search->first_stack_top = user->first_stack_top;
    search->thread_pointer = thread_pointer(task);
    search->signal_stack_start = task->sas_ss_sp;
    search->signal_stack_end = task->sas_ss_sp + task->sas_ss_size;
    search->is_main_thread = task->pid == task->tgid;
}

static __always_inline void describe_stacks(const struct stack_search *search,
                                            struct user_snapshot *user)
{
    user->thread_stack_top = search->thread_stack_top;
    user->go = (struct go_snapshot){ 0 };
    if (!search->is_go)
        return;
    const struct go_g *goroutine = &search->go.goroutine;
    user->go =
        (struct go_snapshot){ search->go.system.saved_sp, goroutine->stack_start,
                              goroutine->stack_end, goroutine->saved_sp, goroutine->saved_ip };
}

/* Returns false if the ring had room for none of it. */
static __always_inline bool send_user_stack(struct capture *capture, struct task_struct *task,
                                            struct user_snapshot *user)
{
    struct stack_search *search = only_value(&stack_search_scratch);
    struct stack_copy *copy = only_value(&stack_scratch);
    if (!search || !copy)
        return false;
    begin_stack_search(search, task, user);
    copy->code_start = BPF_CORE_READ(task, mm, start_code);
    copy->code_end = BPF_CORE_READ(task, mm, end_code);
    read_user(capture, user->code, sizeof(user->code), user->registers[REGISTER_IP]);
    copy->parts_sent = copy->ring_full = 0;
    find_go_in_thread_storage(capture, search);
    repeat(capture, copy_next_span, MAX_STACKS);

    describe_stacks(search, user);
    if (copy->ring_full)
        user->flags |= SNAPSHOT_RING_FULL;
    else if (search->is_over_limit)
        user->flags |= SNAPSHOT_OVER_LIMIT;
    return copy->parts_sent || !copy->ring_full;
}
