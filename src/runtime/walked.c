/* Gathers a sample's parts, and has their frames named and merged with the native ones. */
#include "runtime/walked.h"

#include "base/alloc.h"
#include "base/reverse.h"
#include "base/scope.h"

enum {
    MAX_ROOT_FRAME_SIZE = 2048,
};

static bool starts_method(void *state, size_t native, uint64_t function_addr)
{
    struct walked *walked = state;
    const struct unwound_frame *frame = &walked->unwound->items[native];
    if (native + 1 == walked->unwound->len)
        return false;
    if (walked->stack.natives.items[native + 1] != NATIVE_OTHER)
        return walked_methods_is_call(&walked->methods, frame + 1);
    return frame[1].range->is_jit && frame_is_in_function(frame, function_addr);
}

void *walked_start(const struct runtime_host *host, const struct walked_language *language)
{
    struct walked *walked = alloc_one(struct walked);
    *walked = (struct walked){ language, host, .frames.language = language,
                               .methods.language = language };
    walked->stack = (struct walked_stack){ .starts_method = starts_method, .context = walked };
    return walked;
}

void walked_stop(void *state)
{
    struct walked *walked = state;
    walked_frames_free(&walked->frames);
    walked_methods_free(&walked->methods);
    vec_free(&walked->jit_frames);
    vec_free(&walked->stack.natives);
    vec_free(&walked->stack.entries);
    vec_free(&walked->entry_sites);
    vec_free(&walked->native_sites);
    vec_free(&walked->merged);
    free(walked);
}

void walked_forget_tally(void *state)
{
    walked_frames_forget_tally(&((struct walked *)state)->frames);
}

void walked_on_command(void *state, struct binary *binary)
{
    const struct walked *walked = state;
    walked_files_note_command(walked->language, walked->host->programs, binary);
}

void walked_on_mapped(void *state, struct process *process, const struct mapping *mapping)
{
    struct walked *walked = state;
    walked->is_seen |= interpreter_file_of(walked->language, mapping->origin->binary) != NULL;
    walked_files_note_mapping(walked->language, walked->host->programs, process, mapping);
}

void walked_on_piece(void *state, struct ring_record record)
{
    walked_frames_add_text(&((struct walked *)state)->frames, record.header->time_ns,
                           ring_record_body(record));
}

static void undo_reversals(struct walked_entry *entries, size_t count)
{
    for (size_t start = 0, end = 0; start < count; start = ++end) {
        while (end < count && entries[end].flags & WALKED_IS_REVERSED)
            end++;
        array_reverse(entries + start, end - start);
    }
}

void walked_begin_sample(void *state, const struct raw_sample *sample,
                         const vec_unwound_frame *frames)
{
    struct walked *walked = state;
    struct walked_stack *stack = &walked->stack;
    walked->last_part = (struct walked_part){ .end = WALKED_GOES_ON };
    walked->unwound = frames;
    stack->entries.len = walked->jit_frames.len = 0;
    for (size_t i = 0; i < sample->part_count; i++) {
        if (sample->parts[i].header->type != RECORD_RUNTIME_PART + walked->language->id)
            continue;
        struct cursor in = ring_record_body(sample->parts[i]);
        cursor_read(&in, &walked->last_part, sizeof(walked->last_part));
        vec_append(&stack->entries, in.next, in.left / sizeof(struct walked_entry));
    }
    if (walked->last_part.end == WALKED_CIRCULAR)
        stack->entries.len = 0;
    undo_reversals(stack->entries.items, stack->entries.len);
}

void walked_claim_jit_frame(struct walked *walked)
{
    vec_push(&walked->jit_frames, (uint32_t)walked->unwound->len - 1);
}

static enum native_role role_in_file(const struct interpreter_file *file, uint64_t vaddr)
{
    if (interpreter_file_is_loop(file, vaddr))
        return NATIVE_LOOP;
    return vaddr >= file->main_caller.start_vaddr && vaddr < file->main_caller.end_vaddr
               ? NATIVE_MAIN_CALLER
               : NATIVE_INTERPRETER;
}

/* Returns the innermost eval loop, or NULL. */
static const struct unwound_frame *assign_roles(struct walked *walked,
                                                const vec_unwound_frame *frames)
{
    const struct unwound_frame *first_loop = NULL;
    const struct code_range *range = NULL;
    const struct interpreter_file *file = NULL;
    walked->stack.natives.len = 0;
    vec_for_each(frame, frames) {
        if (frame->range != range) {
            range = frame->range;
            file = range ? readable_file_of(walked->language, range->binary) : NULL;
        }
        enum native_role role = file ? role_in_file(file, frame->addr - range->bias) : NATIVE_OTHER;
        vec_push(&walked->stack.natives, role);
        if (role == NATIVE_LOOP && !first_loop)
            first_loop = frame;
    }
    return first_loop;
}

/* Compiled code either is called by a loop, or has jumped out of one and taken over its frame. */
static void adopt_jit_frames(struct walked *walked, const struct user_stack *native)
{
    size_t count = native->frames->len;
    uint32_t *sites = native->sites->items + native->sites->len - count;
    enum native_role *roles = walked->stack.natives.items;
    vec_for_each(claimed, &walked->jit_frames) {
        size_t i = *claimed;
        /* The unwinder may have taken back its last steps. */
        if (i >= count || !native->frames->items[i].range ||
            !native->frames->items[i].range->is_jit)
            continue;
        if (walked->language->jit_replaces_loop &&
            (i + 1 == count || roles[i + 1] == NATIVE_INTERPRETER))
            roles[i] = NATIVE_LOOP;
        if (!native->process->lists_its_code)
            sites[i] = walked_frames_jit_site(&walked->frames, walked->host->tally);
    }
}

static void read_constant(struct walked *walked, const struct process *process, __u64 *key)
{
    if (*key < WALKED_KEY_IN_FILE)
        return;
    const struct mapping *mapping = space_find(&process->space, walked->last_part.loop_addr);
    if (mapping && readable_file_of(walked->language, mapping->origin->binary))
        *key = walked_frames_add_constant(&walked->frames, mapping->origin->binary, *key);
}

/* Drops all entries from the first whose texts are unknown. Returns false if there is one. */
static bool find_entry_sites(struct walked *walked, const struct process *process)
{
    struct walked_stack *stack = &walked->stack;
    walked->entry_sites.len = 0;
    vec_for_each(entry, &stack->entries) {
        read_constant(walked, process, &entry->name);
        read_constant(walked, process, &entry->scope);
        read_constant(walked, process, &entry->path);
        uint32_t site = 0;
        if (entry->kind >= WALKED_FUNCTION &&
            !walked_frames_site(&walked->frames, entry, walked->host->tally, &site))
            break;
        vec_push(&walked->entry_sites, site);
    }
    bool has_all = walked->entry_sites.len == stack->entries.len;
    stack->entries.len = walked->entry_sites.len;
    return has_all;
}

static void replace_sites(struct walked *walked, const struct user_stack *native)
{
    vec_u32 *sites = native->sites;
    sites->len -= native->frames->len;
    walked->native_sites.len = 0;
    vec_append(&walked->native_sites, sites->items + sites->len, native->frames->len);
    vec_for_each(frame, &walked->merged)
        vec_push(
            sites,
            (frame->is_entry ? walked->entry_sites : walked->native_sites).items[frame->index]);
}

/* BPF has not found the interpreter by itself, as in a fork of a program that ld.so started. */
static void remind_of_interpreter(struct walked *walked, struct process *process, uint64_t addr)
{
    const struct mapping *mapping = space_find(&process->space, addr);
    if (mapping && mapping->origin->binary)
        walked_on_mapped(walked, process, mapping);
}

/* A thread that is idle, or is switching between fibers, may still point to another's frames. */
static bool is_of_other_stack(const struct walked *walked, const struct user_stack *native)
{
    uint64_t addr = walked->last_part.stack_addr;
    if (!addr || native->end != STACK_WHOLE)
        return false;
    for (size_t i = 1; i < native->frames->len; i++)
        if (addr >= native->frames->items[i - 1].stack_addr &&
            addr < native->frames->items[i].stack_addr)
            return false;
    /* The root's own frame has no known end. */
    return addr - native->frames->items[native->frames->len - 1].stack_addr > MAX_ROOT_FRAME_SIZE;
}

/* As an interpreter starts and ends, its state is unreadable, but no loop has frames to lose. */
static bool lacks_entries(const struct walked_stack *stack)
{
    return !stack->entries_are_whole && (stack->entries.len || walked_count_loops(stack));
}

void walked_interleave(void *state, struct user_stack *native)
{
    struct walked *walked = state;
    struct walked_stack *stack = &walked->stack;
    enum walked_end end = walked->last_part.end;
    const struct unwound_frame *loop =
        walked->is_seen ? assign_roles(walked, native->frames) : NULL;
    if (loop && end == WALKED_GOES_ON)
        remind_of_interpreter(walked, native->process, loop->addr);
    /* Frames of a second runtime cannot be placed once a first has put its own among the sites. */
    if (!walked->is_seen || end == WALKED_GOES_ON || native->has_runtime_frames ||
        is_of_other_stack(walked, native)) {
        if (loop && native->end == STACK_WHOLE)
            native->end = walked->language->cut_end;
        return;
    }
    adopt_jit_frames(walked, native);
    stack->natives_are_whole = native->end == STACK_WHOLE;
    stack->entries_are_whole = end == WALKED_WHOLE;
    if (walked->language->adjust)
        walked->language->adjust(stack);
    stack->entries_are_whole &= find_entry_sites(walked, native->process);
    bool agree = walked_merge(stack, &walked->merged);
    replace_sites(walked, native);
    if (end == WALKED_TOO_DEEP || end == WALKED_RING_FULL)
        native->end = end == WALKED_TOO_DEEP ? STACK_TOO_DEEP : STACK_RING_FULL;
    else if (stack->natives_are_whole && (!agree || lacks_entries(stack)))
        native->end = walked->language->cut_end;
}

void walked_add_notices(void *state, struct profile *profile)
{
    const struct walked *walked = state;
    walked_files_add_notices(walked->language, walked->host->tally, profile);
}

void walked_begin_export(void *state, struct symbolizer *symbolizer, struct profile *profile)
{
    struct walked *walked = state;
    walked->plumbing = (struct walked_plumbing){ walked->language, profile };
}

uint32_t walked_name_site(void *state, uint64_t number)
{
    const struct walked *walked = state;
    struct profile *profile = walked->plumbing.profile;
    uint32_t frame = walked_frames_export(&walked->frames, number, profile);
    return profile_add_stack(profile, &frame, 1);
}

/* The interpreter's native frames are named like any others, and some are hidden afterwards. */
bool walked_name_origin(void *state, const struct origin *origin, struct symbol_query *queries,
                        size_t count)
{
    walked_plumbing_add_file(&((struct walked *)state)->plumbing, origin->binary);
    return false;
}

void walked_edit_stack(void *state, uint32_t *frames, size_t count)
{
    walked_plumbing_mark(&((struct walked *)state)->plumbing, frames, count);
}

void walked_end_export(void *state)
{
    walked_plumbing_free(&((struct walked *)state)->plumbing);
}
