/* Tells the interpreter's C frames that only pass a call along from those that do work. */
#pragma once

#include "binary/binary.h"
#include "profile/profile.h"

/* Serves one profile. */
struct python_hidden_frames;

struct python_hidden_frames *python_hidden_frames_new(struct profile *profile);
void python_hidden_frames_free(struct python_hidden_frames *hiding);
DEFINE_FREEP(python_hidden_frames)

/* Names a file whose frames may be plumbing. It must outlive `hiding`. */
void python_hidden_frames_add_interpreter(struct python_hidden_frames *hiding,
                                          struct binary *binary);

/*
 * Replaces frames of a named stack, root first, by ones that have FRAME_INTERPRETER. A built-in
 * function without a symbol gets the name that Python calls it by.
 */
void python_hidden_frames_mark(struct python_hidden_frames *hiding, uint32_t *frames, size_t count);
