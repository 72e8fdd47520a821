/* Reads each program's files once, then looks up each of its frames at its stack's time. */
#include "runtime/perf_map/jit_stack_names.h"

#include <sys/param.h>

#include "base/alloc.h"
#include "process/memory.h"
#include "runtime/perf_map/jit_lookup.h"
#include "runtime/perf_map/jit_tracker.h"
#include "runtime/runtimes.h"

#define MAX_READ_BYTES (256 << 20)
#define MAX_READ_NS NS_PER_SECOND

/* The stacks with frames in one origin. */
struct users {
    vec_u32 stacks;
    int64_t since_ns;
};

struct dated_stack {
    uint32_t *frames; /* by depth; NULL if it has no time */
    double weight;
};

struct jit_stack_names {
    const struct tally *tally;
    struct dated_stack *stacks; /* by id */
    struct map users;           /* by origin id */
};

static const struct site *site_at(const struct tally *tally, uint32_t stack, size_t depth)
{
    return tally_site(tally, tally_stack(tally, stack).frames[depth]);
}

static void add_to_users(struct jit_stack_names *naming, uint32_t stack, struct time_span when)
{
    const struct tally *tally = naming->tally;
    for (size_t depth = 0; depth < tally_stack(tally, stack).len; depth++) {
        const struct site *site = site_at(tally, stack, depth);
        if (site->kind != SITE_CODE ||
            !((const struct origin *)map_pointer(&tally->origins, site->origin))->is_jit)
            continue;
        struct map_entry *entry = map_insert(&naming->users, site->origin, NULL);
        if (!entry->pointer)
            entry->pointer = alloc_one(struct users);
        struct users *users = entry->pointer;
        users->since_ns = users->stacks.len ? MIN(users->since_ns, when.from_ns) : when.from_ns;
        if (!users->stacks.len || users->stacks.items[users->stacks.len - 1] != stack)
            vec_push(&users->stacks, stack);
    }
}

struct jit_stack_names *jit_stack_names_new(const struct tally *tally)
{
    struct jit_stack_names *naming = alloc_one(struct jit_stack_names);
    naming->tally = tally;
    if (!tally->dated_stacks)
        return naming;
    naming->stacks = alloc_zeroed(interner_count(&tally->stacks), sizeof(*naming->stacks));
    for (uint32_t i = 0; i < tally_entry_count(tally); i++) {
        uint32_t id = tally_entry(tally, i)->stack;
        struct dated_stack *stack = &naming->stacks[id];
        struct time_span when;
        if (!tally_stack_time(tally, id, &when))
            continue;
        stack->weight += (double)(tally_entry_values(tally, i)[VALUE_TICKS] ?: 1);
        if (stack->frames)
            continue;
        stack->frames = alloc_zeroed(tally_stack(tally, id).len, sizeof(*stack->frames));
        add_to_users(naming, id, when);
    }
    return naming;
}

void jit_stack_names_free(struct jit_stack_names *naming)
{
    if (!naming)
        return;
    for (uint32_t i = 0; naming->stacks && i < interner_count(&naming->tally->stacks); i++)
        free(naming->stacks[i].frames);
    map_for_each(entry, &naming->users) {
        vec_free(&((struct users *)entry->pointer)->stacks);
        free(entry->pointer);
    }
    map_free(&naming->users);
    free(naming->stacks);
    free(naming);
}

uint32_t jit_stack_names_frame(const struct jit_stack_names *naming, uint32_t stack, size_t depth)
{
    return naming->stacks && naming->stacks[stack].frames ? naming->stacks[stack].frames[depth] : 0;
}

struct memory_reader {
    const struct jit_program *program;
    struct memory_budget budget;
    bool was_opened;
    struct memory *memory;
};

static bool read_memory(void *context, uint64_t addr, void *bytes, size_t size)
{
    struct memory_reader *reader = context;
    const struct jit_program *program = reader->program;
    if (!reader->was_opened)
        reader->memory = memory_open(&(struct memory_owner){ program->pid, program->first_stack_top,
                                                             program->born.until_ns });
    reader->was_opened = true;
    return reader->memory && memory_read(reader->memory, addr, bytes, size, &reader->budget);
}

/* The naming of one origin. */
struct job {
    struct jit_stack_names *naming;
    uint32_t origin;
    struct vaddr_list addrs;
    struct symbol_query *queries;
    struct jit_lookup *names;
    struct jit_allowance allowance;
    struct profile *profile;
};

static void name_frames(struct job *job, uint32_t id)
{
    const struct tally *tally = job->naming->tally;
    const struct dated_stack *stack = &job->naming->stacks[id];
    struct time_span when = { 0 };
    tally_stack_time(tally, id, &when);
    for (size_t depth = 0; depth < tally_stack(tally, id).len; depth++) {
        const struct site *site = site_at(tally, id, depth);
        if (site->kind != SITE_CODE || site->origin != job->origin)
            continue;
        size_t index = vaddr_list_seek(job->addrs, site->addr);
        struct code_version *version = jit_lookup_find(job->names, index, when, stack->weight);
        if (!version->stack)
            version->stack =
                jit_lookup_export(job->names, index, version, job->allowance.with_lines,
                                  &job->allowance.budget, job->profile);
        job->queries[index].stack = stack->frames[depth] = version->stack;
    }
}

void jit_stack_names_add(struct jit_stack_names *naming, struct symbolizer *symbolizer,
                         const struct origin *origin, struct symbol_query *queries, size_t count,
                         struct profile *profile)
{
    const struct users *users = map_pointer(&naming->users, origin->id);
    AUTO_FREE uint64_t *addrs = alloc_zeroed(count, sizeof(*addrs));
    for (size_t i = 0; i < count; i++)
        addrs[i] = queries[i].addr;
    struct job job = { naming,
                       origin->id,
                       { addrs, count },
                       queries,
                       .allowance = symbolizer_begin_jit(symbolizer),
                       .profile = profile };
    struct jit_program *program = jit_program_of_origin(origin);
    struct memory_reader reader = { program, { MAX_READ_BYTES, MAX_READ_NS } };
    struct jit_request request = { program, origin->is_shared, users->since_ns, read_memory,
                                   &reader };
    job.names = jit_lookup_new(&request, job.addrs, &job.allowance.budget);
    memory_free(reader.memory);
    vec_for_each(stack, &users->stacks)
        name_frames(&job, *stack);

    double unnamed_hits = 0;
    for (size_t i = 0; i < count; i++)
        unnamed_hits += (double)queries[i].hits * jit_lookup_unnamed_share(job.names, i);
    struct missing_cause cause =
        jit_lookup_cause(job.names, runtimes_jit_advice(origin->path).for_missing_names);
    symbolizer_end_jit(symbolizer, &job.allowance, origin->path, &cause, (uint64_t)unnamed_hits);
    free(cause.detail);
    jit_lookup_free(job.names);
}
