/* The processes that use clients/: what they say, and what they ask for. See abi/client.h. */
#pragma once

#include "abi/client.h"
#include "client/spans.h"
#include "kernel/programs.h"
#include "kernel/rings.h"
#include "process/processes.h"

/* A client waits for its receipt. */
struct client_request {
    enum client_kind kind;
    uint32_t pid;
    uint64_t root_addr, serial;
    uint64_t span_number, reply_addr; /* of a CLIENT_PROFILE */
};

struct clients {
    struct programs *programs; /* NULL where samples are replayed */
    struct map by_pid;
    struct spans spans;
    bool is_recording;
    int64_t paused_ns;
    bool keeps_only_started; /* the samples of other processes are dropped */
    bool has_news;           /* a process has started or stopped since the last clients_choose */
    size_t chosen_count;
    VEC(struct client_request) requests;
    size_t settled_requests; /* the first so many have had their effect */

    /* For the next profile. */
    uint64_t samples_lacking_labels, unreachable_count, unheard_count;
    uint64_t lost_spans, lost_markers, lost_calls; /* BPF's counts as of the last look */
    uint64_t noticed_lost_calls;
};

/* `clients` starts zeroed. Free it after the processes. */
void clients_init(struct clients *clients, struct processes *processes, struct tally *tally,
                  struct programs *programs);
void clients_free(struct clients *clients);

/* `context` has hotwalk's own labels for the thread. */
void clients_on_record(struct clients *clients, struct ring_record record,
                       const struct context *context);
/* Whether what the process does is to be kept. */
bool clients_admit(const struct clients *clients, uint32_t pid);
/* As in struct mode_host. */
bool clients_list_started(const void *clients, struct map *pids);
/* Sets the span and the labels of a struct client_context, also some time after the span's end. */
void clients_label(struct clients *clients, uint32_t pid, struct cursor bytes,
                   struct context *context);
void clients_label_sample(struct clients *clients, const struct raw_sample *sample,
                          struct context *context);

/* Call after a round. */
void clients_set_recording(struct clients *clients, bool is_recording, int64_t now_ns);
/* From now on admits all processes, or only those that have asked for it by now. */
void clients_choose(struct clients *clients, bool only_started);

/* Puts what has ended into the tally's log. A last take also ends what is open. */
void clients_before_take(struct clients *clients, bool is_last);
void clients_add_notices(struct clients *clients, struct profile *profile);
