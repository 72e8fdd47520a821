/* Follows the threads that run an event loop, and looks at their suspended tasks for wall mode. */
#pragma once

#include "runtime/python/stacks.h"
#include "runtime/python/task_reader.h"

enum python_loop_trouble {
    PYTHON_LOOP_FORBIDDEN,
    PYTHON_LOOP_UNKNOWN_LAYOUT,
    PYTHON_LOOP_FOREIGN_TASKS,
    PYTHON_LOOP_SAMPLED,
    PYTHON_LOOP_TOO_LARGE,
    PYTHON_LOOP_TROUBLE_COUNT,
};

struct python_loops {
    const struct runtime_host *host;
    bool is_watching;
    struct map interpreters; /* by process and address */
    struct map threads;      /* the key of each one's interpreter, by TID */
    struct python_task_reader reader;
    uint32_t troubled_pids[PYTHON_LOOP_TROUBLE_COUNT]; /* the last of each kind, or 0 */
};

/* `loops` starts zeroed. */
void python_loops_init(struct python_loops *loops, const struct runtime_host *host,
                       struct python_code_objects *codes);
void python_loops_free(struct python_loops *loops);
void python_loops_forget_tally(struct python_loops *loops);

/* Call for every sample, with its labels. */
void python_loops_note_sample(struct python_loops *loops, const struct python_stacks *stacks,
                              const struct sample_record *record, const struct context *context);
/* As find_waiting_tasks in struct runtime. */
void python_loops_look(struct python_loops *loops, vec_waiting_task *found);
void python_loops_add_notices(const struct python_loops *loops, struct profile *profile);
