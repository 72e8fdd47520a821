/* Decides whose each line and each load is: a program has what its parent had at the fork, then
 * what was listed under its own PID during its own life. */
#include "runtime/perf_map/jit_listings.h"

#include <sys/param.h>

#include "base/alloc.h"
#include "base/scope.h"
#include "runtime/runtime.h"

enum {
    COMPARED_BYTES = 128,
    PAGE_BYTES = 4096,
    TELLING_BYTES = 64 << 10, /* at the start of a map, whose names tell who writes it */
};

/* A map that is first written this close to the end was kept in a buffer until then. */
#define LAST_MOMENT_NS (20 * NS_PER_MS)
#define SET_CLOCK_SLACK_NS NS_PER_SECOND

/* The reading of one program's files. */
struct job {
    struct jit_listings *listings;
    struct jit_program *program;
    struct budget *budget;
    bool is_for_child; /* so only what it had at the fork matters */
    const struct perf_map_file *map;
    bool flushes_lines; /* the map's writer is known to keep none in a buffer */
    size_t renewals_in_maps, renewals_in_dumps; /* how many each history has been told of */
};

void jit_listings_free(struct jit_listings *listings)
{
    code_history_clear(&listings->maps);
    code_history_clear(&listings->dumps);
    interner_free(&listings->names);
    free(listings->dump_fault);
}

/* Whether it was written by an earlier process with this PID, whose map was left in /tmp. */
static bool is_from_before(const struct jit_program *program, const struct growth_step *step)
{
    return step->present_ns <
           program->born.from_ns - (program->is_older_than_recording ? SET_CLOCK_SLACK_NS : 0);
}

static bool is_from_after(const struct jit_program *program, const struct perf_map_file *map)
{
    const struct growth_step *first = map->growth.steps.items;
    return (map->is_rewrite && program->has_executed ? first->present_ns : first->written_ns) >
           program->ended_ns;
}

bool jit_listings_exist(struct jit_program *program)
{
    AUTO_CLOSE int fd = jit_program_look(program, &(struct budget){ .is_spent = true });
    vec_for_each(map, &program->maps) {
        const struct growth_step *last = growth_last(&(*map)->growth);
        if (last && !is_from_before(program, last) && !is_from_after(program, *map))
            return true;
    }
    return program->dumps.len || (program->parent && jit_listings_exist(program->parent));
}

/* The dump lists all code that was made before this time. */
static int64_t complete_until_ns(const struct jitdump *dump)
{
    return dump->loads.len ? dump->loads.items[dump->loads.len - 1].came.until_ns : INT64_MIN;
}

static bool has_listed_since(const struct jit_program *program, int64_t time_ns)
{
    vec_for_each(map, &program->maps)
        if (growth_last(&(*map)->growth) && growth_last(&(*map)->growth)->present_ns >= time_ns)
            return true;
    vec_for_each(held, &program->dumps)
        if (complete_until_ns(held->dump) >= time_ns)
            return true;
    return false;
}

/*
 * Tells a history of the renewals before that time. A runtime that frees a part of its memory and
 * fills it again has the whole reported, so its own names stay if it has gone on listing code.
 */
static void add_renewals(struct job *job, struct code_history *history, int64_t before_ns)
{
    const struct jit_program *program = job->program;
    size_t *told =
        history == &job->listings->maps ? &job->renewals_in_maps : &job->renewals_in_dumps;
    for (; *told < program->renewals.len && program->renewals.items[*told].time_ns < before_ns;
         ++*told) {
        const struct renewal *renewal = &program->renewals.items[*told];
        uint64_t size = renewal->end_addr - renewal->start_addr;
        bool only_inherited = renewal->is_inherited_only ||
                              (size > PAGE_BYTES && has_listed_since(program, renewal->time_ns));
        code_history_vacate(history, renewal->start_addr, size, renewal->time_ns, only_inherited,
                            job->budget);
    }
}

static void add_line(void *context, const struct perf_map_line *line)
{
    struct job *job = context;
    const struct jit_program *program = job->program;
    struct code_history *history = &job->listings->maps;
    job->flushes_lines |=
        line->end_offset <= TELLING_BYTES && runtime_flushes_map_lines(line->name);
    if (!code_history_wants(history, line->addr, line->size))
        return;
    const struct growth_step *step = growth_step_to(&job->map->growth, line->end_offset);
    struct code_version version = { perf_map_file_date(job->map, line->end_offset), CODE_AMBIGUOUS,
                                    .may_be_late = true };
    if (is_from_before(program, step) || version.came.from_ns > program->ended_ns)
        return;
    bool is_first = step == job->map->growth.steps.items && !job->map->is_rewrite;
    bool may_be_anothers =
        step->written_ns > program->ended_ns ||
        (is_first && program->follows_jit_program && step->written_ns < program->born.from_ns);
    if (!may_be_anothers)
        version.name = interner_add_text(&job->listings->names, line->name);
    if (is_first && !job->is_for_child && step->written_ns > program->ended_ns - LAST_MOMENT_NS)
        version.came.from_ns = INT64_MIN;
    /* A buffer is emptied whole, so the line is at least newer than the write before. */
    version.is_held_back = !job->flushes_lines;
    version.earliest_ns = step != job->map->growth.steps.items ? step[-1].written_ns
                          : is_first                           ? INT64_MIN
                                                               : step->absent_ns;
    add_renewals(job, history, version.came.until_ns);
    code_history_add(history, line->addr, line->size, version, job->budget);
}

/* `fd` is the newest map, or -1. Returns why that one is of no use, or NULL. */
static const char *read_maps(struct job *job, int fd)
{
    const struct jit_program *program = job->program;
    const char *fault = NULL;
    for (size_t i = 0; i < program->maps.len; i++) {
        const struct perf_map_file *map = job->map = program->maps.items[i];
        const struct growth_step *last = growth_last(&map->growth);
        job->flushes_lines = false;
        if (!last)
            continue;
        if (is_from_after(program, map)) {
            fault = i ? fault : "was overwritten by a later process with that PID";
            continue;
        }
        struct perf_map_text text = { map->copy.len == last->size ? map->copy.items : NULL,
                                      i + 1 == program->maps.len ? fd : -1, last->size };
        fault = is_from_before(program, last) ? "is older than the process" : NULL;
        if (fault || perf_map_read(&text, job->budget, add_line, job))
            continue;
        /* The unread part could have given any address to newer code. */
        code_history_clear(&job->listings->maps);
        fault = job->budget->is_spent ? "takes too long to read"
                                      : "was removed or overwritten before it could be read";
    }
    return program->map_refusal ?: fault;
}

enum ownership {
    LOAD_OF_ANOTHER,
    LOAD_OWN,
    LOAD_OF_ANY, /* by a thread that may be the maker's or any heir's */
};

/* Finds which process wrote a load, or returns false. A forked child may still write its parent's
 * PID, and then only the thread's ID tells them apart. */
static bool find_writer(const struct jitdump *dump, const struct jitdump_load *load,
                        struct map *makers_threads, uint32_t *pid)
{
    *pid = load->pid;
    if (!dump->heirs.lives.len || load->pid != dump->loads.items[0].pid || load->tid == load->pid)
        return true;
    if (!heirs_any_alive(&dump->heirs, load->came))
        map_insert(makers_threads, load->tid, NULL);
    else if (heirs_include(&dump->heirs, load->tid, load->came))
        *pid = load->tid;
    else
        return map_find(makers_threads, load->tid);
    return true;
}

/* A forked child may write to the dump that it has inherited. */
static enum ownership owner_of(const struct jit_program *program, const struct held_jitdump *held,
                               const struct jitdump_load *load, struct map *makers_threads)
{
    uint32_t pid;
    bool is_known = find_writer(held->dump, load, makers_threads, &pid);
    bool is_makers = pid == held->dump->loads.items[0].pid, is_own;
    if (load->came.from_ns > program->ended_ns)
        return LOAD_OF_ANOTHER;
    if (!is_known && load->came.until_ns >= program->born.from_ns)
        return LOAD_OF_ANY;
    if (!held->is_inherited)
        is_own = is_makers || pid == program->own_pid;
    else if (is_makers && pid != program->own_pid)
        is_own = !program->parent && load->came.until_ns <= program->born.until_ns;
    else
        is_own = pid == program->own_pid && load->came.until_ns >= program->born.from_ns;
    return is_own ? LOAD_OWN : LOAD_OF_ANOTHER;
}

static void add_unlisted(const struct job *job, uint64_t addr, uint64_t size,
                         const struct jitdump *dump)
{
    struct code_version version = { { complete_until_ns(dump), INT64_MAX }, CODE_UNLISTED };
    code_history_add(&job->listings->dumps, addr, size, version, job->budget);
}

static void read_dump(struct job *job, const struct held_jitdump *held)
{
    struct jit_listings *listings = job->listings;
    const struct jitdump *dump = held->dump;
    AUTO(map_free) struct map makers_threads = { 0 };
    for (uint32_t i = 0; i < dump->loads.len && budget_allows(job->budget, 16); i++) {
        const struct jitdump_load *load = &dump->loads.items[i];
        enum ownership owner = owner_of(job->program, held, load, &makers_threads);
        if (owner == LOAD_OF_ANOTHER ||
            !code_history_wants(&listings->dumps, load->addr, load->size))
            continue;
        add_renewals(job, &listings->dumps, load->came.until_ns);
        struct code_version version = { load->came, CODE_UNLISTED, !load->has_time, dump, i };
        if (owner == LOAD_OF_ANY)
            version.came.until_ns = INT64_MAX;
        if (load->name != JITDUMP_VACATED)
            version.name =
                interner_add_text(&listings->names, interner_bytes(&dump->names, load->name));
        code_history_add(&listings->dumps, load->addr, load->size, version, job->budget);
    }
    const char *fault =
        dump->is_behind || job->budget->is_spent ? "takes too long to read" : dump->fault;
    if (!fault)
        return;
    add_unlisted(job, 0, UINT64_MAX, dump);
    free(listings->dump_fault);
    listings->dump_fault = alloc_printf("%s %s", dump->path, fault);
}

/* Replaces the history with what it had at the fork. */
static void keep_inherited(struct code_history *history, struct time_span fork, int64_t since_ns,
                           struct budget *budget)
{
    struct code_history parents = *history;
    *history = (struct code_history){ parents.addrs, since_ns };
    for (size_t i = 0; parents.versions && i < parents.addrs.len; i++) {
        struct code_version *found;
        uint32_t name = code_history_find(&parents, i, fork, false, &found);
        struct code_version version = found ? *found : (struct code_version){ .name = name };
        version.came = (struct time_span){ INT64_MIN, INT64_MIN };
        if (name != CODE_UNLISTED)
            code_history_add(history, parents.addrs.items[i], 1, version, budget);
    }
    code_history_clear(&parents);
}

static void read_program(struct job job, bool is_shared, int64_t since_ns)
{
    struct jit_listings *listings = job.listings;
    struct jit_program *program = job.program;
    struct budget *budget = job.budget;
    struct job parents = { listings, program->parent, budget, .is_for_child = !is_shared };
    /* Renewals are of private memory. */
    if (is_shared)
        job.renewals_in_maps = job.renewals_in_dumps = program->renewals.len;
    if (program->parent && is_shared) {
        read_program(parents, true, since_ns);
    } else if (program->parent && program->own_pid) {
        read_program(parents, false, program->born.from_ns);
        keep_inherited(&listings->maps, program->born, since_ns, budget);
        keep_inherited(&listings->dumps, program->born, since_ns, budget);
    }
    listings->maps.since_ns = listings->dumps.since_ns = since_ns;
    AUTO_CLOSE int fd = jit_program_look(program, budget);
    listings->map_fault = read_maps(&job, fd);
    /* A map that cannot be read may have given inherited addresses to other code. */
    if (program->map_refusal)
        code_history_clear(&listings->maps);
    vec_for_each(held, &program->dumps)
        read_dump(&job, held);
    add_renewals(&job, &listings->maps, INT64_MAX);
    add_renewals(&job, &listings->dumps, INT64_MAX);
}

/* Relocation and patching change some bytes of what is still the same code. */
static bool is_other_code(const struct jit_request *request, const struct code_version *version,
                          uint64_t addr)
{
    const struct jitdump_load *load = &version->dump->loads.items[version->load];
    uint8_t logged[COMPARED_BYTES], now[COMPARED_BYTES];
    size_t size = MIN(load->size, COMPARED_BYTES), differences = 0;
    uint64_t offset = MIN(addr - load->addr, load->size - size);
    if (!jitdump_read_code(version->dump, load, offset, logged, size) ||
        memcmp(logged, logged + 1, size - 1) == 0 ||
        !request->read_memory(request->context, load->addr + offset, now, size))
        return false;
    for (size_t i = 0; i < size; i++)
        differences += logged[i] != now[i];
    return differences > size / 2;
}

/* A living writer may hold records in its buffer, as node does up to 2 MiB. Where its memory shows
 * other code than the last that it has listed, that name is no longer certain. */
static void doubt_replaced_code(const struct job *job, const struct jit_request *request)
{
    const struct code_history *history = &job->listings->dumps;
    for (size_t i = 0; history->versions && i < history->addrs.len; i++) {
        const vec_code_version *versions = &history->versions[i];
        const struct code_version *last =
            versions->len ? &versions->items[versions->len - 1] : NULL;
        uint64_t addr = history->addrs.items[i];
        if (last && last->dump && !last->dump->is_closed && is_other_code(request, last, addr))
            add_unlisted(job, addr, 1, last->dump);
    }
}

void jit_listings_read(struct jit_listings *listings, const struct jit_request *request,
                       struct vaddr_list addrs, struct budget *budget)
{
    struct jit_program *program = request->program;
    listings->maps.addrs = listings->dumps.addrs = addrs;
    struct job job = { listings, program, budget };
    read_program(job, request->is_shared, request->since_ns);
    if (request->read_memory && program->ended_ns == INT64_MAX)
        doubt_replaced_code(&job, request);
    if (!listings->dump_fault && program->dump_refusal)
        listings->dump_fault = alloc_string(program->dump_refusal);
    if (budget->is_spent) {
        code_history_clear(&listings->maps);
        code_history_clear(&listings->dumps);
    }
}
