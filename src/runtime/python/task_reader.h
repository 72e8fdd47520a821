/* Reads what each task of a living interpreter awaits, while its loop goes on. */
#pragma once

#include "runtime/python/asyncio_objects.h"
#include "runtime/python/live_frames.h"

/* Stands in a chain for an awaitable whose frames cannot be read. */
#define PYTHON_UNKNOWN_FRAME UINT32_MAX

enum python_task_state {
    PYTHON_TASK_NOT_WAITING, /* it runs, or is done */
    PYTHON_TASK_SLEEPING,
    PYTHON_TASK_RUNNABLE, /* it waits only for its turn */
    PYTHON_TASK_UNKNOWN,  /* it is no task of a known layout */
};

/* A stretch of one of the reader's vectors. */
struct python_stretch {
    size_t first, count;
};

struct python_task_reading {
    uint64_t addr, loop;
    uint64_t id; /* tells it from a later task at its address */
    enum python_task_state state;
    bool has_own_name;
    struct python_stretch frames;  /* the outermost first */
    struct python_stretch awaited; /* ids of tasks */
    struct python_stretch texts;   /* its name and the variables' values, each with a NUL */
    size_t client_size;            /* `texts` ends with so many bytes of a struct client_context */
    uint64_t digest, awaited_digest;
};

/* What is kept of an interpreter from one look to the next. */
struct python_task_memory {
    struct python_asyncio asyncio;
    struct map digests; /* by address; the lowest bit is set if the task had changed */
};

/* Zeroed at first, but for `frames` and `variables`. */
struct python_task_reader {
    struct python_objects objects;
    struct python_frames frames;
    const vec_text *variables;
    bool has_client; /* the process uses the package in clients/python */

    /* The results of the last look. */
    VEC(struct python_task_reading) readings;
    vec_u32 frame_numbers;
    vec_u64 awaited_ids;
    struct buffer texts;

    vec_u64 addrs, futures;
    struct buffer name;
};

void python_task_reader_free(struct python_task_reader *reader);

/* `objects` and `frames` must have begun. Returns as python_asyncio_list_tasks does. */
uint64_t python_task_reader_look(struct python_task_reader *reader,
                                 struct python_task_memory *memory, size_t max_tasks);
