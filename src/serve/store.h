/* Keeps windows in a folder, within limits of age and size, without ever blocking the loop. */
#pragma once

#include "serve/folder.h"
#include "serve/loop.h"
#include "serve/recent_windows.h"

struct store_options {
    const char *path;
    struct folder_limits limits;
};

struct store_counts {
    uint64_t written, dropped; /* windows */
    struct folder_usage usage;
};

struct store;

/* Opens the folder at once, so that a bad one is refused before recording starts. */
struct store *store_new(struct event_base *base, const struct store_options *options,
                        log_function *log, struct error *err);
void store_free(struct store *store);

void store_add(struct store *store, struct packed_window *window);
bool store_is_busy(const struct store *store);
struct store_counts store_counts(const struct store *store);
