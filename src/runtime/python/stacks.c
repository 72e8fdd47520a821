/* Gathers a sample's Python parts, and has them merged with its native frames. */
#include "runtime/python/stacks.h"

#include "base/hash.h"
#include "base/text.h"
#include "runtime/python/bpf_maps.h"
#include "runtime/python/interpreter.h"

/* A site's number is that of a frame in code_objects.h, or this plus a kind of generated code. */
#define GENERATED_SITE (UINT64_C(1) << 32)

static uint32_t add_site(struct tally *tally, uint64_t number)
{
    struct site site = { number, .runtime = RUNTIME_PYTHON, .kind = SITE_RUNTIME };
    return tally_add_site(tally, site, NULL);
}

void python_stacks_init(struct python_stacks *stacks)
{
    stacks->codes = python_code_objects_new();
}

void python_stacks_free(struct python_stacks *stacks)
{
    python_code_objects_free(stacks->codes);
    python_arguments_free(&stacks->arguments);
    buffer_free(&stacks->suffix);
    map_free(&stacks->thread_names);
    vec_free(&stacks->steps);
    vec_free(&stacks->generated.found);
    vec_free(&stacks->natives);
    vec_free(&stacks->merged);
    vec_free(&stacks->native_sites);
}

void python_stacks_clear(struct python_stacks *stacks)
{
    python_code_objects_forget_frames(stacks->codes);
    python_arguments_forget_values(&stacks->arguments);
    map_free(&stacks->thread_names);
}

void python_stacks_add_piece(struct python_stacks *stacks, struct ring_record record)
{
    python_code_objects_add_piece(stacks->codes, record.header->time_ns, ring_record_body(record));
}

/* Leaves the end as PYTHON_WALK_GOES_ON for a sample without a walk. */
void python_stacks_begin(struct python_stacks *stacks, const struct raw_sample *sample,
                         const vec_unwound_frame *frames)
{
    const struct ring_record *parts = sample->parts;
    stacks->sample = sample;
    stacks->last_part = (struct python_part){ .end = PYTHON_WALK_GOES_ON };
    stacks->steps.len = 0;
    for (size_t i = 0; i < sample->part_count; i++) {
        if (parts[i].header->type != RECORD_PYTHON_PART)
            continue;
        struct cursor in = ring_record_body(parts[i]);
        cursor_read(&in, &stacks->last_part, sizeof(stacks->last_part));
        vec_append(&stacks->steps, in.next, in.left / sizeof(struct python_step));
    }
    if (stacks->last_part.end == PYTHON_WALK_CIRCULAR)
        stacks->steps.len = 0;

    struct python_generated *generated = &stacks->generated;
    generated->steps = stacks->steps.items;
    generated->step_count = stacks->steps.len;
    generated->frames = frames;
    generated->found.len = 0;
}

/* A perf map would name a trampoline after its Python function, which has a frame already. */
static void name_generated_code(const struct python_stacks *stacks, const struct user_stack *native,
                                struct tally *tally)
{
    uint32_t *sites = native->sites->items + native->sites->len - native->frames->len;
    vec_for_each(found, &stacks->generated.found) {
        const struct unwound_frame *frame =
            found->index < native->frames->len ? &native->frames->items[found->index] : NULL;
        if (!frame || !frame->range->is_jit)
            continue;
        sites[found->index] = add_site(tally, GENERATED_SITE + found->kind);
    }
}

static bool is_greenlet_module(const struct binary *binary)
{
    const char *name = text_basename(binary_path(binary));
    return text_starts_with(name + (name[0] == '_'), "greenlet.");
}

/* Returns the innermost eval loop, or NULL. */
static const struct unwound_frame *find_eval_loop(const vec_unwound_frame *frames)
{
    const struct code_range *range = NULL;
    const struct interpreter *interpreter = NULL;
    vec_for_each(frame, frames) {
        if (frame->range != range) {
            range = frame->range;
            interpreter = range ? interpreter_if_readable(range->binary) : NULL;
        }
        if (interpreter && interpreter_is_eval_loop(interpreter, frame->addr - range->bias))
            return frame;
    }
    return NULL;
}

static enum python_native_role role_of(const struct unwound_frame *frame)
{
    if (frame->range && frame->range->is_jit)
        return PYTHON_NATIVE_JIT;
    struct binary *binary = frame->range ? frame->range->binary : NULL;
    const struct interpreter *interpreter = interpreter_if_readable(binary);
    if (!interpreter)
        return binary && is_greenlet_module(binary) ? PYTHON_NATIVE_GREENLET : PYTHON_NATIVE_OTHER;
    return interpreter_is_eval_loop(interpreter, frame->addr - frame->range->bias)
               ? PYTHON_NATIVE_EVAL_LOOP
               : PYTHON_NATIVE_INTERPRETER;
}

/* BPF has not found the interpreter by itself, as in a fork of a program that ld.so started. */
static void remind_of_interpreter(struct programs *programs, struct process *process, uint64_t addr)
{
    const struct mapping *mapping = space_find(&process->space, addr);
    if (mapping && mapping->origin->binary)
        python_maps_note_mapping(programs, process, mapping);
}

static uint32_t with_arguments(struct python_stacks *stacks, uint32_t number, size_t step)
{
    struct buffer *suffix = &stacks->suffix;
    suffix->len = 0;
    if (stacks->arguments.has_told_walker)
        python_arguments_spell_step(&stacks->arguments, suffix, stacks->sample, step);
    return suffix->len ? python_code_objects_add_suffix(stacks->codes, number, buffer_text(suffix))
                       : number;
}

/* Turns each frame's value into its site, and drops all from the first whose code is unknown. */
static bool resolve_steps(struct python_stacks *stacks, struct tally *tally)
{
    size_t kept = 0;
    enum python_code_status status = PYTHON_CODE_KNOWN;
    for (size_t i = 0; i < stacks->steps.len && status != PYTHON_CODE_UNKNOWN; i++) {
        struct python_step step = stacks->steps.items[i];
        if (step.kind == PYTHON_STEP_FRAME) {
            uint32_t number;
            status = python_code_objects_number_frame(stacks->codes, &step, &number);
            if (status != PYTHON_CODE_KNOWN)
                continue;
            step.value = add_site(tally, with_arguments(stacks, number, i));
        }
        stacks->steps.items[kept++] = step;
    }
    stacks->steps.len = kept;
    return status != PYTHON_CODE_UNKNOWN;
}

static void replace_sites(struct python_stacks *stacks, const struct user_stack *native)
{
    vec_u32 *sites = native->sites;
    sites->len -= native->frames->len;
    stacks->native_sites.len = 0;
    vec_append(&stacks->native_sites, sites->items + sites->len, native->frames->len);
    vec_for_each(frame, &stacks->merged)
        vec_push(sites, frame->is_python ? (uint32_t)stacks->steps.items[frame->index].value
                                         : stacks->native_sites.items[frame->index]);
}

enum stack_end python_stacks_interleave(struct python_stacks *stacks,
                                        const struct user_stack *native,
                                        const struct runtime_host *host)
{
    struct tally *tally = host->tally;
    const struct python_part *part = &stacks->last_part;
    if (part->end == PYTHON_WALK_GOES_ON) {
        const struct unwound_frame *loop = find_eval_loop(native->frames);
        if (loop)
            remind_of_interpreter(host->programs, native->process, loop->addr);
        return loop && native->end == STACK_WHOLE ? STACK_PYTHON : native->end;
    }

    name_generated_code(stacks, native, tally);
    bool all_are_known = resolve_steps(stacks, tally);
    stacks->natives.len = 0;
    vec_for_each(frame, native->frames)
        vec_push(&stacks->natives, { frame->stack_addr, role_of(frame) });
    struct python_interleave_input input = {
        .natives = stacks->natives.items,
        .native_count = stacks->natives.len,
        .native_end = native->end,
        .steps = stacks->steps.items,
        .step_count = stacks->steps.len,
        .steps_are_whole = all_are_known && part->end == PYTHON_WALK_WHOLE,
        .has_anchors = part->minor >= 11,
    };
    enum stack_end end = python_interleave(&input, &stacks->merged);
    replace_sites(stacks, native);
    if (part->end == PYTHON_WALK_TOO_DEEP)
        return STACK_TOO_DEEP;
    return part->end == PYTHON_WALK_RING_FULL ? STACK_RING_FULL : end;
}

/* Where a thread's name cannot be read, as at its end, it keeps the last one that was. */
void python_stacks_label(struct python_stacks *stacks, const struct sample_record *record,
                         struct tally *tally, struct context *context)
{
    const struct python_part *part = &stacks->last_part;
    if (part->gil_role)
        context_set_text(context, LABEL_GIL,
                         part->gil_role == PYTHON_GIL_HELD ? "held" : "waiting");
    if (part->greenlet)
        context_set_number(context, LABEL_GREENLET, part->greenlet);
    const char *name = part->thread_name
                           ? python_code_objects_thread_name(stacks->codes, part->thread_name)
                           : NULL;
    if (!name && !stacks->thread_names.len)
        return;
    uint64_t thread =
        hash_u64(hash_u64(record->thread_start_ns) + record->id.exec_count) ^ record->id.tid;
    if (name)
        map_insert(&stacks->thread_names, thread, NULL)->pointer =
            (char *)tally_add_task_name(tally, name, strlen(name));
    const char *known = map_pointer(&stacks->thread_names, thread);
    if (known)
        context_set_text(context, LABEL_THREAD, known);
}

uint32_t python_stacks_add_frame(const struct python_stacks *stacks, uint64_t number,
                                 struct profile *profile)
{
    if (number < GENERATED_SITE)
        return python_code_objects_add_frame(stacks->codes, (uint32_t)number, profile);
    const char *name =
        number - GENERATED_SITE == PYTHON_GENERATED_JIT ? "[Python JIT]" : "[Python trampoline]";
    return profile_add_frame(profile,
                             &(struct frame){ .function = profile_add_string(profile, name),
                                              .flags = FRAME_INTERPRETER | FRAME_UNNAMED });
}
