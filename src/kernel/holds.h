/* Has targets wait for their probes, and makes sure that none waits for ever; see holds.bpf.c. */
#pragma once

#include <sys/types.h>

#include "abi/probes.h"
#include "kernel/programs.h"

/* A zeroed one holds nothing. */
struct holds {
    struct hold_settings *settings; /* NULL until it is started */
    int list_fd, plain_files_fd;
    int guardian_fd;
    pid_t guardian;
};

struct held_thread {
    uint32_t tid;
    struct hold hold;
};

typedef VEC(struct held_thread) vec_held_thread;

/* Without `may_stop`, threads are listed but run on. Returns 0 or a negative errno. */
int holds_start(struct holds *holds, struct programs *programs, bool may_stop);
/* Lets all go on. */
void holds_free(struct holds *holds);
void holds_enable(struct holds *holds, bool is_on);

void holds_list(const struct holds *holds, vec_held_thread *threads);
/* Returns whether it has been stopped from the start until now. */
bool holds_release(const struct holds *holds, const struct held_thread *thread);
/* No thread need be held for this file again, until holds_forget_files. */
void holds_pass_file(const struct holds *holds, uint64_t file_key);
void holds_forget_files(const struct holds *holds);
/* The children of this process are to be held. */
void holds_mark_probed(const struct holds *holds, uint32_t pid);
/* How many threads ran on unlisted, since the last call. */
uint32_t holds_take_unlisted(const struct holds *holds);
