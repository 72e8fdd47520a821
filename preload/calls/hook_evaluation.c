/* Up to 3.10, every frame is run through a pointer in the interpreter's state (PEP 523). */
#include "calls/codes.h"
#include "calls/edges.h"
#include "calls/hooks.h"
#include "calls/records.h"

enum {
    /* The pointer lies within these. The offset varies with the build. */
    SEARCHED_WORDS = 256,
};

OPTIONAL_IMPORT extern char _PyEval_EvalFrameDefault[];

static void *next_evaluator;

/* A generator counts when it first runs. Closing one that never ran throws into it. */
static inline void note_frame(const struct frame *frame, int throws)
{
    if (throws || frame_instruction(frame) >= 0)
        return;
    /* These versions have one GIL, so reading needs no lock. */
    const struct code *code = table_find(&codes, (uintptr_t)frame_code(frame));
    if (!code || !code->is_known || code->is_chosen)
        count_code(frame_code(frame), frame, current_frame());
}

static PyObject *evaluate_in_3_8(struct frame *frame, int throws)
{
    note_frame(frame, throws);
    return ((__typeof__(evaluate_in_3_8) *)next_evaluator)(frame, throws);
}

static PyObject *evaluate(void *thread, struct frame *frame, int throws)
{
    note_frame(frame, throws);
    return ((__typeof__(evaluate) *)next_evaluator)(thread, frame, throws);
}

bool hook_evaluation(void)
{
    void **words = current_interpreter();
    for (size_t i = 0; i < SEARCHED_WORDS; i++) {
        if (words[i] == _PyEval_EvalFrameDefault) {
            next_evaluator = words[i];
            words[i] = layout.minor == 8 ? (void *)evaluate_in_3_8 : (void *)evaluate;
            return true;
        }
    }
    return false;
}
