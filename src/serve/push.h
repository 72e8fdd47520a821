/* Sends windows to Pyroscope. */
#pragma once

#include "profile/profile.h"
#include "serve/outbox.h"

/* Where `user`, the password or `tenant` is not given, HOTWALK_PUSH_USER and its like may. */
struct push_options {
    const char *url;
    const char *user, *password_file, *tenant, *ca_file;
};

struct push;

/* `labels` are the KEY=VALUE of the recording, which it checks against Pyroscope's rules. */
struct push *push_new(struct event_base *base, const struct push_options *options,
                      const vec_text *labels, log_function *log, struct error *err);
void push_free(struct push *push);

void push_add(struct push *push, const struct profile *window);
struct outbox *push_outbox(const struct push *push);
