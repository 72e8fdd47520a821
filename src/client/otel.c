/* Nothing reports that a process context has changed, so it is read again at some samples. */
#include "client/otel.h"

#include <inttypes.h>
#include <sys/param.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/text.h"
#include "client/otel_formats.h"
#include "kernel/client_hook.h"
#include "process/memory.h"
#include "profile/notices.h"

#define LOOK_INTERVAL_NS NS_PER_SECOND
#define URGENT_LOOK_INTERVAL_NS (20 * NS_PER_MS)

enum {
    MAX_MESSAGE_SIZE = 64 << 10,
    HEADER_VERSION = 2,
    LOOK_SPACING = 100, /* looks at one process take no more than a 100th of a CPU */
};

struct context_header {
    char signature[8];
    uint32_t version, message_size;
    uint64_t published_ns; /* 0 while it is being changed */
    uint64_t message_addr;
};

/* A program that exports the thread context. */
struct publisher {
    struct otel_place place;
    uint64_t header_addr, published_ns;
    int64_t looked_ns, look_cost_ns;
    struct buffer message;
    struct otel_description description;
};

static void forget(void *context, struct process *process)
{
    struct otel *otel = context;
    struct publisher *publisher = map_pointer(&otel->by_pid, process->pid);
    if (!publisher)
        return;
    client_hook_set_otel_place(otel->programs, process->pid, NULL);
    buffer_free(&publisher->message);
    otel_description_free(&publisher->description);
    free(publisher);
    map_remove(&otel->by_pid, process->pid);
}

static void on_ended(void *otel, struct process *process, int64_t time_ns, bool by_exec)
{
    forget(otel, process);
}

static void add_publisher(struct otel *otel, const struct process *process, struct otel_place place)
{
    if (map_find(&otel->by_pid, process->pid))
        return;
    struct publisher *publisher = alloc_one(struct publisher);
    publisher->place = place;
    publisher->place.first_stack_top = process->first_stack_top;
    map_insert(&otel->by_pid, process->pid, NULL)->pointer = publisher;
    client_hook_set_otel_place(otel->programs, process->pid, &publisher->place);
}

/* A new program's first mappings come before anything that tells where its stack is. */
static void complete_place(struct otel *otel, struct publisher *publisher, uint32_t pid,
                           uint64_t first_stack_top)
{
    if (publisher->place.first_stack_top || !first_stack_top)
        return;
    publisher->place.first_stack_top = first_stack_top;
    client_hook_set_otel_place(otel->programs, pid, &publisher->place);
}

static void on_mapped(void *context, struct process *process, const struct mapping *mapping)
{
    struct otel *otel = context;
    struct publisher *publisher = map_pointer(&otel->by_pid, process->pid);
    struct otel_place place = { 0 };
    uint64_t bias;
    if (publisher || !otel->programs || !otel_find_place(mapping->origin->binary, &place) ||
        !mapping_find_bias(mapping, &bias))
        return;
    place.addr += place.model == TLS_CONSTANT ? 0 : bias;
    add_publisher(otel, process, place);
}

static void on_forked(void *context, struct process *child, struct process *parent)
{
    struct otel *otel = context;
    const struct publisher *publisher = map_pointer(&otel->by_pid, parent->pid);
    if (publisher)
        add_publisher(otel, child, publisher->place);
}

void otel_init(struct otel *otel, struct processes *processes, struct tally *tally,
               struct programs *programs)
{
    static const struct process_observer observer = {
        .on_mapped = on_mapped,
        .on_forked = on_forked,
        .on_ended = on_ended,
        .detach_process = forget,
    };
    otel->programs = programs;
    otel->tally = tally;
    processes_observe(processes, &observer, otel);
}

void otel_free(struct otel *otel)
{
    map_free(&otel->by_pid);
}

static uint64_t find_header(uint32_t tid)
{
    AUTO(proc_maps_free) struct proc_maps maps = { 0 };
    procfs_read_maps(tid, &maps);
    vec_for_each(mapping, &maps.list)
        if (text_starts_with(mapping->path, "/memfd:OTEL_CTX") ||
            text_starts_with(mapping->path, "[anon:OTEL_CTX]") ||
            text_starts_with(mapping->path, "[anon_shmem:OTEL_CTX]"))
            return mapping->start_addr;
    return 0;
}

static void read_description(struct publisher *publisher, const struct sample_record *record)
{
    publisher->header_addr = publisher->header_addr ?: find_header(record->id.tid);
    struct memory_owner owner = { record->id.pid, record->id.first_stack_top,
                                  (int64_t)record->header.time_ns };
    AUTO(memory_freep) struct memory *memory = publisher->header_addr ? memory_open(&owner) : NULL;
    struct memory_budget budget = { 2 * (uint64_t)MAX_MESSAGE_SIZE, 100 * NS_PER_MS };
    struct context_header header, again;
    if (!memory || !memory_read(memory, publisher->header_addr, &header, sizeof(header), &budget) ||
        memcmp(header.signature, "OTEL_CTX", sizeof(header.signature)) != 0) {
        publisher->header_addr = 0;
        return;
    }
    if (header.version != HEADER_VERSION || !header.published_ns ||
        header.published_ns == publisher->published_ns || header.message_size > MAX_MESSAGE_SIZE)
        return;
    AUTO(buffer_free) struct buffer message = { 0 };
    vec_resize(&message, header.message_size);
    if (!memory_read(memory, header.message_addr, message.items, message.len, &budget) ||
        !memory_read(memory, publisher->header_addr, &again, sizeof(again), &budget) ||
        again.published_ns != header.published_ns)
        return;
    publisher->published_ns = header.published_ns;
    publisher->message.len = 0;
    buffer_add(&publisher->message, message.items, message.len);
    otel_description_free(&publisher->description);
    otel_describe(cursor_over(publisher->message.items, publisher->message.len),
                  &publisher->description);
}

static void look(struct publisher *publisher, const struct sample_record *record,
                 int64_t interval_ns)
{
    int64_t now_ns = clock_monotonic_ns();
    if (now_ns - publisher->looked_ns < MAX(interval_ns, LOOK_SPACING * publisher->look_cost_ns))
        return;
    int64_t cpu_before_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID);
    read_description(publisher, record);
    publisher->looked_ns = now_ns;
    publisher->look_cost_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID) - cpu_before_ns;
}

static void set_id(struct otel *otel, struct context *context, const char *key, struct cursor id)
{
    char digits[33];
    size_t size = 0;
    uint8_t any = 0;
    while (id.left) {
        uint8_t byte = cursor_u8(&id);
        size += (size_t)snprintf(digits + size, 3, "%02x", byte);
        any |= byte;
    }
    if (any)
        target_labels_set(&otel->tally->target_labels, context, key, cursor_over(digits, size));
}

static bool has_unknown_key(const struct publisher *publisher, struct cursor attributes)
{
    for (struct otel_attribute attribute; otel_next_attribute(&attributes, &attribute);)
        if (attribute.key_index >= publisher->description.keys.len)
            return true;
    return false;
}

static void add_record(struct otel *otel, struct publisher *publisher,
                       const struct sample_record *record, struct cursor in,
                       struct context *context)
{
    struct otel_thread thread = otel_read_thread(in);
    if (!publisher->published_ns || has_unknown_key(publisher, thread.attributes))
        look(publisher, record, URGENT_LOOK_INTERVAL_NS);
    if (publisher->description.has_unknown_schema) {
        otel->unknown_schema_count++;
        return;
    }
    otel->unnamed_count += !thread.is_whole || has_unknown_key(publisher, thread.attributes);
    for (struct otel_attribute each; otel_next_attribute(&thread.attributes, &each);)
        if (each.key_index < publisher->description.keys.len)
            target_labels_set_own(&otel->tally->target_labels, context,
                                  publisher->description.keys.items[each.key_index], each.value);
    set_id(otel, context, LABEL_TRACE_ID, thread.trace_id);
    set_id(otel, context, LABEL_SPAN_ID, thread.span_id);
}

void otel_label_sample(struct otel *otel, const struct raw_sample *sample, struct context *context)
{
    const struct sample_record *record = sample->record;
    struct publisher *publisher = map_pointer(&otel->by_pid, record->id.pid);
    if (!publisher)
        return;
    complete_place(otel, publisher, record->id.pid, record->id.first_stack_top);
    look(publisher, record, LOOK_INTERVAL_NS);
    for (size_t i = 0; i < sample->part_count; i++) {
        const struct ring_record *part = &sample->parts[i];
        if (part->header->type == RECORD_OTEL_PART)
            add_record(otel, publisher, record, ring_record_body(*part), context);
    }
    const struct cursor *pairs = publisher->description.resource.items;
    for (size_t i = 0; i < publisher->description.resource.len; i += 2)
        target_labels_set_own(&otel->tally->target_labels, context, pairs[i], pairs[i + 1]);
}

void otel_add_notices(struct otel *otel, struct profile *profile)
{
    if (otel->unnamed_count) {
        notices_printf(profile,
                       "%" PRIu64 " samples lack OpenTelemetry attributes, since those were over "
                       "%d bytes or no process context named their keys; have the SDK publish "
                       "threadlocal.attribute_key_map",
                       otel->unnamed_count, OTEL_MAX_ATTRIBUTE_BYTES);
    }
    if (otel->unknown_schema_count)
        profile_add_notice(profile, "a process's OpenTelemetry thread context was not read, since "
                                    "its schema is neither tls_v1 nor tlsdesc_v1_dev; use a newer "
                                    "hotwalk");
    otel->unnamed_count = otel->unknown_schema_count = 0;
}
