/* Tells the interpreter's C frames that only pass a call along from those that do work. */
#pragma once

#include "binary/binary.h"
#include "profile/profile.h"

/* Serves one profile. */
struct python_plumbing;

struct python_plumbing *python_plumbing_new(struct profile *profile);
void python_plumbing_free(struct python_plumbing *plumbing);
DEFINE_FREEP(python_plumbing)

/* Names a file whose frames may be plumbing. It must outlive `plumbing`. */
void python_plumbing_add_interpreter(struct python_plumbing *plumbing, struct binary *binary);

/*
 * Replaces frames of a named stack, root first, by ones that have FRAME_INTERPRETER. A built-in
 * function without a symbol gets the name that Python calls it by.
 */
void python_plumbing_mark(struct python_plumbing *plumbing, uint32_t *frames, size_t count);
