/*
 * V8, as in node. Its frames lie on the machine stack, and are unwound like any others. The walker
 * says whose they are, and their lines and inlined calls are read from the heap after each round.
 */
#include "base/alloc.h"
#include "base/clock.h"
#include "base/hash.h"
#include "base/text.h"
#include "runtime/v8/functions.h"
#include "runtime/v8/join.h"
#include "runtime/v8/stubs.h"
#include "runtime/walked_plumbing.h"
#include "unwind/arch.h"
#include "unwind/walk.h"

#define READING_NS (10 * NS_PER_MS) /* after a round; no try starts later */
#define LAST_READING_NS (100 * NS_PER_MS)
#define SWEEP_PAUSE_NS NS_PER_SECOND
#define LOOK_PAUSE_NS (100 * NS_PER_MS)
/* By then the walker sends every name anew. */
#define IDLE_NS (INT64_C(2) << WALKED_EPOCH_SHIFT)

struct v8_state {
    const struct runtime_host *host;
    bool is_seen;        /* a target has mapped V8 */
    struct map isolates; /* by a hash of their thread */
    size_t total_size;
    VEC(struct isolate *) waiting;
    struct sites sites;
    int64_t next_sweep_ns;

    /* Of the current sample. */
    const struct sample_record *record;
    struct v8_sample sample;
    vec_u32 native_sites;

    struct walked_plumbing plumbing; /* during an export */
};

/* The interpreter is a stub for each bytecode. A stripped file names none of its stubs. */
static bool is_loop(struct binary *binary, uint64_t vaddr, const char *function)
{
    if (!function)
        return engine_is_stub(binary, vaddr);
    return text_starts_with(function, "Builtins_") &&
           (text_ends_with(function, "Handler") ||
            text_starts_with(function, "Builtins_Baseline") ||
            text_starts_with(function, "Builtins_Interpreter"));
}

const struct walked_language v8_language = {
    .id = RUNTIME_V8,
    .frame_kind = FRAME_JAVASCRIPT,
    .library_prefix = "libnode",
    .plumbing = (const char *const[]){ "Builtins_Call", "Builtins_Construct", "Builtins_JS",
                                       "Builtins_CEntry", "Builtins_FastConstruct",
                                       "v8::internal::(anonymous namespace)::Invoke",
                                       "v8::internal::Execution::", "v8::Function::Call", NULL },
    .file_key = { interpreter_file_free },
    .recognise = v8_recognise,
    .is_loop = is_loop,
};

static void *start(const struct runtime_host *host)
{
    struct v8_state *v8 = alloc_one(struct v8_state);
    v8->host = host;
    return v8;
}

static void stop(void *state)
{
    struct v8_state *v8 = state;
    map_for_each(entry, &v8->isolates)
        isolate_free(entry->pointer);
    map_free(&v8->isolates);
    vec_free(&v8->waiting);
    sites_free(&v8->sites);
    vec_free(&v8->sample.entries);
    vec_free(&v8->native_sites);
    free(v8);
}

static void forget_tally(void *state)
{
    struct v8_state *v8 = state;
    sites_free(&v8->sites);
    map_for_each(entry, &v8->isolates)
        places_forget(entry->pointer);
}

/* Frees the isolates that have ended, are idle or have grown large. Their frames are kept. */
static void sweep(struct v8_state *v8, int64_t now_ns)
{
    struct map kept = { 0 };
    v8->waiting.len = 0;
    map_for_each(entry, &v8->isolates) {
        struct isolate *isolate = entry->pointer;
        bool has_ended = isolate->program && isolate->program->has_ended;
        if (isolate_is_large(isolate) ||
            now_ns - isolate->used_ns > (has_ended ? SWEEP_PAUSE_NS : IDLE_NS)) {
            sites_freeze(&v8->sites, isolate);
            isolate_free(isolate);
            continue;
        }
        map_insert(&kept, entry->key, NULL)->pointer = isolate;
        if (isolate->is_waiting)
            vec_push(&v8->waiting, isolate);
    }
    map_free(&v8->isolates);
    v8->isolates = kept;
    v8->next_sweep_ns = now_ns + SWEEP_PAUSE_NS;
}

static void read_waiting(struct v8_state *v8, int64_t deadline_ns)
{
    struct target_reader *reader = v8->host->reader;
    /* One that is not done goes to the back, so that it holds up no other for long. */
    size_t count = v8->waiting.len, tried = 0;
    for (; tried < count && clock_monotonic_ns() < deadline_ns; tried++) {
        struct isolate *isolate = v8->waiting.items[tried];
        isolate->is_waiting = !places_read_waiting(isolate, reader, deadline_ns);
        if (isolate->is_waiting)
            vec_push(&v8->waiting, isolate);
        if (isolate->program->memory.failure != READ_FORBIDDEN)
            target_reader_hurry(reader);
    }
    vec_drop_first(&v8->waiting, tried);
}

static void on_moment(void *state, enum runtime_moment moment)
{
    struct v8_state *v8 = state;
    if (!v8->isolates.len || (moment != RUNTIME_AFTER_ROUND && moment != RUNTIME_BEFORE_TAKE))
        return;
    int64_t now_ns = clock_monotonic_ns();
    read_waiting(v8, now_ns + (moment == RUNTIME_AFTER_ROUND ? READING_NS : LAST_READING_NS));
    if (now_ns >= v8->next_sweep_ns)
        sweep(v8, now_ns);
}

static void on_command(void *state, struct binary *binary)
{
    const struct v8_state *v8 = state;
    walked_files_note_command(&v8_language, v8->host->programs, binary);
}

static void on_mapped(void *state, struct process *process, const struct mapping *mapping)
{
    struct v8_state *v8 = state;
    walked_files_note_mapping(&v8_language, v8->host->programs, process, mapping);
    if (!readable_file_of(&v8_language, mapping->origin->binary))
        return;
    v8->is_seen = true;
    target_reader_hurry(v8->host->reader);
}

static void detach_process(void *state, struct process *process)
{
    struct node_program *program = take_pointer(process->attached[RUNTIME_V8]);
    if (!program)
        return;
    program->has_ended = true;
    target_memory_close(&program->memory);
    root_unref(take_pointer(program->root));
    node_program_unref(program);
}

static void on_ended(void *state, struct process *process, int64_t time_ns, bool by_exec)
{
    detach_process(state, process);
}

static struct isolate *isolate_of(struct v8_state *v8, struct v8_thread thread, int64_t time_ns)
{
    struct map_entry *entry = map_insert(&v8->isolates, hash_bytes(&thread, sizeof(thread)), NULL);
    if (!entry->pointer)
        entry->pointer = alloc_one(struct isolate);
    struct isolate *isolate = entry->pointer;
    isolate->total_size = &v8->total_size;
    isolate->used_ns = time_ns;
    return isolate;
}

static struct v8_thread thread_of(const struct sample_record *record)
{
    return (struct v8_thread){ record->thread_start_ns, record->id.tid, record->id.exec_count };
}

/* NULL if the thread has not been seen to run JavaScript. */
static const struct isolate *sampled_isolate(const struct v8_state *v8)
{
    struct v8_thread thread = thread_of(v8->record);
    return map_pointer(&v8->isolates, hash_bytes(&thread, sizeof(thread)));
}

static void on_piece(void *state, struct ring_record record)
{
    struct cursor in = ring_record_body(record);
    struct v8_names names;
    cursor_read(&in, &names, sizeof(names));
    if (!in.failed)
        functions_add_names(isolate_of(state, names.thread, (int64_t)record.header->time_ns),
                            &names, in);
}

static void begin_sample(void *state, const struct raw_sample *sample,
                         const vec_unwound_frame *frames)
{
    struct v8_state *v8 = state;
    v8->record = sample->record;
    v8_sample_read(&v8->sample, sample);
}

/*
 * A stub without a frame may have its return address in a register, or under what it has pushed.
 * The frame pointer then leads past its caller. That loses no function if the walker has named it.
 */
static bool step_unguessed(void *state, struct walk *walk, const struct frame_state *callee,
                           struct frame_state *caller)
{
    const struct v8_state *v8 = state;
    struct binary *binary = callee->range->binary;
    uint64_t frame_addr;
    if (!readable_file_of(&v8_language, binary) ||
        !engine_is_stub(binary, frame_ip(callee) - callee->range->bias) ||
        !registers_get(&callee->registers, REGISTER_FP, &frame_addr) ||
        frame_addr < frame_sp(callee) || !v8_sample_has_frame(&v8->sample, frame_addr))
        return false;
    const struct isolate *isolate = sampled_isolate(v8);
    return isolate && isolate->program && !isolate->program->is_listed &&
           arch_step_by_frame_pointer(walk, callee, caller);
}

/* NULL if no frame lies in a V8 that can be read. */
static const struct unwound_frame *find_frame_in_engine(const struct user_stack *stack)
{
    const struct code_range *last = NULL;
    vec_for_each(frame, stack->frames) {
        if (frame->range && frame->range != last &&
            readable_file_of(&v8_language, frame->range->binary))
            return frame;
        last = frame->range;
    }
    return NULL;
}

static struct node_program *program_of(const struct v8_state *v8, const struct user_stack *stack)
{
    struct process *process = stack->process;
    if (process->attached[RUNTIME_V8])
        return process->attached[RUNTIME_V8];
    const struct engine *engine = NULL;
    vec_for_each(range, &process->space.file_ranges)
        engine = engine ?: engine_of(range->binary);
    if (!engine)
        return NULL;
    struct node_program *program = alloc_one(struct node_program);
    process_refresh_root(process);
    *program = (struct node_program){ 1, *engine, .root = root_ref(process->root) };
    program->memory.owner =
        (struct memory_owner){ process->pid, v8->record->id.first_stack_top, stack->time_ns };
    return process->attached[RUNTIME_V8] = program;
}

/* V8 starts its map before it runs any JavaScript, but a program may also turn it on later. */
static bool is_listed(struct node_program *program, const struct user_stack *stack)
{
    const struct process *process = stack->process;
    bool should_look = !program->next_look_ns ||
                       (process->lists_its_code && stack->time_ns >= program->next_look_ns);
    if (!program->is_listed && should_look && process->jit_origins[false]) {
        program->is_listed = runtime_code_is_listed(process->jit_origins[false]);
        program->is_listed_from_start = program->is_listed && !program->next_look_ns;
        program->next_look_ns = stack->time_ns + LOOK_PAUSE_NS;
    }
    return program->is_listed;
}

/* The walker may have missed every function, so the native frames count as evidence too. */
static bool runs_javascript(const struct v8_state *v8, const struct user_stack *stack)
{
    const struct v8_sample *sample = &v8->sample;
    if (sample->entries.len && sample->entries.items[sample->entries.len - 1].frame_addr)
        return true;
    const struct isolate *isolate = sampled_isolate(v8);
    uint64_t interpreter_addr = isolate ? isolate->interpreter_addr : 0;
    vec_for_each(frame, stack->frames)
        if (frame->range &&
            (frame->range->is_jit || (frame->addr == interpreter_addr && !frame->is_exact)))
            return true;
    return false;
}

/* Returns false if the stack lacks a function. */
static bool add_functions(struct v8_state *v8, struct node_program *program,
                          struct user_stack *stack)
{
    struct isolate *isolate = isolate_of(v8, thread_of(v8->record), stack->time_ns);
    if (!isolate->program) {
        isolate->program = program;
        program->references++;
    }
    struct join join = { &v8->sample,     isolate,           &v8->sites,
                         v8->host->tally, &v8->native_sites, stack->frames->items };
    bool has_all = join_stack(&join, stack);
    if (!isolate->is_waiting && (isolate->waiting_places.len || isolate->waiting_functions.len)) {
        isolate->is_waiting = true;
        vec_push(&v8->waiting, isolate);
    }
    return has_all;
}

/* BPF has not found V8 by itself, as in a program that ld.so started. */
static void remind_of_engine(struct v8_state *v8, struct process *process, uint64_t addr)
{
    const struct mapping *mapping = space_find(&process->space, addr);
    if (mapping && mapping->origin->binary && !mapping->is_copy)
        walked_files_note_mapping(&v8_language, v8->host->programs, process, mapping);
}

static void interleave(void *state, struct user_stack *stack)
{
    struct v8_state *v8 = state;
    enum walked_end end = v8->sample.part.end;
    if (!v8->is_seen)
        return;
    /* Frames of a second runtime cannot be placed once a first has put its own among the sites. */
    bool can_join = end != WALKED_GOES_ON && !stack->has_runtime_frames;
    const struct unwound_frame *in_engine = can_join ? NULL : find_frame_in_engine(stack);
    if (in_engine && end == WALKED_GOES_ON)
        remind_of_engine(v8, stack->process, in_engine->addr);
    bool is_running = can_join ? runs_javascript(v8, stack) : in_engine && stack_runs_stubs(stack);
    struct node_program *program = is_running ? program_of(v8, stack) : NULL;
    if (!program || is_listed(program, stack))
        return;
    bool has_all = can_join && add_functions(v8, program, stack);
    if (end == WALKED_TOO_DEEP || end == WALKED_RING_FULL)
        stack->end = end == WALKED_TOO_DEEP ? STACK_TOO_DEEP : STACK_RING_FULL;
    else if (stack->end == STACK_WHOLE && (!has_all || end != WALKED_WHOLE))
        stack->end = STACK_JAVASCRIPT;
}

static void add_notices(void *state, struct profile *profile)
{
    const struct v8_state *v8 = state;
    walked_files_add_notices(&v8_language, v8->host->tally, profile);
    sites_add_notices(&v8->sites, v8->host->tally, profile);
}

static void begin_export(void *state, struct symbolizer *symbolizer, struct profile *profile)
{
    ((struct v8_state *)state)->plumbing = (struct walked_plumbing){ &v8_language, profile };
}

static uint32_t name_site(void *state, uint64_t number)
{
    const struct v8_state *v8 = state;
    return sites_export(&v8->sites, number, v8->plumbing.profile);
}

static bool name_origin(void *state, const struct origin *origin, struct symbol_query *queries,
                        size_t count)
{
    walked_plumbing_add_file(&((struct v8_state *)state)->plumbing, origin->binary);
    return false;
}

static void edit_stack(void *state, uint32_t *frames, size_t count)
{
    walked_plumbing_mark(&((struct v8_state *)state)->plumbing, frames, count);
}

static void end_export(void *state)
{
    walked_plumbing_free(&((struct v8_state *)state)->plumbing);
}

#define IN_STUB                                                                              \
    "V8 keeps frame pointers, but not while its stubs build a frame or move arguments; the " \
    "frames that are shown are right, and no flag of node helps"

const struct runtime v8_runtime = {
    .start = start,
    .stop = stop,
    .forget_tally = forget_tally,
    .on_moment = on_moment,
    .on_command = on_command,
    .observer = { .on_mapped = on_mapped, .on_ended = on_ended, .detach_process = detach_process },
    .on_piece = on_piece,
    .begin_sample = begin_sample,
    .unwind = { .find_rule = v8_find_rule,
                .is_root = v8_is_root,
                .step = v8_step,
                .step_unguessed = step_unguessed },
    .interleave = interleave,
    .add_notices = add_notices,
    .begin_export = begin_export,
    .name_site = name_site,
    .name_origin = name_origin,
    .flushed_map_names = (const char *const[]){ "Builtin:", "JS:", "LazyCompile:", NULL },
    .edit_stack = edit_stack,
    .end_export = end_export,
    .cut_end = STACK_JAVASCRIPT,
    .cut_advice =
        "some of their JavaScript frames could not be read; see the limits in docs/node.md",
    .jit_advice =
        (const struct jit_advice[]){
            { "node", IN_STUB, "run node with --perf-basic-prof", IN_STUB },
            /* From node 24 on, a process has the name of its main thread. */
            { "MainThread", IN_STUB, "run node with --perf-basic-prof" },
            { "libnode", .for_built_in_stubs = IN_STUB },
            { 0 },
        },
};
