/* Delivers requests in order from a bounded queue, retries with back-off, and counts its losses. */
#pragma once

#include "serve/http_client.h"
#include "serve/loop.h"
#include "serve/parcel.h"

struct outbox_limits {
    size_t queued_bytes;
    int64_t first_delay_ns, max_delay_ns, max_age_ns;
    unsigned attempts;
};

enum drop_reason {
    DROP_QUEUE_FULL,
    DROP_REJECTED, /* with a status that a retry would not change */
    DROP_GAVE_UP,  /* after too many attempts, or too much time */
    DROP_REASON_COUNT,
};

struct outbox_counts {
    uint64_t sent_requests, failed_requests;
    uint64_t sent_samples, queued_samples, dropped_samples[DROP_REASON_COUNT];
    uint64_t sent_series, dropped_series;
    uint64_t queued_bytes;
};

struct outbox;

struct outbox *outbox_new(struct event_base *base, const struct http_client_options *options,
                          const struct outbox_limits *limits, log_function *log, struct error *err);
void outbox_free(struct outbox *outbox);

/* Takes over the parcel. The oldest parcels make room for it. */
void outbox_add(struct outbox *outbox, struct parcel parcel);
/* For the end: sends what is queued without waiting, and stops at the first failure. */
void outbox_hurry(struct outbox *outbox);
bool outbox_is_busy(const struct outbox *outbox);
struct outbox_counts outbox_counts(const struct outbox *outbox);
