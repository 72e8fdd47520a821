/* There are two kinds of evidence: the records of mappings, and the code bytes in a sample. */
#include "runtime/perf_map/renewals.h"

#include <sys/param.h>

#include "process/file_code.h"
#include "process/memory.h"

enum {
    MAX_RENEWALS = 4096,
    MAX_COMPARED_PAGES = 1 << 16,
    MAX_COMPARISONS = 16, /* for one program in one round */
};

#define MAX_READ_NS (10 * NS_PER_MS)

static void add(struct jit_program *program, struct renewal renewal)
{
    if (program->renewals.len)
        renewal.time_ns =
            MAX(renewal.time_ns, program->renewals.items[program->renewals.len - 1].time_ns);
    if (program->renewals.len < MAX_RENEWALS) {
        vec_push(&program->renewals, renewal);
        return;
    }
    /* The last one stands for all that follow, which ends more names than need be. */
    struct renewal *last = &program->renewals.items[MAX_RENEWALS - 1];
    last->start_addr = MIN(last->start_addr, renewal.start_addr);
    last->end_addr = MAX(last->end_addr, renewal.end_addr);
    last->is_inherited_only &= renewal.is_inherited_only;
}

/*
 * mmap and mprotect are reported alike, with all that the kernel has joined to the range. But an
 * mprotect that changes nothing is not reported, so writable code that is reported as writable
 * again has been away. The kernel joins no new memory to what was inherited.
 */
void renewals_note_mapping(struct jit_program *program, const struct space *space,
                           const struct mapping_report *report, int64_t time_ns)
{
    if (!program || !time_ns || !report->is_writable || report->is_shared)
        return;
    struct overlap old = space_overlap(space, report->start_addr, report->end_addr);
    bool has_grown = old.bytes < report->end_addr - report->start_addr;
    if (old.bytes && old.writable_bytes == old.bytes && (!has_grown || program->parent))
        add(program, (struct renewal){ report->start_addr, report->end_addr, time_ns, has_grown });
}

/* The last byte is taken for what fills unused memory, into which the child may have added code. */
static bool differs_from_parent(const struct jit_program *parent,
                                const struct user_snapshot *snapshot)
{
    uint8_t code[SNAPSHOT_CODE_SIZE];
    struct memory_budget budget = { 2 * CODE_PAGE_BYTES, MAX_READ_NS };
    AUTO(memory_freep)
    struct memory *memory = memory_open(
        &(struct memory_owner){ parent->pid, parent->first_stack_top, parent->born.until_ns });
    if (!memory ||
        !memory_read(memory, snapshot->registers[REGISTER_IP], code, sizeof(code), &budget))
        return false;
    size_t used = 0, differences = 0;
    for (size_t i = 0; i < sizeof(code); i++) {
        bool is_used = code[i] != code[sizeof(code) - 1];
        used += is_used;
        differences += is_used && code[i] != snapshot->code[i];
    }
    return differences > used / 2;
}

void renewals_note_sample(struct jit_program *program, const struct space *space,
                          const struct user_snapshot *snapshot, int64_t round_ns)
{
    static const uint8_t not_copied[SNAPSHOT_CODE_SIZE];
    if (!program->parent || program->parent->ended_ns != INT64_MAX ||
        program->compared_pages.len >= MAX_COMPARED_PAGES)
        return;
    uint64_t ip = snapshot->registers[REGISTER_IP], page = ip - ip % CODE_PAGE_BYTES;
    const struct mapping *mapping = space_find(space, ip);
    if (!mapping || !mapping->origin->is_jit || mapping->origin->is_shared ||
        mapping->known_ns <= program->born.until_ns || program->is_older_than_recording ||
        memcmp(snapshot->code, not_copied, sizeof(not_copied)) == 0)
        return;
    if (program->compared_round_ns != round_ns)
        program->comparisons = 0;
    program->compared_round_ns = round_ns;
    struct map_entry *compared = map_insert(&program->compared_pages, page, NULL);
    if ((int64_t)compared->value >= mapping->known_ns || program->comparisons >= MAX_COMPARISONS)
        return;
    program->comparisons++;
    compared->value = (uint64_t)mapping->known_ns;
    if (!differs_from_parent(program->parent, snapshot))
        return;
    compared->value = INT64_MAX;
    add(program, (struct renewal){ page, page + CODE_PAGE_BYTES, mapping->known_ns,
                                   .is_inherited_only = true });
}
