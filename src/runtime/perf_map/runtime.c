/* The runtime of last resort: generated code that a perf map or a jitdump file lists. */
#include "runtime/runtime.h"

#include "base/alloc.h"
#include "runtime/perf_map/jit_listings.h"
#include "runtime/perf_map/jit_stack_names.h"
#include "runtime/perf_map/jit_tracker.h"

struct perf_map_state {
    struct jit_tracker tracker; /* first, so that the state is also its context */
    const struct runtime_host *host;

    /* During an export. */
    struct jit_stack_names *naming;
    struct symbolizer *symbolizer;
    struct profile *profile;
};

static void *start(const struct runtime_host *host)
{
    struct perf_map_state *state = alloc_one(struct perf_map_state);
    state->tracker.origins = &host->processes->origins;
    state->host = host;
    return state;
}

static void stop(void *opaque)
{
    struct perf_map_state *state = opaque;
    perf_map_files_free(&state->tracker.files);
    free(state);
}

static void begin_sample(void *opaque, const struct raw_sample *sample,
                         const vec_unwound_frame *frames)
{
    struct perf_map_state *state = opaque;
    state->tracker.snapshot = &sample->record->user;
}

static void begin_export(void *opaque, struct symbolizer *symbolizer, struct profile *profile)
{
    struct perf_map_state *state = opaque;
    state->naming = jit_stack_names_new(state->host->tally);
    state->symbolizer = symbolizer;
    state->profile = profile;
}

static bool lists_code(const struct origin *origin)
{
    struct jit_program *program = jit_program_of_origin(origin);
    return program && jit_listings_exist(program);
}

static bool name_origin(void *opaque, const struct origin *origin, struct symbol_query *queries,
                        size_t count)
{
    const struct perf_map_state *state = opaque;
    if (origin->is_jit)
        jit_stack_names_add(state->naming, state->symbolizer, origin, queries, count,
                            state->profile);
    return origin->is_jit;
}

static void rename_frames(void *opaque, uint32_t stack, uint32_t *names, size_t count)
{
    const struct perf_map_state *state = opaque;
    for (size_t depth = 0; depth < count; depth++)
        names[depth] = jit_stack_names_frame(state->naming, stack, depth) ?: names[depth];
}

static void end_export(void *opaque)
{
    struct perf_map_state *state = opaque;
    jit_stack_names_free(take_pointer(state->naming));
}

/* For the runtimes that have no folder of their own. */
static const struct jit_advice jit_advice[] = {
    { "luajit", JIT_UNFOLLOWED "run luajit with -joff" },
    { "postgres", JIT_UNFOLLOWED "set jit = off in PostgreSQL" },
    { "", JIT_UNFOLLOWED "have the runtime keep them, or turn its JIT off",
      "have its runtime write a perf map (node: --perf-basic-prof; Java: jcmd PID "
      "Compiler.perfmap)" },
    { 0 },
};

const struct runtime perf_map_runtime = {
    .start = start,
    .stop = stop,
    .observer = {
        .claim_mapping = jit_tracker_claim_mapping,
        .on_jit_origin = jit_tracker_on_jit_origin,
        .on_own_pid = jit_tracker_on_own_pid,
        .on_forked = jit_tracker_on_forked,
        .on_ended = jit_tracker_on_ended,
        .detach_process = jit_tracker_detach_process,
        .detach_origin = jit_tracker_detach_origin,
    },
    .begin_sample = begin_sample,
    .date_code = jit_tracker_date_code,
    .begin_export = begin_export,
    .lists_code = lists_code,
 /* Of LuaJIT and wasmtime. */
 .flushed_map_names = (const char *const[]){ "TRACE_", "wasm[", NULL },
    .name_origin = name_origin,
    .rename_frames = rename_frames,
    .end_export = end_export,
    .jit_advice = jit_advice,
};
