/*
 * Keeps the code objects and thread names that BPF has sent, and numbers the frames that samples
 * hold. BPF sends each text anew in every epoch, so two epochs are all that is kept.
 */
#pragma once

#include "base/cursor.h"
#include "profile/profile.h"
#include "runtime/python/abi.h"

struct python_code_objects;

struct python_code_objects *python_code_objects_new(void);
void python_code_objects_free(struct python_code_objects *codes);
DEFINE_FREEP(python_code_objects)

/* `in` is a struct python_piece and its bytes. */
void python_code_objects_add_piece(struct python_code_objects *codes, uint64_t time_ns,
                                   struct cursor in);

/* NULL if it is not known. It lasts until the next piece is added. */
const char *python_code_objects_thread_name(const struct python_code_objects *codes, uint64_t key);

enum python_code_status {
    PYTHON_CODE_KNOWN,
    PYTHON_CODE_SHIM, /* the interpreter's own, which tracebacks leave out too */
    PYTHON_CODE_UNKNOWN,
};

/* Gives the step's function and line a number, which lasts until python_code_objects_forget_frames.
 */
enum python_code_status python_code_objects_number_frame(struct python_code_objects *codes,
                                                         const struct python_step *step,
                                                         uint32_t *number);
struct python_function {
    const char *name, *path, *package; /* a built-in one has "" for its path */
    int32_t first_line;
};

/* The same for a function that did not come from BPF. */
uint32_t python_code_objects_number_function(struct python_code_objects *codes,
                                             const struct python_function *function, uint32_t line);
/* The number of a frame like that one, whose function has more after its name. */
uint32_t python_code_objects_add_suffix(struct python_code_objects *codes, uint32_t number,
                                        const char *suffix);
/* Returns the id in `profile` of the frame with that number. */
uint32_t python_code_objects_add_frame(const struct python_code_objects *codes, uint32_t number,
                                       struct profile *profile);
void python_code_objects_forget_frames(struct python_code_objects *codes);
