/* Puts a walker's frames among a sample's native ones, each before the eval loop that runs it. */
#pragma once

#include "abi/walked.h"
#include "base/vec.h"

enum native_role {
    NATIVE_OTHER,
    NATIVE_INTERPRETER,
    NATIVE_LOOP,
    NATIVE_MAIN_CALLER, /* see struct interpreter_file */
};

/* Both lists start at the leaf. */
struct walked_stack {
    VEC(enum native_role) natives;
    VEC(struct walked_entry) entries;
    bool natives_are_whole, entries_are_whole;
    /* Whether a WALKED_NATIVE_METHOD begins with that native frame. May be NULL. */
    bool (*starts_method)(void *context, size_t native, uint64_t function_addr);
    void *context;
};

struct merged_frame {
    uint32_t index; /* in `entries` or in `natives` */
    bool is_entry;
};

typedef VEC(struct merged_frame) vec_merged_frame;

size_t walked_count_loops(const struct walked_stack *stack);
/* Replaces `merged` with the stack. Returns false if the two lists contradict each other. */
bool walked_merge(const struct walked_stack *stack, vec_merged_frame *merged);
