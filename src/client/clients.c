/* A record has its sender's PID from the kernel, so a process can describe only itself. */
#include "client/clients.h"

#include <inttypes.h>
#include <sys/param.h>

#include "base/alloc.h"
#include "client/mailbox.h"
#include "kernel/client_hook.h"
#include "profile/notices.h"

enum {
    MAX_REQUESTS = 4096,
};

struct client {
    bool is_started;     /* by its own call */
    uint32_t hold_count; /* of its calls that keep it recorded, even if it is stopped */
    bool is_chosen;      /* started or held, as of the last clients_choose */
    bool is_greeted;     /* told of the recording, since its last exec */
    struct span_table spans;
};

static struct client *client_of(struct clients *clients, uint32_t pid)
{
    struct map_entry *entry = map_insert(&clients->by_pid, pid, NULL);
    return entry->pointer = entry->pointer ?: alloc_one(struct client);
}

static void on_data_mapping(void *context, struct process *process,
                            const struct mapping_report *report)
{
    struct clients *clients = context;
    if (!clients->programs || strcmp(report->path, CLIENT_MAILBOX_PATH) != 0)
        return;
    client_hook_add_place(clients->programs, process->pid, report->start_addr,
                          process->first_stack_top);
    client_of(clients, process->pid)->is_greeted = true;
    if (!clients->programs->hears_clients)
        clients->unheard_count++;
    else if (!mailbox_knock(process->pid, report->start_addr))
        clients->unreachable_count += procfs_process_is_alive(process->pid);
}

static void end_program(struct clients *clients, uint32_t pid, int64_t time_ns, bool by_exec)
{
    struct client *client = map_pointer(&clients->by_pid, pid);
    if (!client)
        return;
    spans_cut_off(&clients->spans, &client->spans,
                  clients->is_recording ? time_ns : MIN(time_ns, clients->paused_ns));
    span_table_free(&client->spans);
    client->is_greeted = false;
    client->hold_count = 0;
    client->is_started &= by_exec;
    clients->has_news |= client->is_chosen;
}

static void on_ended(void *clients, struct process *process, int64_t time_ns, bool by_exec)
{
    end_program(clients, process->pid, time_ns, by_exec);
}

static void detach_process(void *context, struct process *process)
{
    struct clients *clients = context;
    end_program(clients, process->pid, process->thread_exit_ns ?: clients->paused_ns, false);
    free(map_pointer(&clients->by_pid, process->pid));
    map_remove(&clients->by_pid, process->pid);
}

void clients_init(struct clients *clients, struct processes *processes, struct tally *tally,
                  struct programs *programs)
{
    static const struct process_observer observer = {
        .on_data_mapping = on_data_mapping,
        .on_ended = on_ended,
        .detach_process = detach_process,
    };
    clients->programs = programs;
    clients->spans.tally = tally;
    processes_observe(processes, &observer, clients);
}

void clients_free(struct clients *clients)
{
    map_free(&clients->by_pid);
    spans_free(&clients->spans);
    vec_free(&clients->requests);
}

bool clients_admit(const struct clients *clients, uint32_t pid)
{
    if (!clients->keeps_only_started)
        return true;
    const struct client *client = map_pointer(&clients->by_pid, pid);
    return client && client->is_chosen;
}

bool clients_list_started(const void *context, struct map *pids)
{
    const struct clients *clients = context;
    map_for_each(entry, &clients->by_pid)
        if (((const struct client *)entry->pointer)->is_chosen)
            map_insert(pids, entry->key, NULL);
    return clients->keeps_only_started;
}

static void add_request(struct clients *clients, struct client *client,
                        const struct client_record *record, const struct span_event *event)
{
    if (record->kind == CLIENT_START || record->kind == CLIENT_STOP)
        client->is_started = record->kind == CLIENT_START;
    client->hold_count += record->kind == CLIENT_HOLD;
    client->hold_count -= record->kind == CLIENT_RELEASE && client->hold_count;
    clients->has_news |= client->is_chosen != (client->is_started || client->hold_count);
    if (clients->requests.len < MAX_REQUESTS)
        vec_push(&clients->requests,
                 { record->kind, record->id.pid, record->root_addr, record->serial,
                   span_table_number(&client->spans, event->id), event->parent_id });
}

void clients_on_record(struct clients *clients, struct ring_record ring_record,
                       const struct context *context)
{
    const struct client_record *record = (const void *)ring_record.header;
    struct client *client = client_of(clients, record->id.pid);
    /* Its first call is answered by a signal, which may come too late. So knock as well. */
    if (!client->is_greeted && clients->programs)
        mailbox_knock(record->id.pid, record->root_addr);
    client->is_greeted = true;
    struct span_event event = {
        .time_ns = (int64_t)record->header.time_ns,
        .texts =
            cursor_at(cursor_over(record, ring_record.size), offsetof(struct client_record, event)),
        .context = context,
        .is_recorded = clients->is_recording && clients_admit(clients, record->id.pid),
    };
    event.id = cursor_u64(&event.texts);
    event.parent_id = cursor_u64(&event.texts);
    if (record->kind == CLIENT_BEGIN)
        spans_begin(&clients->spans, &client->spans, &event);
    else if (record->kind == CLIENT_UPDATE)
        spans_update(&clients->spans, &client->spans, &event);
    else if (record->kind == CLIENT_END)
        spans_end(&clients->spans, &client->spans, &event);
    else if (record->kind == CLIENT_MARK)
        spans_mark(&clients->spans, &client->spans, &event);
    else if (record->kind != CLIENT_ASK)
        add_request(clients, client, record, &event);
}

void clients_label(struct clients *clients, uint32_t pid, struct cursor bytes,
                   struct context *context)
{
    struct client_context fixed;
    cursor_read(&bytes, &fixed, offsetof(struct client_context, texts));
    if (fixed.magic != CLIENT_MAGIC)
        return;
    clients->samples_lacking_labels += fixed.lacks_labels != 0;
    const struct client *client = map_pointer(&clients->by_pid, pid);
    const char *name = cursor_string(&bytes);
    if (fixed.span)
        spans_label(&clients->spans, client ? &client->spans : NULL, fixed.span, name, context);
    while (bytes.left) {
        const char *key = cursor_string(&bytes), *value = cursor_string(&bytes);
        target_labels_set_own(&clients->spans.tally->target_labels, context,
                              cursor_over(key, strlen(key)), cursor_over(value, strlen(value)));
    }
}

void clients_label_sample(struct clients *clients, const struct raw_sample *sample,
                          struct context *context)
{
    for (size_t i = sample->part_count; i-- > 0;) {
        const struct ring_record *part = &sample->parts[i];
        if (part->header->type == RECORD_CLIENT_PART)
            clients_label(clients, sample->record->id.pid, ring_record_body(*part), context);
    }
}

static void note_recorded_spans(struct clients *clients)
{
    map_for_each(entry, &clients->by_pid)
        if (clients->is_recording && clients_admit(clients, (uint32_t)entry->key))
            span_table_set_recorded(&((struct client *)entry->pointer)->spans);
}

void clients_set_recording(struct clients *clients, bool is_recording, int64_t now_ns)
{
    clients->is_recording = is_recording;
    if (!is_recording)
        clients->paused_ns = now_ns;
    note_recorded_spans(clients);
}

void clients_choose(struct clients *clients, bool only_started)
{
    clients->keeps_only_started = only_started;
    clients->has_news = false;
    clients->settled_requests = clients->requests.len;
    clients->chosen_count = 0;
    map_for_each(entry, &clients->by_pid) {
        struct client *client = entry->pointer;
        client->is_chosen = client->is_started || client->hold_count;
        clients->chosen_count += client->is_chosen;
    }
    note_recorded_spans(clients);
}

void clients_before_take(struct clients *clients, bool is_last)
{
    if (is_last) {
        map_for_each(entry, &clients->by_pid)
            spans_cut_off(&clients->spans, &((struct client *)entry->pointer)->spans,
                          clients->paused_ns);
    }
    spans_flush(&clients->spans);
    const struct control *control = clients->programs->control;
    uint64_t spans = control->lost_spans, markers = control->lost_markers;
    if (spans != clients->lost_spans || markers != clients->lost_markers)
        event_log_count_lost(&clients->spans.tally->events, (int64_t)(spans - clients->lost_spans),
                             (int64_t)(markers - clients->lost_markers));
    clients->lost_spans = spans;
    clients->lost_markers = markers;
    clients->lost_calls = control->lost_client_calls;
}

/* Says it if the count is not zero, and starts the count anew. */
static void add_notice(struct profile *profile, uint64_t *count, const char *text)
{
    if (!*count)
        return;
    notices_printf(profile, "%" PRIu64 " %s", *count, text);
    *count = 0;
}

void clients_add_notices(struct clients *clients, struct profile *profile)
{
    uint64_t lost_calls = clients->lost_calls - clients->noticed_lost_calls;
    clients->noticed_lost_calls = clients->lost_calls;
    add_notice(profile, &lost_calls,
               "of the programs' ends of spans, attributes, starts and stops did not fit into a "
               "ring, so some spans are unfinished; raise --ring-size, or make fewer spans");
    add_notice(profile, &clients->spans.cut_attributes,
               "of the spans' attributes were left out, since a span keeps 32 of them and 2 KiB; "
               "set fewer");
    add_notice(profile, &clients->samples_lacking_labels,
               "of the samples lack some of their program's labels, since those had no room in 750 "
               "bytes; set fewer or shorter ones");
    add_notice(profile, &clients->unreachable_count,
               "of the processes could not be told of the recording, so their spans and markers "
               "are missing; run hotwalk as root, or give it CAP_CHECKPOINT_RESTORE");
    add_notice(profile, &clients->unheard_count,
               "of the processes could not send their spans and markers; that needs Linux 6.14, or "
               "a kernel with function tracing");
}
