/* Writes the server's own counts in Prometheus's text format. */
#pragma once

#include "profile/sample_counts.h"
#include "serve/http.h"
#include "serve/outbox.h"
#include "serve/store.h"

#define CONTENT_METRICS "text/plain; version=0.0.4; charset=utf-8"

struct metrics {
    bool sampling;
    uint32_t frequency_hz;
    int64_t start_unix_ns;
    struct sample_counts counts;
    uint64_t windows;
    struct {
        uint64_t windows, totals, profiles, pages;
    } folded;
    uint64_t waiting_profiles;
    struct http_counts http;
    struct store_counts store;
    struct outbox_counts push;
};

/* Adds what the kernel says of this process. */
void metrics_write(const struct metrics *metrics, struct buffer *out);
