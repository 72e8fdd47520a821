/* Loads and attaches the BPF programs. Nothing is pinned, so all of it goes when we do. */
#pragma once

#include "abi/records.h"
#include "base/vec.h"
#include "kernel/ring_layout.h"
#include "kernel/walkers.h"

struct bpf_link;
struct bpf_object;
struct bpf_program;
struct kernel_types;

struct attached_program {
    const char *name;
    struct bpf_link *link;
};

struct programs {
    VEC(struct bpf_object *) objects; /* the first is the core */
    VEC(struct attached_program) attached;
    struct walkers walkers;
    struct kernel_types *kernel_types; /* while loading */
    struct control *control;
    struct target_bits *targets;
    struct symbol_request *symbol;
    VEC(int) ring_fds; /* all but the first are ours to close */
    uint32_t ring_bytes;
    bool hears_clients; /* see kernel/client_hook.h */
};

typedef bool program_filter(const void *context, const struct kernel_types *kernel_types,
                            const struct bpf_program *program);

/*
 * Loads the core. `programs` starts zeroed, and is to be freed also after a failure. Nothing is a
 * target yet. This and the next return 0 or a negative errno.
 */
int programs_begin_loading(struct programs *programs, struct ring_layout rings);
/* Loads and attaches an object's programs, or those that `filter` wants, with the core's maps. */
int programs_add_object(struct programs *programs, object_bytes *bytes, program_filter *filter,
                        const void *context);
void programs_end_loading(struct programs *programs);
void programs_free(struct programs *programs);

/* For walkers.c. The first joins an object's maps with those that exist. The second attaches its
 * programs in place of their namesakes. */
int programs_share_maps(const struct programs *programs, struct bpf_object *object);
int programs_replace_attached(struct programs *programs, const struct bpf_object *object);

/* A loaded program of any object by its name, or -1. */
int programs_program_fd(const struct programs *programs, const char *name);
int programs_tick_fd(const struct programs *programs);
/* A map of any object by its name, or -1. */
int programs_map_fd(const struct programs *programs, const char *name);
void programs_mark_target(struct programs *programs, uint32_t id, bool is_target);
bool programs_is_target(const struct programs *programs, uint32_t id);
/* Of all CPUs and modes, since loading. */
struct cpu_counters programs_read_counters(const struct programs *programs);
/* What the kernel's "%pS" makes of an address, valid until the next call; or "". */
const char *programs_kernel_symbol(struct programs *programs, uint64_t addr);
/* A descriptor that makes one pass of that iterator as it is read; or a negative number. */
int programs_start_iterator(const struct programs *programs, const char *name);
