/* Judges each program by the files that it has mapped. */
#include "mode/heap_coverage.h"

#include "abi/heap_sight.h"
#include "base/alloc.h"
#include "base/buffer.h"
#include "mode/heap_files.h"

enum {
    MAX_LISTED_NAMES = 3,
};

/* A process between two execs. */
struct program {
    char name[TASK_NAME_SIZE];
    struct heap_file own; /* what its executable is */
    bool has_sampler, has_library, has_allocator;
    uint64_t blindness; /* of the library */
    const struct own_heap *own_heap;
    int64_t first_resident; /* or -1 */
};

/* Something that is not seen, and in which programs. */
struct heap_gap {
    const char *what, *cause, *remedy;
    char names[MAX_LISTED_NAMES][TASK_NAME_SIZE];
    size_t name_count;
    bool has_more;
};

void heap_coverage_forget_gaps(struct heap_coverage *coverage)
{
    vec_for_each(gap, &coverage->gaps)
        free(*gap);
    vec_free(&coverage->gaps);
}

void heap_coverage_free(struct heap_coverage *coverage)
{
    map_for_each(entry, &coverage->programs)
        free(entry->pointer);
    map_free(&coverage->programs);
    heap_coverage_forget_gaps(coverage);
}

/* Resident. It is 0 once the process has ended. */
static int64_t private_bytes(uint32_t pid)
{
    return (int64_t)procfs_status_number(pid, "RssAnon") * 1024;
}

void heap_coverage_note_mapping(struct heap_coverage *coverage, const struct process *process,
                                const struct mapping *mapping)
{
    if (!mapping->origin->inode)
        return;
    const struct heap_file *file = heap_file_of(mapping->origin->binary);
    struct map_entry *known = map_insert(&coverage->programs, process->pid, NULL);
    struct program *program = known->pointer;
    /* The program's own file is mapped first, and lies lowest. */
    if (!program) {
        program = known->pointer = alloc_one(struct program);
        *program = (struct program){ .own = *file };
        memcpy(program->name, process->name, sizeof(program->name));
        program->first_resident = coverage->may_probe_allocators ? private_bytes(process->pid) : -1;
    }
    program->has_sampler |= file->has_sampler;
    program->has_library |= file->is_library;
    program->has_allocator |= file->is_allocator;
    program->own_heap = program->own_heap ?: file->own_heap;
}

void heap_coverage_note_fork(struct heap_coverage *coverage, uint32_t child, uint32_t parent)
{
    const struct program *program = map_pointer(&coverage->programs, parent);
    if (!program || map_find(&coverage->programs, child))
        return;
    struct program *copy = alloc_copy(program, sizeof(*program));
    copy->first_resident = -1;
    map_insert(&coverage->programs, child, NULL)->pointer = copy;
}

void heap_coverage_note_blindness(struct heap_coverage *coverage, uint32_t pid, uint64_t bits)
{
    struct program *program = map_pointer(&coverage->programs, pid);
    if (program)
        program->blindness |= bits;
}

bool heap_coverage_wants_probes(const struct heap_coverage *coverage, uint32_t pid)
{
    const struct program *program = map_pointer(&coverage->programs, pid);
    /* Within a program, the compiler may have inlined calls of free. */
    return coverage->may_probe_allocators && program && !program->has_sampler &&
           !program->own.is_allocator;
}

int64_t heap_coverage_resident_growth(const struct heap_coverage *coverage)
{
    int64_t growth = 0;
    map_for_each(entry, &coverage->programs) {
        int64_t first = ((const struct program *)entry->pointer)->first_resident;
        int64_t now = first < 0 ? -1 : private_bytes((uint32_t)entry->key);
        growth += now > first ? now - first : 0;
    }
    return growth;
}

static void add_gap(struct heap_coverage *coverage, const struct program *program,
                    struct heap_gap kind)
{
    struct heap_gap *gap = NULL;
    vec_for_each(known, &coverage->gaps)
        if (strcmp((*known)->what, kind.what) == 0 && strcmp((*known)->cause, kind.cause) == 0)
            gap = *known;
    if (!gap)
        vec_push(&coverage->gaps, gap = alloc_copy(&kind, sizeof(kind)));
    for (size_t i = 0; i < gap->name_count; i++)
        if (strcmp(gap->names[i], program->name) == 0)
            return;
    if (gap->name_count == MAX_LISTED_NAMES)
        gap->has_more = true;
    else
        memcpy(gap->names[gap->name_count++], program->name, TASK_NAME_SIZE);
}

static void judge(struct heap_coverage *coverage, const struct program *program)
{
    static const char *const use_memory = "--mode memory shows what makes it grow";
    const struct own_heap *own = program->own_heap;
    if (own && !(own->bypass && program->has_library))
        add_gap(coverage, program, (struct heap_gap){ own->what, "not in malloc", own->remedy });
    else if (own && program->blindness & HEAP_BLIND_TO_OBJECTS)
        add_gap(coverage, program,
                (struct heap_gap){ own->what,
                                   "loaded by dlopen, under musl, or hooked by another tool",
                                   own->bypass });
    /* A static program with such a heap has no other. */
    if (program->own.has_sampler || (own && program->own.is_static))
        return;
    if (program->own.is_static)
        add_gap(coverage, program,
                (struct heap_gap){ "the heap", "linked statically", use_memory });
    else if (program->own.is_allocator || program->own.has_private_allocator)
        add_gap(coverage, program,
                (struct heap_gap){ "the heap", "in an allocator of its own", use_memory });
    else if (program->blindness & HEAP_BLIND_TO_MALLOC)
        add_gap(coverage, program,
                (struct heap_gap){ "the heap", "another allocator is preloaded first",
                                   "put hotwalk's library first in LD_PRELOAD" });
    else if (program->has_allocator && !program->has_sampler && !coverage->may_probe_allocators)
        add_gap(coverage, program,
                (struct heap_gap){ "the heap", "running without hotwalk's library",
                                   "keep that in its LD_PRELOAD, or record it by PID" });
}

void heap_coverage_note_end(struct heap_coverage *coverage, uint32_t pid)
{
    AUTO_FREE struct program *program = map_pointer(&coverage->programs, pid);
    if (!program)
        return;
    judge(coverage, program);
    map_remove(&coverage->programs, pid);
}

bool heap_coverage_add_notices(struct heap_coverage *coverage, struct profile *profile)
{
    map_for_each(entry, &coverage->programs)
        judge(coverage, entry->pointer);
    vec_for_each(entry, &coverage->gaps) {
        const struct heap_gap *gap = *entry;
        AUTO(buffer_free) struct buffer text = { 0 };
        buffer_printf(&text, "%s in ", gap->what);
        for (size_t i = 0; i < gap->name_count; i++)
            buffer_printf(&text, "%s%s", i ? ", " : "", gap->names[i]);
        buffer_printf(&text, "%s is not seen (%s), so a leak there would not show; %s",
                      gap->has_more ? " and others" : "", gap->cause, gap->remedy);
        profile_add_notice(profile, buffer_text(&text));
    }
    return coverage->gaps.len;
}
