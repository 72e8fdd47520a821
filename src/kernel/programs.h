/* Loads and attaches the BPF programs. Nothing is pinned, so all of it goes when we do. */
#pragma once

#include "abi/records.h"
#include "base/error.h"
#include "base/vec.h"
#include "kernel/ring_layout.h"
#include "mode/mode.h"

struct bpf_object;
struct bpf_link;

struct programs {
    struct bpf_object *objects[MODE_COUNT]; /* that of MODE_CPU is the core, and always there */
    VEC(struct bpf_link *) links;
    struct bpf_link *thread_iterator;
    bool counts_splices;
    struct control *control;
    struct target_bits *targets;
    struct symbol_request *symbol;
    VEC(int) ring_fds; /* all but the first are ours to close */
    uint32_t ring_bytes;
};

/* `programs` starts zeroed, and is to be freed also after a failure. Nothing is a target yet. */
int programs_load(struct programs *programs, const struct mode_list *modes,
                  struct ring_layout rings, struct error *err);
void programs_free(struct programs *programs);

int programs_tick_fd(const struct programs *programs);
/* A map of the core by its name, or -1. */
int programs_map_fd(const struct programs *programs, const char *name);
void programs_mark_target(struct programs *programs, uint32_t id, bool is_target);
bool programs_is_target(const struct programs *programs, uint32_t id);
/* Of all CPUs and modes, since loading. */
struct cpu_counters programs_read_counters(const struct programs *programs);
/* What the kernel's "%pS" makes of an address, valid until the next call; or "". */
const char *programs_kernel_symbol(struct programs *programs, uint64_t addr);
/* A descriptor that makes one pass over the threads as it is read; or -1. */
int programs_start_thread_pass(const struct programs *programs);
