/* What is known of each code object, and the records that stand for its frames. */
#pragma once

#include "calls/cpython.h"
#include "calls/table.h"

struct code {
    bool is_known; /* false once it is freed, when another may take its address */
    bool is_chosen, is_shim, has_arguments;
    bool is_prepared;                     /* for hook_prologue.c */
    uint32_t function;                    /* its record, or 0 until it is needed */
    uint16_t slots[PYTHON_MAX_ARGUMENTS]; /* of its frames, counted from 1; or 0 */
};

/* Where a frame is. */
struct place {
    uint32_t function; /* with its arguments; 0 if there is no room for its record */
    uint32_t line;
    uint32_t offset; /* in the bytecode */
    bool has_arguments;
};

extern struct table codes;
/* Changes whenever a known code object is freed. What holds such addresses is then stale. */
extern uint32_t codes_epoch;
/* The code of the frame that, from 3.13, lies below a specialised call of __init__; once seen. */
extern PyObject *shim_code;

void codes_start(void);
/* In the child of a fork. */
void codes_forget(void);

/* These need the lock. */

/* Never NULL. */
struct code *code_of(PyObject *object);
/* `frame` may be NULL, for code that is about to run. */
struct place place_of_start(PyObject *object, const struct frame *frame);
/* Moves `frame` past those of the interpreter's own, and returns false if none is left. */
bool place_of_frame(struct frame **frame, struct place *place);
/* `path` and `package` may be NULL. */
uint32_t function_record(const char *name, const PyObject *path, const PyObject *package,
                         int first_line);

/* The first frame from this one on that is not known to be the interpreter's own; or NULL. */
static inline struct frame *skip_shims(struct frame *frame)
{
    while (frame && layout.entry_owner &&
           (member(uint8_t, frame, layout.frame_owner) >= layout.entry_owner ||
            frame_code(frame) == shim_code))
        frame = frame_previous(frame);
    return frame;
}
