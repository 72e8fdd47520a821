/* A JVM's memory is opened by the first sample in its generated code. */
#include "runtime/hotspot/tracker.h"

#include "base/alloc.h"
#include "base/clock.h"
#include "binary/exports.h"
#include "runtime/tested.h"

#define YOUTH_NS (5 * NS_PER_SECOND)
#define RECENT_NS (30 * NS_PER_SECOND)
/* If code lives this long, a sighting covers any round, so rounds need not be short. */
#define SLOW_TURNOVER_NS NS_PER_SECOND

bool is_hotspot(const struct binary *binary)
{
    struct binary_symbol symbol;
    return binary_find_export(binary, jvm_export_names[EXPORT_FIELDS], &symbol);
}

/* Names lie among the library's constants, whose pages the process may never have touched. */
static bool read_constant(const struct tracked_jvm *tracked, uint64_t addr, void *bytes,
                          size_t size)
{
    const struct binary *binary = tracked->library->binary;
    uint64_t vaddr = addr - tracked->bias, file_offset;
    if (vaddr >= binary_bytes(binary).left ||
        binary_offset_of_vaddr(binary, vaddr, PF_W, &file_offset))
        return false;
    struct cursor in = binary_bytes_at(binary, vaddr);
    cursor_read(&in, bytes, size);
    return !in.failed;
}

static enum read_failure read_memory(void *source, uint64_t addr, void *bytes, size_t size)
{
    struct tracked_jvm *tracked = source;
    return read_constant(tracked, addr, bytes, size) ||
                   target_read(tracked->reader, &tracked->memory, addr, bytes, size)
               ? READ_NO_FAILURE
               : tracked->memory.failure;
}

static void attach(struct jvm_tracker *tracker, struct process *process, struct origin *library,
                   uint64_t bias)
{
    struct tracked_jvm *tracked = alloc_one(struct tracked_jvm);
    tracked->reader = tracker->reader;
    tracked->library = origin_ref(library);
    tracked->bias = bias;
    tracked->found_ns = clock_monotonic_ns();
    tracked->references = 1;
    tracked->jvm.memory = (struct jvm_memory){ read_memory, tracked };
    for (size_t i = 0; i < JVM_EXPORT_COUNT; i++) {
        struct binary_symbol symbol;
        if (binary_find_export(library->binary, jvm_export_names[i], &symbol))
            tracked->jvm.export_addrs[i] = symbol.vaddr + bias;
    }
    process->attached[RUNTIME_HOTSPOT] = tracked;
    tracker->count++;
}

void jvm_tracker_detach_process(void *context, struct process *process)
{
    struct jvm_tracker *tracker = context;
    struct tracked_jvm *tracked = take_pointer(process->attached[RUNTIME_HOTSPOT]);
    if (!tracked || --tracked->references)
        return;
    jvm_forget(&tracked->jvm);
    target_memory_close(&tracked->memory);
    origins_unref(tracker->origins, tracked->library);
    free(tracked);
    tracker->count--;
}

void jvm_tracker_on_mapped(void *context, struct process *process, const struct mapping *mapping)
{
    struct jvm_tracker *tracker = context;
    const struct binary *binary = mapping->origin->binary;
    /* The launcher loads the JVM only later. */
    if (binary_needs_library(binary, "libjli"))
        target_reader_hurry(tracker->reader);
    uint64_t bias;
    if (!is_hotspot(binary) || !mapping_find_bias(mapping, &bias))
        return;
    const struct tracked_jvm *known = process->attached[RUNTIME_HOTSPOT];
    if (known && (known->jvm.is_open || (known->library == mapping->origin && known->bias == bias)))
        return;
    jvm_tracker_detach_process(context, process);
    attach(tracker, process, mapping->origin, bias);
    if (process->born_ns || mapping->known_ns != process->seeded_ns)
        tracker->started_ns = mapping->known_ns;
}

/* A running JVM forks only to execute a program, and until then the child has its parent's frames.
 */
void jvm_tracker_on_forked(void *context, struct process *child, struct process *parent)
{
    struct tracked_jvm *tracked = parent->attached[RUNTIME_HOTSPOT];
    if (!tracked || child->attached[RUNTIME_HOTSPOT])
        return;
    if (tracked->jvm.is_open) {
        tracked->references++;
        child->attached[RUNTIME_HOTSPOT] = tracked;
    } else {
        attach(context, child, tracked->library, tracked->bias);
    }
}

void jvm_tracker_on_ended(void *context, struct process *process, int64_t time_ns, bool by_exec)
{
    if (by_exec)
        jvm_tracker_detach_process(context, process);
}

void jvm_tracker_after_round(const struct jvm_tracker *tracker)
{
    if (tracker->count && tracker->started_ns &&
        tracker->reader->round_ns - tracker->started_ns < YOUTH_NS)
        target_reader_hurry(tracker->reader);
}

struct tracked_jvm *jvm_tracker_begin_sample(const struct jvm_tracker *tracker,
                                             const struct process *process, int64_t time_ns)
{
    struct tracked_jvm *tracked = process ? process->attached[RUNTIME_HOTSPOT] : NULL;
    if (!tracked)
        return NULL;
    if (!tracked->memory.owner.pid)
        tracked->memory.owner =
            (struct memory_owner){ process->pid, process->first_stack_top, time_ns };
    jvm_begin_sample(&tracked->jvm, (struct jvm_clock){ tracker->reader->round,
                                                        tracker->reader->round_ns, time_ns });
    return tracked;
}

static bool is_quick(const struct turnover *turnover, int64_t now_ns)
{
    return turnover->seen_ns && now_ns - turnover->seen_ns < RECENT_NS &&
           turnover->shortest_ns < SLOW_TURNOVER_NS;
}

/*
 * Each round reads the pages of the code in use anew, so short ones are dear. A JVM that is no
 * longer young shows new code for hours, and loses next to nothing by its end.
 */
void tracked_jvm_end_sample(struct tracked_jvm *tracked, enum stack_end fault)
{
    struct jvm *jvm = &tracked->jvm;
    int64_t now_ns = jvm->clock.round_ns;
    bool may_lose_code = now_ns - tracked->found_ns < YOUTH_NS || jvm->blob_turnover.max_reach_ns ||
                         is_quick(&jvm->blob_turnover, now_ns) ||
                         is_quick(&jvm->method_turnover, now_ns);
    if (fault == STACK_CODE_REPLACED || (jvm->has_news && may_lose_code))
        target_reader_hurry(tracked->reader);
    jvm->has_news = false;
}

const char *tracked_jvm_objection(const struct tracked_jvm *tracked)
{
    if (tracked->memory.failure == READ_FORBIDDEN)
        return READ_FORBIDDEN_OBJECTION;
    if (tracked->jvm.result == LAYOUT_OTHER_VERSION)
        return "this version is not supported; use Java " JVM_KNOWN_VERSIONS
               ", or have it write a perf map";
    if (tracked->jvm.result == LAYOUT_UNTESTED_VERSION)
        return UNTESTED_OBJECTION;
    if (tracked->jvm.result == LAYOUT_OTHER_STRUCTURES)
        return "this build has other structures than hotwalk knows; have it write a perf map";
    return NULL;
}
