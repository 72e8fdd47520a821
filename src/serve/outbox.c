/* The queue lives on the loop. Only the parcel under way is seen by the worker's thread. */
#include "serve/outbox.h"

#include <sys/param.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/hash.h"
#include "serve/worker.h"

/*
 * When a limit refuses some series of a request, Pyroscope keeps the others and does not say which.
 * For this long after such an answer, each series gets a request of its own.
 */
#define SINGLY_NS (3600 * NS_PER_SECOND)

struct outbox {
    struct outbox_limits limits;
    log_function *log;
    struct http_client *client;
    struct worker *worker;
    struct event *retry;

    VEC(struct parcel) waiting;
    struct parcel current; /* being sent or retried, unless its body is empty */
    struct post_result result;
    unsigned attempts;
    int64_t delay_ns;    /* 0 while the server is well */
    long failing_status; /* of the failure that was last logged, or -1 */
    int64_t singly_until_ns;
    bool hurried, closing;
    struct outbox_counts counts;
};

static void release(struct outbox *outbox, struct parcel *parcel, uint64_t *sample_count)
{
    *sample_count += parcel->samples;
    outbox->counts.queued_samples -= parcel->samples;
    outbox->counts.queued_bytes -= parcel->body.len;
    parcel_free(parcel);
}

static void count_as_queued(struct outbox *outbox, const struct parcel *parcel)
{
    outbox->counts.queued_samples += parcel->samples;
    outbox->counts.queued_bytes += parcel->body.len;
}

static void deliver(struct outbox *outbox, struct parcel *parcel)
{
    outbox->counts.sent_series += parcel->parts.len;
    release(outbox, parcel, &outbox->counts.sent_samples);
}

static void drop(struct outbox *outbox, struct parcel *parcel, enum drop_reason reason)
{
    outbox->counts.dropped_series += parcel->parts.len;
    release(outbox, parcel, &outbox->counts.dropped_samples[reason]);
}

static void post(void *context)
{
    struct outbox *outbox = context;
    http_client_post(outbox->client, &outbox->current.body, &outbox->result);
}

static void finish_post(void *context, bool ran);

/* Leaves the current parcel its first series, and puts the others at the head of the queue. */
static void take_apart(struct outbox *outbox)
{
    struct parcel whole = outbox->current;
    __typeof__(outbox->waiting) singles = { 0 };
    for (size_t i = 0; i < whole.parts.len; i++) {
        vec_push(&singles, parcel_of_part(&whole, i));
        count_as_queued(outbox, &singles.items[i]);
    }
    uint64_t replaced = 0;
    release(outbox, &whole, &replaced);
    vec_append(&singles, outbox->waiting.items, outbox->waiting.len);
    vec_free(&outbox->waiting);
    outbox->waiting = singles;
    outbox->current = singles.items[0];
    vec_drop_first(&outbox->waiting, 1);
}

static void send_next(struct outbox *outbox)
{
    struct parcel *current = &outbox->current;
    while (current->body.len || outbox->waiting.len) {
        if (!current->body.len) {
            *current = outbox->waiting.items[0];
            vec_drop_first(&outbox->waiting, 1);
            outbox->attempts = 0;
        }
        if (current->parts.len > 1 && clock_monotonic_ns() < outbox->singly_until_ns)
            take_apart(outbox);
        if (outbox->attempts < outbox->limits.attempts &&
            clock_unix_ns() - current->start_unix_ns < outbox->limits.max_age_ns) {
            outbox->attempts++;
            worker_submit(outbox->worker, (struct job){ post, finish_post, outbox });
            return;
        }
        drop(outbox, current, DROP_GAVE_UP);
    }
}

static void on_retry(evutil_socket_t fd, short what, void *context)
{
    send_next(context);
}

static bool is_worth_retrying(long status)
{
    return status == 0 || status == 408 || status == 429 || status >= 500;
}

static void report_failure(struct outbox *outbox)
{
    struct post_result *result = &outbox->result;
    outbox->counts.failed_requests++;
    if (result->status == outbox->failing_status)
        return;
    outbox->failing_status = result->status;
    result->detail[strcspn(result->detail, "\r\n")] = '\0';
    if (result->status == 0)
        outbox->log("cannot push: %s; trying again", result->detail);
    else if (result->status == 401 || result->status == 403) /* these may quote the credentials */
        outbox->log("cannot push: status %ld; check the user, the password and the tenant",
                    result->status);
    else
        outbox->log("cannot push: status %ld: %s; %s", result->status, result->detail,
                    is_worth_retrying(result->status) ? "trying again"
                                                      : "check the URL and the server's limits");
}

/* The waits differ by chance, so that a fleet does not return to a recovered server all at once. */
static void back_off(struct outbox *outbox)
{
    const struct outbox_limits *limits = &outbox->limits;
    outbox->delay_ns = MIN(MAX(2 * outbox->delay_ns, limits->first_delay_ns), limits->max_delay_ns);
    uint64_t chance = hash_u64(outbox->counts.failed_requests);
    int64_t wait_ns = outbox->delay_ns - (int64_t)(chance % (uint64_t)(outbox->delay_ns / 4 + 1));
    loop_schedule(outbox->retry,
                  MAX(wait_ns, MIN(outbox->result.retry_after_ns, limits->max_delay_ns)));
}

/* Leaves in the current parcel only what is to be sent again. */
static void settle_failure(struct outbox *outbox)
{
    bool retries = is_worth_retrying(outbox->result.status);
    struct parcel_split split;
    if (!parcel_split(&outbox->current, buffer_text(&outbox->result.answer), retries, &split)) {
        if (outbox->result.status == 400 || outbox->result.status == 429)
            outbox->singly_until_ns = clock_monotonic_ns() + SINGLY_NS;
        if (!retries)
            drop(outbox, &outbox->current, DROP_REJECTED);
        return;
    }
    uint64_t replaced = 0;
    release(outbox, &outbox->current, &replaced);
    count_as_queued(outbox, &split.accepted);
    count_as_queued(outbox, &split.rejected);
    count_as_queued(outbox, &split.to_retry);
    deliver(outbox, &split.accepted);
    drop(outbox, &split.rejected, DROP_REJECTED);
    outbox->current = split.to_retry;
}

static void finish_post(void *context, bool ran)
{
    struct outbox *outbox = context;
    if (outbox->closing)
        return;
    long status = outbox->result.status;
    if (status / 100 == 2) {
        outbox->counts.sent_requests++;
        deliver(outbox, &outbox->current);
        if (outbox->failing_status >= 0)
            outbox->log("pushing works again");
        outbox->failing_status = -1;
        outbox->delay_ns = 0;
    } else {
        report_failure(outbox);
        settle_failure(outbox);
        if (outbox->current.body.len) {
            if (!outbox->hurried)
                back_off(outbox);
            return;
        }
    }
    send_next(outbox);
}

struct outbox *outbox_new(struct event_base *base, const struct http_client_options *options,
                          const struct outbox_limits *limits, log_function *log, struct error *err)
{
    AUTO(http_client_freep) struct http_client *client = http_client_new(options, err);
    struct worker *worker = client ? worker_new(base, err) : NULL;
    if (!worker)
        return NULL;
    struct outbox *outbox = alloc_one(struct outbox);
    *outbox = (struct outbox){ .limits = *limits,
                               .log = log,
                               .client = take_pointer(client),
                               .worker = worker,
                               .retry = evtimer_new(base, on_retry, outbox),
                               .failing_status = -1 };
    return outbox;
}

void outbox_free(struct outbox *outbox)
{
    if (!outbox)
        return;
    outbox->closing = true;
    http_client_abort(outbox->client);
    worker_free(outbox->worker);
    http_client_free(outbox->client);
    event_free(outbox->retry);
    buffer_free(&outbox->result.answer);
    parcel_free(&outbox->current);
    vec_for_each(parcel, &outbox->waiting)
        parcel_free(parcel);
    vec_free(&outbox->waiting);
    free(outbox);
}

bool outbox_is_busy(const struct outbox *outbox)
{
    return worker_backlog(outbox->worker) > 0 || evtimer_pending(outbox->retry, NULL);
}

void outbox_add(struct outbox *outbox, struct parcel parcel)
{
    count_as_queued(outbox, &parcel);
    while (outbox->waiting.len && outbox->counts.queued_bytes > outbox->limits.queued_bytes) {
        drop(outbox, outbox->waiting.items, DROP_QUEUE_FULL);
        vec_drop_first(&outbox->waiting, 1);
    }
    parcel.body.items = alloc_resize(parcel.body.items, parcel.body.len, 1);
    parcel.body.cap = parcel.body.len;
    vec_push(&outbox->waiting, parcel);
    if (!outbox_is_busy(outbox))
        send_next(outbox);
}

void outbox_hurry(struct outbox *outbox)
{
    outbox->hurried = true;
    event_del(outbox->retry);
    if (!outbox_is_busy(outbox))
        send_next(outbox);
}

struct outbox_counts outbox_counts(const struct outbox *outbox)
{
    return outbox->counts;
}
