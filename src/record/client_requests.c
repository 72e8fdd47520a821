/* A copy of this process names a call's profile, one at a time, so that the rings are drained. */
#include "record/client_requests.h"

#include <inttypes.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "client/clients.h"
#include "client/mailbox.h"
#include "profile/display.h"

enum {
    MAX_TEXT_SIZE = CLIENT_REPLY_SIZE - 4096,
    MAX_WRITER_SECONDS = 100,
};

void client_requests_begin(struct client_requests *requests, bool obeys_start)
{
    const uint32_t switches =
        1 << CLIENT_START | 1 << CLIENT_STOP | 1 << CLIENT_HOLD | 1 << CLIENT_RELEASE;
    recorder_clients(requests->recorder)->programs->control->served_requests =
        1 << CLIENT_PROFILE | (obeys_start ? switches : 0);
}

void client_requests_end(struct client_requests *requests)
{
    struct clients *clients = recorder_clients(requests->recorder);
    clients->programs->control->served_requests = 0;
    if (requests->writer) {
        kill(requests->writer, SIGKILL);
        TEMP_FAILURE_RETRY(waitpid(requests->writer, NULL, 0));
    }
    requests->writer = 0;
    vec_for_each(request, &clients->requests)
        mailbox_give_receipt(request->pid, request->root_addr, request->serial);
    clients->requests.len = clients->settled_requests = 0;
}

/* The program may be one that is not allowed to look into the kernel. */
static struct path user_path(struct display *display, uint32_t sample)
{
    struct path path = display_path(display, sample);
    while (path.len > path.head_len &&
           display_path_frame(display, path.len - 1)->kind == FRAME_KERNEL)
        path.len--;
    return path.len == path.head_len
               ? path
               : (struct path){ path.names + path.head_len, path.len - path.head_len };
}

/* The metric and its unit on one line, then folded text. */
static void write_text(struct display *display, struct buffer *out)
{
    const struct profile *profile = display->profile;
    const struct metric *metric = &profile->metrics.items[display->measure.metric];
    buffer_printf(out, "%s %s\n", profile_string(profile, metric->name),
                  profile_string(profile, metric->unit));
    AUTO(interner_free) struct interner stacks = { 0 };
    AUTO(vec_release) VEC(int64_t) sums = { 0 };
    AUTO(buffer_free) struct buffer stack = { 0 };
    for (uint32_t sample = 0; sample < profile_sample_count(profile); sample++) {
        stack.len = 0;
        display_add_folded(display, &stack, user_path(display, sample));
        uint32_t id = interner_add(&stacks, stack.items, stack.len);
        if (id >= sums.len)
            vec_resize(&sums, id + (size_t)1);
        sums.items[id] = value_add(sums.items[id], display_value(display, sample));
    }
    int64_t left_out = 0;
    for (uint32_t id = 0; id < sums.len; id++) {
        if (out->len + interner_size(&stacks, id) > MAX_TEXT_SIZE)
            left_out = value_add(left_out, sums.items[id]);
        else if (sums.items[id])
            buffer_printf(out, "%s %" PRId64 "\n", (const char *)interner_bytes(&stacks, id),
                          sums.items[id]);
    }
    if (left_out)
        buffer_printf(out, "[too many stacks] %" PRId64 "\n", left_out);
}

/* Runs in the writer. */
static void reply(struct recorder *recorder, struct client_request request)
{
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    alarm(MAX_WRITER_SECONDS);
    struct shaping shaping = { 0 };
    struct error err;
    AUTO(profile_freep) struct profile *whole = recorder_name_span(recorder, request.span_number);
    AUTO(profile_freep) struct profile *shaped = profile_shape(whole, &shaping, &err);
    if (shaped) {
        AUTO(display_freep) struct display *display = display_new(shaped, &shaping);
        AUTO(buffer_free) struct buffer text = { 0 };
        write_text(display, &text);
        mailbox_reply(request.pid, request.reply_addr, &text);
    }
    mailbox_give_receipt(request.pid, request.root_addr, request.serial);
}

/* Returns false if the request has to wait. */
static bool answer(struct client_requests *requests, struct client_request request)
{
    if (request.kind == CLIENT_PROFILE && request.span_number) {
        if (requests->writer)
            return false;
        pid_t pid = recorder_fork_for_span(requests->recorder);
        if (pid == 0) {
            reply(requests->recorder, request);
            _exit(EXIT_SUCCESS);
        }
        if (pid > 0) {
            requests->writer = pid;
            return true;
        }
    }
    mailbox_give_receipt(request.pid, request.root_addr, request.serial);
    return true;
}

void client_requests_answer(struct client_requests *requests)
{
    struct clients *clients = recorder_clients(requests->recorder);
    if (requests->writer && waitpid(requests->writer, NULL, WNOHANG) != 0)
        requests->writer = 0;
    size_t kept = 0, count = clients->has_news ? clients->settled_requests : clients->requests.len;
    /* An answer may run a round, which adds requests. */
    for (size_t i = 0; i < clients->requests.len; i++) {
        struct client_request request = clients->requests.items[i];
        if (i >= count || !answer(requests, request))
            clients->requests.items[kept++] = request;
    }
    clients->requests.len = kept;
    clients->settled_requests = 0;
}
