/*
 * The input is read as OpenTelemetry's process and thread contexts, and as a series of a client's
 * calls. Each is a kind, two ids and a size in one byte each, then its texts.
 */
#include "client/clients.h"
#include "client/otel_formats.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void make_call(struct clients *clients, struct cursor *in)
{
    struct client_record record = { .id.pid = 1, .kind = cursor_u8(in) % CLIENT_KIND_COUNT };
    record.event.span = cursor_u8(in);
    record.event.parent = cursor_u8(in);
    size_t size = cursor_u8(in);
    cursor_read(in, record.event.texts, size);
    struct context context = { 0 };
    clients_on_record(
        clients,
        (struct ring_record){ &record.header, offsetof(struct client_record, event.texts) + size },
        &context);

    struct client_context shown = { CLIENT_MAGIC, .span = record.event.parent };
    memcpy(shown.texts, record.event.texts, size);
    clients_label(clients, 1, cursor_over(&shown, offsetof(struct client_context, texts) + size),
                  &context);
    spans_rename(&clients->spans, &context);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct otel_description description = { 0 };
    otel_describe(cursor_over(data, size), &description);
    otel_description_free(&description);
    struct otel_thread record = otel_read_thread(cursor_over(data, size));
    for (struct otel_attribute each; otel_next_attribute(&record.attributes, &each);)
        if (each.value.next + each.value.left > data + size)
            abort();

    struct processes processes = { 0 };
    struct tally tally = { 0 };
    struct clients clients = { 0 };
    clients_init(&clients, &processes, &tally, NULL);
    clients_set_recording(&clients, true, 0);
    processes_expect(&processes, 1);
    for (struct cursor in = cursor_over(data, size); in.left;)
        make_call(&clients, &in);
    processes_forget(&processes, 1);
    spans_flush(&clients.spans);
    tally_clear(&tally, &processes.origins);
    processes_free(&processes);
    clients_free(&clients);
    return 0;
}
