/* Reads the frame of a suspended coroutine or generator, and names it as the walker's frames are.
 */
#pragma once

#include "runtime/python/code_objects.h"
#include "runtime/python/live_objects.h"

/* Where a function of asyncio's keeps the tasks that it waits for, in its first argument. */
struct python_waiting_function {
    const char *path_end, *name;
    const char *attribute; /* NULL for the argument itself */
};

/* Zeroed at first, but for the first two. */
struct python_frames {
    struct python_objects *objects;
    struct python_code_objects *codes;
    int64_t now_ns;
    struct map by_code; /* indexes into `known` */
    VEC(struct python_known_code {
        uint64_t key; /* 0 if it is no code */
        const struct python_waiting_function *waits;
    }) known;
    struct buffer name, path, piece;
};

enum python_frame_state {
    PYTHON_FRAME_UNREADABLE,
    PYTHON_FRAME_NOT_WAITING, /* it runs, or has ended */
    PYTHON_FRAME_SUSPENDED,   /* or is yet to start */
};

struct python_frame {
    uint32_t number;  /* as in code_objects.h */
    uint64_t awaited; /* 0 if it has only yielded, or not started */
    uint64_t held; /* the future, or those in a container, that it waits for in its own way; or 0 */
};

void python_frames_free(struct python_frames *frames);
/* Forgets the code objects, whose addresses may have been used again. */
void python_frames_begin(struct python_frames *frames, int64_t now_ns);
enum python_frame_state python_frames_read(struct python_frames *frames, uint64_t generator,
                                           struct python_frame *frame);
