/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/*
 * The protocol of clients/. Programs are compiled against it, so it changes only with its version,
 * which is the 1 in the option, the magic and the mailbox's name.
 *
 * A client calls prctl(CLIENT_PRCTL, kind | size << 8, root, event, serial), which the kernel does
 * not know. BPF sees the call, and who made it. It answers a question or a request with SIGURG,
 * which the client has blocked. So a new process knows at once whether it is recorded.
 *
 * The root is one piece of memory for the whole process. It starts with a mailbox, a memfd that
 * only recorders write. A recorder that comes later changes `knock`. A client speaks while that
 * differs from `dismissed_knock`, and now and then asks whether anyone still listens.
 */
#pragma once

#include "abi/records.h"

#define CLIENT_MAILBOX_PATH "/memfd:hotwalk-1 (deleted)"
#define CLIENT_REPLY_PATH "/memfd:hotwalk-reply (deleted)"

enum {
    CLIENT_PRCTL = 0x686f7431,
    CLIENT_MAGIC = 0x31746f68,
    CLIENT_ANSWER = 23, /* SIGURG, which is ignored if it comes too late */
    CLIENT_MAILBOX_ROOM = 65536,
    CLIENT_RECEIPTS = 511,
    CLIENT_TEXTS_SIZE = 1008,
    CLIENT_MAX_TEXT = 255,
    CLIENT_REPLY_SIZE = 4 << 20,
};

enum client_kind {
    CLIENT_ASK,
    CLIENT_BEGIN,  /* a span of 0 is one that the client had no room for */
    CLIENT_UPDATE, /* a span's name unless that is empty, and more attributes */
    CLIENT_END,    /* likewise */
    CLIENT_MARK,
    /* Requests. The client waits until its serial is among the receipts. */
    CLIENT_START,
    CLIENT_STOP,
    CLIENT_HOLD, /* like the two above, but they nest */
    CLIENT_RELEASE,
    CLIENT_PROFILE, /* of `span`, into the reply that is mapped at `parent` */
    CLIENT_KIND_COUNT,
};

struct client_mailbox {
    __u64 knock;
    __u64 receipts[CLIENT_RECEIPTS]; /* by serial, modulo their number */
};

enum client_libc {
    CLIENT_GLIBC = 1,
    CLIENT_MUSL,
};

/* Lies CLIENT_MAILBOX_ROOM bytes into the root, and tells where a thread's context is. */
struct client_directory {
    __u64 dismissed_knock;
    __u32 libc, thread_key;       /* the key's value points to a pointer to the context */
    __u64 variable, value_offset; /* a runtime's variable, whose value holds the context there */
};

/* What a thread or a task is doing. The texts are the span's name, then keys and values. */
struct client_context {
    __u32 magic;
    __u16 size; /* of the texts, each of which ends with a NUL */
    __u16 lacks_labels;
    __u64 span;
    char texts[CLIENT_TEXTS_SIZE];
};

/* The texts are a name, the pairs of the labels, an empty text, and the pairs of the attributes. */
struct client_event {
    __u64 span, parent;
    char texts[CLIENT_TEXTS_SIZE];
};

/* The rest is between BPF and user space. */

/* By PID. */
struct client_place {
    __u64 root_addr;
    __u64 first_stack_top; /* of the program that has it */
};

struct client_part {
    struct record_header header;
    struct client_context context; /* sent only as far as it is used */
};

struct client_record {
    struct record_header header;
    struct process_id id;
    __u64 cgroup_id, v1_cgroup_id;
    char process_name[TASK_NAME_SIZE], thread_name[TASK_NAME_SIZE];
    __u64 kind, serial, root_addr;
    struct client_event event; /* likewise */
};
