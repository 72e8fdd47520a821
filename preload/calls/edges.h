/*
 * Counts a call. Each edge, which is a call site with its callee in one context, adds to the
 * counter of one whole stack. Some of its calls walk the stack and choose the counter anew: at
 * first all, and then ever fewer, at random. So an edge's total is exact, and its stacks are a fair
 * sample.
 */
#pragma once

#include "calls/cpython.h"

/* A function in C. */
struct builtin {
    const char *name;
    uint32_t function, fork_count; /* its record, and the process in which that holds */
};

/* `frame` is the code's own, or NULL if it has none yet. Returns false if it is not chosen. */
bool count_code(PyObject *object, const struct frame *frame, struct frame *caller);
void count_builtin(struct builtin *builtin);

/* In the child of a fork. */
void edges_forget(void);
