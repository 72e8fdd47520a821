/* CPython: a BPF walker sends its frames, which are put among the native ones. */
#include "runtime/runtime.h"

#include "base/alloc.h"
#include "base/text.h"
#include "binary/exports.h"
#include "runtime/python/bpf_maps.h"
#include "runtime/python/counts.h"
#include "runtime/python/hidden_frames.h"
#include "runtime/python/interpreter.h"
#include "runtime/python/loops.h"
#include "runtime/python/stacks.h"
#include "runtime/python/variables.h"

struct python {
    const struct runtime_host *host;
    struct python_stacks stacks;
    struct python_counts *counts; /* or NULL */
    struct python_variables variables;
    struct python_loops loops;

    /* During an export. */
    struct profile *profile;
    struct python_hidden_frames *hidden;
};

static void *start(const struct runtime_host *host)
{
    struct python *python = alloc_one(struct python);
    python->host = host;
    python_stacks_init(&python->stacks);
    python->stacks.arguments.host = host;
    python_loops_init(&python->loops, host, python->stacks.codes);
    return python;
}

static void stop(void *state)
{
    struct python *python = state;
    python_counts_free(python->counts);
    python_loops_free(&python->loops);
    python_stacks_free(&python->stacks);
    free(python);
}

static void forget_tally(void *state)
{
    python_stacks_clear(&((struct python *)state)->stacks);
    python_loops_forget_tally(&((struct python *)state)->loops);
}

static void on_command(void *state, struct binary *binary)
{
    struct python *python = state;
    python_variables_tell_walker(&python->variables, python->host);
    python_arguments_tell_walker(&python->stacks.arguments);
    python_maps_note_command(python->host->programs, binary);
}

static void on_mapped(void *state, struct process *process, const struct mapping *mapping)
{
    struct python *python = state;
    python_variables_tell_walker(&python->variables, python->host);
    python_arguments_tell_walker(&python->stacks.arguments);
    python_maps_note_mapping(python->host->programs, process, mapping);
    python_counts_on_mapped(python->counts, process, mapping);
}

static void on_forked(void *state, struct process *child, struct process *parent)
{
    python_counts_on_forked(((struct python *)state)->counts, child);
}

static void on_ended(void *state, struct process *process, int64_t time_ns, bool by_exec)
{
    python_counts_on_ended(((struct python *)state)->counts, process, false);
}

static void detach_process(void *state, struct process *process)
{
    python_counts_on_ended(((struct python *)state)->counts, process, true);
}

static int open_channel(void *state, int *fd, struct error *err)
{
    struct python *python = state;
    python->counts =
        python_counts_new(python->host, python->stacks.codes, &python->stacks.arguments);
    return python_counts_open(python->counts, fd, err);
}

static void on_moment(void *state, enum runtime_moment moment)
{
    python_counts_on_moment(((struct python *)state)->counts, moment);
}

static void on_piece(void *state, struct ring_record record)
{
    python_stacks_add_piece(&((struct python *)state)->stacks, record);
}

static void begin_sample(void *state, const struct raw_sample *sample,
                         const vec_unwound_frame *frames)
{
    python_stacks_begin(&((struct python *)state)->stacks, sample, frames);
}

static bool step(void *state, struct walk *walk, const struct frame_state *callee,
                 struct frame_state *caller)
{
    struct python_stacks *stacks = &((struct python *)state)->stacks;
    /* Only from 3.12 on does CPython generate code. */
    return stacks->last_part.minor >= 12 &&
           python_generated_step(&stacks->generated, walk, callee, caller);
}

static void interleave(void *state, struct user_stack *stack)
{
    struct python *python = state;
    stack->end = python_stacks_interleave(&python->stacks, stack, python->host);
}

static void label(void *state, const struct sample_record *record, struct context *context)
{
    struct python *python = state;
    python->variables.has_met_python |= python->stacks.steps.len > 0;
    if (python->stacks.steps.len)
        python_counts_on_frames(python->counts, record->id.pid);
    python_stacks_label(&python->stacks, record, python->host->tally, context);
    python_loops_note_sample(&python->loops, &python->stacks, record, context);
}

static void find_waiting_tasks(void *state, vec_waiting_task *found)
{
    python_loops_look(&((struct python *)state)->loops, found);
}

static void add_notices(void *state, struct profile *profile)
{
    struct python *python = state;
    python_loops_add_notices(&python->loops, profile);
    python_variables_add_notices(&python->variables, python->host, profile);
    python_arguments_add_notices(&python->stacks.arguments, profile);
    python_counts_add_notices(python->counts, profile);
    map_for_each(held, &python->host->tally->origins) {
        const struct origin *origin = held->pointer;
        const struct interpreter *interpreter =
            origin->binary ? interpreter_of(origin->binary) : NULL;
        if (interpreter && interpreter->objection)
            runtime_note_unread(profile, interpreter->name, origin, interpreter->objection);
    }
}

static void begin_export(void *state, struct symbolizer *symbolizer, struct profile *profile)
{
    struct python *python = state;
    python->profile = profile;
    python->hidden = python_hidden_frames_new(profile);
}

static uint32_t name_site(void *state, uint64_t number)
{
    const struct python *python = state;
    uint32_t frame = python_stacks_add_frame(&python->stacks, number, python->profile);
    return profile_add_stack(python->profile, &frame, 1);
}

/* The interpreter's native frames are named like any others, and some are hidden afterwards. */
static bool name_origin(void *state, const struct origin *origin, struct symbol_query *queries,
                        size_t count)
{
    if (origin->binary)
        python_hidden_frames_add_interpreter(((struct python *)state)->hidden, origin->binary);
    return false;
}

static void edit_stack(void *state, uint32_t *frames, size_t count)
{
    python_hidden_frames_mark(((struct python *)state)->hidden, frames, count);
}

static void end_export(void *state)
{
    python_hidden_frames_free(take_pointer(((struct python *)state)->hidden));
}

static bool is_interpreter(struct binary *binary)
{
    struct binary_symbol symbol;
    return binary_find_export(binary, "Py_Initialize", &symbol) ||
           (binary_needs_library(binary, "libpython") &&
            binary_imports_any(binary, (const char *[]){ "Py_BytesMain" }, 1));
}

static char *debian_package(const char *file_name)
{
    if (!text_starts_with(file_name, "python3.") && !text_starts_with(file_name, "libpython3."))
        return NULL;
    return alloc_printf("python3.%ld-dbg", strtol(strchr(file_name, '.') + 1, NULL, 10));
}

static const struct jit_advice jit_advice[] = {
    { "python",
      JIT_UNFOLLOWED "turn off what generates it, as with PYTHON_JIT=0 for CPython's own JIT or "
                     "NUMBA_DISABLE_JIT=1 for numba",
      "to see the Python code instead, turn off what generates it, as with PYTHON_JIT=0 or "
      "NUMBA_DISABLE_JIT=1" },
    { 0 },
};

const struct runtime python_runtime = {
    .start = start,
    .stop = stop,
    .forget_tally = forget_tally,
    .on_command = on_command,
    .observer.on_mapped = on_mapped,
    .observer.on_forked = on_forked,
    .observer.on_ended = on_ended,
    .observer.detach_process = detach_process,
    .open_channel = open_channel,
    .on_moment = on_moment,
    .on_piece = on_piece,
    .begin_sample = begin_sample,
    .unwind = { .step_generated = step },
    .interleave = interleave,
    .label = label,
    .find_waiting_tasks = find_waiting_tasks,
    .add_notices = add_notices,
    .begin_export = begin_export,
    .symbols = { .is_interpreter = is_interpreter, .debian_package = debian_package },
    .name_site = name_site,
    .name_origin = name_origin,
    .flushed_map_names = (const char *const[]){ "py::", NULL },
    .edit_stack = edit_stack,
    .end_export = end_export,
    .cut_end = STACK_PYTHON,
    .cut_advice = "their Python frames could not be followed to the root; see the limits in "
                  "docs/python.md",
    .jit_advice = jit_advice,
};
