/* All the runtimes of one recording. Each function calls its namesake in struct runtime. */
#pragma once

#include "runtime/runtime.h"

struct runtimes {
    struct runtime_host host;
    void *states[RUNTIME_COUNT];
};

/* The hooks of all, for the layers below. A walk's contexts are the `states`. */
struct unwind_runtimes runtimes_for_unwinder(void);
struct symbol_runtimes runtimes_for_symbolizer(void);

/* They observe the host's processes, which must be freed before they stop. */
void runtimes_start(struct runtimes *runtimes, struct runtime_host host);
void runtimes_stop(struct runtimes *runtimes);
void runtimes_forget_tally(struct runtimes *runtimes);

/* Appends the descriptors that they set. */
int runtimes_open_channels(struct runtimes *runtimes, vec_u32 *fds, struct error *err);
void runtimes_on_moment(struct runtimes *runtimes, enum runtime_moment moment);

/* `path` may be NULL. */
void runtimes_on_command(struct runtimes *runtimes, const char *path);
/* For a process that had started others before the recording began, once its mappings are known. */
void runtimes_on_running_parent(struct runtimes *runtimes, const struct process *process);
/* Ignores a record that is no runtime's. */
void runtimes_on_piece(struct runtimes *runtimes, struct ring_record record);

void runtimes_begin_sample(struct runtimes *runtimes, const struct raw_sample *sample,
                           const vec_unwound_frame *frames);
/* The latest of the answers, which suits all. */
int64_t runtimes_date_code(struct runtimes *runtimes, struct process *process, int64_t time_ns);
void runtimes_interleave(struct runtimes *runtimes, struct user_stack *stack);
void runtimes_label(struct runtimes *runtimes, const struct sample_record *record,
                    struct context *context);

/* Takes the struct runtimes, as a mode's host has it. */
void runtimes_find_waiting_tasks(void *runtimes, vec_waiting_task *found);

void runtimes_add_notices(struct runtimes *runtimes, struct profile *profile);
void runtimes_begin_export(struct runtimes *runtimes, struct symbolizer *symbolizer,
                           struct profile *profile);
uint32_t runtimes_name_site(struct runtimes *runtimes, const struct site *site);
bool runtimes_name_origin(struct runtimes *runtimes, const struct origin *origin,
                          struct symbol_query *queries, size_t count);
void runtimes_rename_frames(struct runtimes *runtimes, uint32_t stack, uint32_t *names,
                            size_t count);
void runtimes_edit_stack(struct runtimes *runtimes, uint32_t *frames, size_t count);
void runtimes_end_export(struct runtimes *runtimes);

/* NULL for an end that is no runtime's. */
const char *runtimes_cut_advice(enum stack_end end);
/* Each text is the first that fits the process. */
struct jit_advice runtimes_jit_advice(const char *process_name);
