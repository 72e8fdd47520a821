/* There are two kinds of evidence: the code bytes in a sample, which are of the sample's own time,
 * and /proc with the process's memory, which are later. */
#include "process/moved_text.h"

#include <sys/param.h>

#include "base/clock.h"
#include "process/file_code.h"
#include "process/memory.h"

enum {
    MAX_GAP_BYTES = 4 << 20,  /* between a file's segments, if each is aligned for huge pages */
    COMPARED_PAGES = 8,       /* of one copy */
    MIN_COMPARED_BYTES = 16,  /* so that a breakpoint is not most of them */
    UNPAUSED_LOOKS = 4,       /* at a program, since each step of making a copy calls for one */
    MAX_SEARCHES = 8,         /* in one program, for copies at another address */
    MAX_READ_BYTES = 4 << 20, /* in one look at a process */
};

/* Some 50 times what a line of /proc/PID/maps costs. */
#define PAUSE_PER_MAPPING_NS (50 * NS_PER_US)
#define MAX_READ_NS (200 * NS_PER_MS)

static enum likeness compare_leaf(const struct user_snapshot *snapshot, const struct binary *binary,
                                  uint64_t bias)
{
    static const uint8_t not_copied[SNAPSHOT_CODE_SIZE];
    uint64_t ip = snapshot->registers[REGISTER_IP];
    if (memcmp(snapshot->code, not_copied, sizeof(not_copied)) == 0)
        return LIKENESS_UNKNOWN;
    /* The next page may be another mapping's. */
    size_t size = MIN(sizeof(snapshot->code),
                      MAX(MIN_COMPARED_BYTES, CODE_PAGE_BYTES - ip % CODE_PAGE_BYTES));
    return file_code_compare(binary, ip - bias, snapshot->code, size);
}

/* The part of `memory` where the file has an executable segment, if it is loaded with that bias. */
static bool as_copy(const struct mapping *memory, struct origin *file, uint64_t bias,
                    struct mapping *copy)
{
    GElf_Phdr segment;
    for (int i = 0; gelf_getphdr(binary_elf(file->binary), i, &segment); i++) {
        uint64_t segment_addr = bias + segment.p_vaddr;
        uint64_t start = MAX(memory->start_addr, segment_addr / CODE_PAGE_BYTES * CODE_PAGE_BYTES);
        uint64_t end =
            MIN(memory->end_addr, roundup(segment_addr + segment.p_filesz, CODE_PAGE_BYTES));
        if (segment.p_type != PT_LOAD || !(segment.p_flags & PF_X) || start >= end)
            continue;
        *copy = (struct mapping){ start,
                                  end,
                                  segment.p_offset + (start - segment_addr),
                                  file,
                                  memory->known_ns,
                                  memory->trusted_from_ns,
                                  .is_copy = true };
        return true;
    }
    return false;
}

static void add_copy(struct processes *processes, struct process *process, struct mapping copy)
{
    origin_ref(copy.origin);
    const struct mapping *placed = space_add(&process->space, &processes->origins, copy);
    NOTIFY_OBSERVERS(&processes->observers, on_mapped, process, placed);
}

/* One look at /proc. */
struct look {
    struct processes *processes;
    struct process *process;
    struct proc_maps maps;
    int64_t start_ns;
    struct memory *memory; /* opened when first needed */
    struct memory_budget budget;
    bool saw_empty_page; /* of what may be a copy in the making */
};

static bool look_begin(struct look *look, struct processes *processes, struct process *process)
{
    *look = (struct look){ processes, process, .start_ns = clock_monotonic_ns(),
                           .budget = { MAX_READ_BYTES, MAX_READ_NS } };
    struct proc_stat stat;
    uint32_t tid = procfs_live_thread(process->pid, &stat);
    return tid && procfs_read_maps(tid, &look->maps) && procfs_read_stat(tid, &stat) &&
           stat.first_stack_top == process->first_stack_top;
}

static void look_end(struct look *look)
{
    if (!look->process)
        return;
    look->process->space.looks++;
    look->process->next_look_ns =
        clock_monotonic_ns() + (int64_t)look->maps.list.len * PAUSE_PER_MAPPING_NS;
    proc_maps_free(&look->maps);
    memory_free(look->memory);
}

static bool may_look(const struct process *process)
{
    return process->space.looks < UNPAUSED_LOOKS || clock_monotonic_ns() >= process->next_look_ns;
}

static const struct mapping_report *report_at(const struct look *look, uint64_t addr)
{
    vec_for_each(report, &look->maps.list)
        if (report->is_code && addr >= report->start_addr && addr < report->end_addr)
            return report;
    return NULL;
}

static bool read_memory(struct look *look, uint64_t addr, void *bytes, size_t size)
{
    const struct process *process = look->process;
    if (!look->memory)
        look->memory = memory_open(
            &(struct memory_owner){ process->pid, process->first_stack_top, look->start_ns });
    return look->memory && memory_read(look->memory, addr, bytes, size, &look->budget);
}

static bool memory_is_copy(struct look *look, const struct mapping *copy, uint64_t bias)
{
    uint64_t step = roundup((copy->end_addr - copy->start_addr) / COMPARED_PAGES, CODE_PAGE_BYTES);
    bool is_same = false;
    for (uint64_t addr = copy->start_addr; addr < copy->end_addr; addr += step) {
        uint8_t page[CODE_PAGE_BYTES];
        if (!read_memory(look, addr, page, sizeof(page)))
            return false;
        /* The first page may begin before the segment does. */
        if (binary_bytes_at(copy->origin->binary, addr - bias).failed)
            continue;
        /* The program may be copying at this moment. */
        if (!page[0] && memcmp(page, page + 1, sizeof(page) - 1) == 0) {
            look->saw_empty_page = true;
            continue;
        }
        enum likeness likeness =
            file_code_compare(copy->origin->binary, addr - bias, page, CODE_PAGE_BYTES);
        if (likeness == LIKENESS_OTHER)
            return false;
        is_same |= likeness == LIKENESS_SAME;
    }
    return is_same;
}

/* A file's other segments stay mapped around its code, and go when the file is unloaded. */
static bool recover_by_neighbour(struct look *look, const struct mapping *memory,
                                 const struct mapping_report *neighbour)
{
    struct process *process = look->process;
    struct origin_access access = { process->tid, &process->root, 0 };
    struct origin *file = origins_of_file(&look->processes->origins, neighbour, &access);
    struct mapping copy;
    bool is_copy = false;
    GElf_Phdr segment;
    /* Segments can share a page of the file, so each that the neighbour could be is tried. */
    for (int i = 0; !is_copy && !origin_may_be_copy(file) &&
                    gelf_getphdr(binary_elf(file->binary), i, &segment);
         i++) {
        uint64_t bias =
            neighbour->start_addr - neighbour->file_offset + segment.p_offset - segment.p_vaddr;
        is_copy = segment.p_type == PT_LOAD &&
                  neighbour->file_offset + (uint64_t)getpagesize() > segment.p_offset &&
                  neighbour->file_offset < segment.p_offset + segment.p_filesz &&
                  as_copy(memory, file, bias, &copy) && memory_is_copy(look, &copy, bias);
    }
    if (is_copy)
        add_copy(look->processes, process, copy);
    origins_unref(&look->processes->origins, file);
    return is_copy;
}

/* The nearest other file before (-1) or after (1) the mapping, past any that could be copies. */
static const struct mapping_report *neighbour_of(const struct look *look, size_t index, int side)
{
    const size_t max_skipped = 8;
    const struct mapping_report *list = look->maps.list.items;
    for (size_t i = index, next = i + side, skipped = 0;
         next < look->maps.list.len && skipped < max_skipped; i = next, next += side, skipped++) {
        if (list[MAX(i, next)].start_addr - list[MIN(i, next)].end_addr > MAX_GAP_BYTES)
            break;
        const struct mapping *known = space_find(&look->process->space, list[next].start_addr);
        bool may_be_copy =
            list[next].is_code && known && (known->is_copy || origin_may_be_copy(known->origin));
        if (list[next].inode && list[next].inode != list[index].inode && !may_be_copy)
            return &list[next];
    }
    return NULL;
}

static bool recover_all(struct look *look)
{
    bool has_changed = false;
    for (size_t i = 0; i < look->maps.list.len; i++) {
        const struct mapping_report *report = &look->maps.list.items[i];
        for (int side = -1; report->is_code && side <= 1; side += 2) {
            const struct mapping *known = space_find(
                &look->process->space, side < 0 ? report->start_addr : report->end_addr - 1);
            if (!known || !origin_may_be_copy(known->origin))
                continue;
            struct mapping memory = *known;
            memory.start_addr = MAX(known->start_addr, report->start_addr);
            memory.end_addr = MIN(known->end_addr, report->end_addr);
            const struct mapping_report *neighbour = neighbour_of(look, i, side);
            has_changed |= neighbour && recover_by_neighbour(look, &memory, neighbour);
        }
    }
    return has_changed;
}

void moved_text_recover(struct processes *processes, struct process *process)
{
    AUTO(look_end) struct look look = { 0 };
    if (look_begin(&look, processes, process))
        recover_all(&look);
}

static bool recover_by_leaf(struct processes *processes, struct process *process,
                            const struct mapping *memory, const struct user_snapshot *snapshot)
{
    uint64_t ip = snapshot->registers[REGISTER_IP], bias = 0;
    struct mapping copy, place = { ip, ip + 1, ip - memory->covered_base, memory->covered };
    if (!mapping_find_bias(&place, &bias) ||
        compare_leaf(snapshot, memory->covered->binary, bias) != LIKENESS_SAME ||
        !as_copy(memory, memory->covered, bias, &copy))
        return false;
    add_copy(processes, process, copy);
    return true;
}

/* Code that was copied to another address, as V8 does with its builtins if it cannot map them. */
static bool recover_elsewhere(struct processes *processes, struct process *process,
                              const struct mapping *memory, const struct user_snapshot *snapshot,
                              uint64_t addr, bool is_leaf)
{
    if (memory->is_writable || memory->origin->is_shared ||
        process->space.searches >= MAX_SEARCHES || (!is_leaf && !may_look(process)))
        return false;
    AUTO(look_end) struct look look = { 0 };
    uint8_t code[SNAPSHOT_CODE_SIZE];
    addr = is_leaf ? snapshot->registers[REGISTER_IP] : addr;
    if (memory->end_addr - addr < sizeof(code))
        return false;
    if (is_leaf)
        memcpy(code, snapshot->code, sizeof(code));
    else if (!look_begin(&look, processes, process) ||
             !read_memory(&look, addr, code, sizeof(code)))
        return false;
    process->space.searches++;
    uint64_t bias;
    struct mapping copy;
    struct origin *file = file_code_find_source(&process->space, memory, addr,
                                                cursor_over(code, sizeof(code)), &bias);
    if (!file || !as_copy(memory, file, bias, &copy))
        return false;
    /* A sample's own bytes must do once the process has ended. */
    bool can_read = !is_leaf || (look_begin(&look, processes, process) &&
                                 read_memory(&look, addr, code, sizeof(code)));
    if (can_read && !memory_is_copy(&look, &copy, bias))
        return false;
    add_copy(processes, process, copy);
    return true;
}

/* The first frame in memory that took a file's place decides, as the later ones rest on it. */
static bool recover_under_frames(struct processes *processes, struct process *process,
                                 const struct user_snapshot *snapshot,
                                 const vec_unwound_frame *frames)
{
    const struct code_range *previous = NULL;
    vec_for_each(frame, frames) {
        if (frame->range == previous || !frame->range ||
            (!process->may_have_copies && !frame->range->is_jit))
            continue;
        previous = frame->range;
        struct mapping *memory = space_find(&process->space, frame->addr);
        if (memory && !memory->covered && memory->origin->is_jit &&
            recover_elsewhere(processes, process, memory, snapshot, frame->addr,
                              frame == frames->items))
            return true;
        if (!memory || !memory->covered)
            continue;
        if (frame == frames->items && recover_by_leaf(processes, process, memory, snapshot))
            return true;
        if (memory->is_checked || !may_look(process))
            return false;
        AUTO(look_end) struct look look = { 0 };
        if (look_begin(&look, processes, process) && recover_all(&look))
            return true;
        memory->is_checked = !look.saw_empty_page;
        return false;
    }
    return false;
}

static bool is_file_of(const struct mapping_report *report, const struct mapping *mapping)
{
    return report->inode == mapping->origin->inode && report->device == mapping->origin->device &&
           report->start_addr - report->file_offset == mapping->start_addr - mapping->file_offset;
}

/* The leaf is not the code of the file that was mapped there. */
static bool replace_file(struct processes *processes, struct process *process,
                         struct mapping *mapping, const struct user_snapshot *snapshot,
                         int64_t time_ns)
{
    uint64_t ip = snapshot->registers[REGISTER_IP];
    /* It is our bytes that have changed. */
    if (!binary_is_intact(mapping->origin->binary)) {
        mapping->is_checked = true;
        return false;
    }
    struct mapping_report generated = { ip - ip % CODE_PAGE_BYTES,
                                        ip - ip % CODE_PAGE_BYTES + CODE_PAGE_BYTES, .path = "" };
    AUTO(look_end) struct look look = { 0 };
    const struct mapping_report *now =
        !mapping->is_copy && look_begin(&look, processes, process) ? report_at(&look, ip) : NULL;
    /* The program has patched its own code, rather than loaded the file again since. */
    uint8_t code[MIN_COMPARED_BYTES];
    if (now && is_file_of(now, mapping) && read_memory(&look, ip, code, sizeof(code)) &&
        memcmp(code, snapshot->code, sizeof(code)) == 0) {
        mapping->is_checked = true;
        return false;
    }
    processes_map(processes, process->pid, process->tid, now && !now->inode ? now : &generated,
                  time_ns);
    return true;
}

/* Code that mremap has moved or grown to where nothing was. */
static bool add_unreported(struct processes *processes, struct process *process,
                           const struct user_snapshot *snapshot, int64_t time_ns)
{
    uint64_t ip = snapshot->registers[REGISTER_IP];
    AUTO(look_end) struct look look = { 0 };
    /* With records lost, what /proc shows may be of a later mapping. */
    if (time_ns < processes->gap_until_ns || !may_look(process) ||
        !look_begin(&look, processes, process))
        return false;
    const struct mapping_report *now = report_at(&look, ip);
    if (now)
        processes_map(processes, process->pid, process->tid, now, time_ns);
    return now;
}

bool moved_text_correct(struct processes *processes, struct process *process,
                        const struct user_snapshot *snapshot, const vec_unwound_frame *frames,
                        int64_t time_ns)
{
    uint64_t ip = snapshot->registers[REGISTER_IP];
    const struct code_range *leaf = frames->items[0].range;
    if (!leaf)
        return !space_find(&process->space, ip) &&
               add_unreported(processes, process, snapshot, time_ns);
    if (leaf->binary && compare_leaf(snapshot, leaf->binary, leaf->bias) == LIKENESS_OTHER) {
        struct mapping *mapping = space_find(&process->space, ip);
        if (mapping && mapping->origin->binary == leaf->binary && !mapping->is_checked &&
            replace_file(processes, process, mapping, snapshot, time_ns))
            return true;
    }
    return recover_under_frames(processes, process, snapshot, frames);
}
