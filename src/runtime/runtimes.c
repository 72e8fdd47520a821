/* Goes through the table of runtimes. */
#include "runtime/runtimes.h"

#include "base/alloc.h"
#include "base/scope.h"
#include "base/text.h"
#include "profile/notices.h"
#include "runtime/command_files.h"
#include "runtime/launchers.h"

static const struct runtime *const table[RUNTIME_COUNT] = {
#define RUNTIME(id, name) [id] = &name##_runtime,
#include "abi/runtimes.def"
#undef RUNTIME
};

#define for_each_with(id, member)                     \
    for (size_t id = 0; (id) < RUNTIME_COUNT; (id)++) \
        if (table[id]->member)

#define CALL_EACH(runtimes, member, ...) \
    for_each_with(id, member)            \
    table[id]->member((runtimes)->states[id], ##__VA_ARGS__)

struct unwind_runtimes runtimes_for_unwinder(void)
{
    static const struct unwind_hooks *const hooks[RUNTIME_COUNT] = {
#define RUNTIME(id, name) [id] = &name##_runtime.unwind,
#include "abi/runtimes.def"
#undef RUNTIME
    };
    return (struct unwind_runtimes){ hooks, RUNTIME_COUNT };
}

struct symbol_runtimes runtimes_for_symbolizer(void)
{
    static const struct symbol_hooks *const hooks[RUNTIME_COUNT] = {
#define RUNTIME(id, name) [id] = &name##_runtime.symbols,
#include "abi/runtimes.def"
#undef RUNTIME
    };
    return (struct symbol_runtimes){ hooks, RUNTIME_COUNT };
}

void runtimes_start(struct runtimes *runtimes, struct runtime_host host)
{
    *runtimes = (struct runtimes){ host };
    for_each_with(id, start)
        runtimes->states[id] = table[id]->start(&runtimes->host);
    for (size_t id = 0; id < RUNTIME_COUNT; id++)
        processes_observe(host.processes, &table[id]->observer, runtimes->states[id]);
}

void runtimes_stop(struct runtimes *runtimes)
{
    CALL_EACH(runtimes, stop);
}

void runtimes_forget_tally(struct runtimes *runtimes)
{
    CALL_EACH(runtimes, forget_tally);
}

/* Loads all walkers, since the target may start any runtime. If it is an interpreter itself it
 * mostly starts none, and is spared that delay. */
static void expect_launch(struct programs *programs)
{
    if (programs && !programs->control->active_walkers)
        programs_load_walkers(programs, ALL_WALKERS);
}

void runtimes_on_command(struct runtimes *runtimes, const char *path)
{
    AUTO(binary_freep) struct binary *binary = path ? command_files_open_program(path) : NULL;
    if (!binary)
        return;
    CALL_EACH(runtimes, on_command, binary);
    if (is_launcher(binary))
        expect_launch(runtimes->host.programs);
}

void runtimes_on_running_parent(struct runtimes *runtimes, const struct process *process)
{
    vec_for_each(range, &process->space.file_ranges)
        if (range->binary && is_launcher(range->binary))
            expect_launch(runtimes->host.programs);
}

void runtimes_on_piece(struct runtimes *runtimes, struct ring_record record)
{
    uint32_t id = record.header->type - RECORD_RUNTIME_PIECE;
    if (id < RUNTIME_COUNT && table[id]->on_piece)
        table[id]->on_piece(runtimes->states[id], record);
}

void runtimes_begin_sample(struct runtimes *runtimes, const struct raw_sample *sample,
                           const vec_unwound_frame *frames)
{
    CALL_EACH(runtimes, begin_sample, sample, frames);
}

int64_t runtimes_date_code(struct runtimes *runtimes, struct process *process, int64_t time_ns)
{
    int64_t latest_ns = INT64_MIN;
    for_each_with(id, date_code) {
        if (!process->attached[id])
            continue;
        int64_t since_ns = table[id]->date_code(runtimes->states[id], process, time_ns);
        latest_ns = since_ns > latest_ns ? since_ns : latest_ns;
    }
    return latest_ns == INT64_MIN ? time_ns : latest_ns;
}

static uint32_t root_site(const vec_u32 *sites)
{
    return sites->len ? sites->items[sites->len - 1] : 0;
}

void runtimes_interleave(struct runtimes *runtimes, struct user_stack *stack)
{
    const struct programs *programs = runtimes->host.programs;
    size_t native_len = stack->sites->len;
    uint32_t native_root = root_site(stack->sites);
    for_each_with(id, interleave) {
        table[id]->interleave(runtimes->states[id], stack);
        /* A runtime may drop as many frames as it adds, but it drops them only at the root. */
        stack->has_runtime_frames |=
            stack->sites->len != native_len || root_site(stack->sites) != native_root;
        if (programs && stack->end != STACK_WHOLE && stack->end == table[id]->cut_end &&
            stack->time_ns < programs->walkers.active_since_ns[id])
            stack->end = STACK_BEFORE_WALKER;
    }
}

void runtimes_label(struct runtimes *runtimes, const struct sample_record *record,
                    struct context *context)
{
    CALL_EACH(runtimes, label, record, context);
}

void runtimes_find_waiting_tasks(void *runtimes, vec_waiting_task *found)
{
    CALL_EACH((struct runtimes *)runtimes, find_waiting_tasks, found);
}

void runtime_note_unread(struct profile *profile, const char *name, const struct origin *origin,
                         const char *objection)
{
    notices_printf(profile, "%s in %s has native frames only, since %s", name, origin->path,
                   objection);
}

bool runtime_code_is_listed(const struct origin *origin)
{
    for_each_with(id, lists_code)
        if (table[id]->lists_code(origin))
            return true;
    return false;
}

bool runtime_flushes_map_lines(const char *name)
{
    for_each_with(id, flushed_map_names)
        for (const char *const *start = table[id]->flushed_map_names; *start; start++)
            if (text_starts_with(name, *start))
                return true;
    return false;
}

void runtimes_add_notices(struct runtimes *runtimes, struct profile *profile)
{
    const struct programs *programs = runtimes->host.programs;
    struct error err;
    if (programs && walkers_check(&programs->walkers, programs->control->active_walkers, &err) < 0)
        profile_add_notice(profile, err.message);
    CALL_EACH(runtimes, add_notices, profile);
}

void runtimes_begin_export(struct runtimes *runtimes, struct symbolizer *symbolizer,
                           struct profile *profile)
{
    CALL_EACH(runtimes, begin_export, symbolizer, profile);
}

uint32_t runtimes_name_site(struct runtimes *runtimes, const struct site *site)
{
    return table[site->runtime]->name_site(runtimes->states[site->runtime], site->addr);
}

bool runtimes_name_origin(struct runtimes *runtimes, const struct origin *origin,
                          struct symbol_query *queries, size_t count)
{
    for_each_with(id, name_origin)
        if (table[id]->name_origin(runtimes->states[id], origin, queries, count))
            return true;
    return false;
}

void runtimes_rename_frames(struct runtimes *runtimes, uint32_t stack, uint32_t *names,
                            size_t count)
{
    CALL_EACH(runtimes, rename_frames, stack, names, count);
}

void runtimes_edit_stack(struct runtimes *runtimes, uint32_t *frames, size_t count)
{
    CALL_EACH(runtimes, edit_stack, frames, count);
}

void runtimes_end_export(struct runtimes *runtimes)
{
    CALL_EACH(runtimes, end_export);
}

const char *runtimes_cut_advice(enum stack_end end)
{
    for_each_with(id, cut_advice)
        if (table[id]->cut_end == end)
            return table[id]->cut_advice;
    return NULL;
}

struct jit_advice runtimes_jit_advice(const char *process_name)
{
    struct jit_advice found = { process_name };
    for (size_t id = 0; id < RUNTIME_COUNT; id++) {
        for (const struct jit_advice *row = table[id]->jit_advice; row && row->process_name_start;
             row++) {
            if (!text_starts_with(process_name, row->process_name_start))
                continue;
            found.for_cut_stacks = found.for_cut_stacks ?: row->for_cut_stacks;
            found.for_missing_names = found.for_missing_names ?: row->for_missing_names;
            const char *rest = process_name + strlen(row->process_name_start);
            if (row->for_built_in_stubs && (!*rest || text_starts_with(rest, ".so")))
                found.for_built_in_stubs = row->for_built_in_stubs;
        }
    }
    return found;
}

int runtimes_open_channels(struct runtimes *runtimes, vec_u32 *fds, struct error *err)
{
    for (size_t id = 0; id < RUNTIME_COUNT; id++) {
        int fd = -1;
        if (table[id]->open_channel && table[id]->open_channel(runtimes->states[id], &fd, err) < 0)
            return -1;
        if (fd >= 0)
            vec_push(fds, (uint32_t)fd);
    }
    return 0;
}

void runtimes_on_moment(struct runtimes *runtimes, enum runtime_moment moment)
{
    CALL_EACH(runtimes, on_moment, moment);
}
