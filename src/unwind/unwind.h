/* Walks a copied user stack from its leaf to its root. */
#pragma once

#include "abi/snapshot.h"
#include "base/vec.h"
#include "binary/binary.h"
#include "profile/sample_counts.h"

/* The pages that the kernel maps for uprobes. */
enum uprobe_page {
    UPROBE_PAGE_NONE,
    UPROBE_PAGE_STEPS, /* the trampoline of uretprobes, then the copies of probed instructions */
    UPROBE_PAGE_ENTRY, /* the trampoline that a probed no-op has been made to call */
};

/* What is mapped at an address. */
struct code_range {
    uint64_t start_addr, end_addr;
    uint64_t bias;         /* run-time address minus vaddr */
    struct binary *binary; /* NULL for JIT code, and for a file that could not be read */
    bool is_jit;           /* no file is behind it */
    uint8_t uprobe_page;
    uint32_t tag; /* the caller's own name for it */
};

/* A process's executable mappings. */
struct code_map {
    const struct code_range *ranges; /* sorted and disjoint; at least its first files */
    size_t len;
    /* Gives the range of any other address, or NULL. May itself be NULL. */
    const struct code_range *(*find)(const void *context, uint64_t addr);
    const void *context;
};

/* Stack bytes that BPF copied. A sample has one chunk for each stack, or more where pages were
 * absent. */
struct stack_chunk {
    uint64_t start_addr;
    const uint8_t *bytes;
    size_t size;
};

struct unwind_hooks;

/* The runtimes that take part in every walk of one unwinder; see hooks.h. */
struct unwind_runtimes {
    const struct unwind_hooks *const *hooks;
    size_t len;
};

typedef VEC(struct stack_chunk) vec_stack_chunk;

/* Reads the sampled process as it is now, which is after the sample. */
struct live_memory {
    bool (*read)(void *context, uint64_t addr, void *bytes, size_t size); /* may be NULL */
    void *context;
    int64_t sample_ns; /* on the monotonic clock */
};

struct unwind_input {
    const struct user_snapshot *snapshot;
    const struct stack_chunk *chunks;
    size_t chunk_count;
    struct code_map code;
    void *const *contexts; /* for each runtime, what its step_generated gets; or NULL */
    struct live_memory memory;
    const struct uprobe_state *uprobes; /* NULL unless the thread has met one */
};

struct unwound_frame {
    uint64_t addr;       /* at run time: the leaf's instruction, or one inside a caller's call */
    uint64_t stack_addr; /* the stack pointer; the frame's locals lie from here to its caller's */
    const struct code_range *range; /* NULL only for a leaf that lies in no mapping */
    bool is_exact; /* `addr` is no call: the frame was interrupted, or its address was planted */
};

typedef VEC(struct unwound_frame) vec_unwound_frame;

enum {
    UNWIND_MAX_FRAMES = 32768,
};

struct unwinder;

/* Keeps the array of hooks. */
struct unwinder *unwinder_new(struct unwind_runtimes runtimes);
void unwinder_free(struct unwinder *unwinder);

/* Replaces `frames` with the stack, leaf first and never empty, and says why the walk ended. */
enum stack_end unwinder_walk(struct unwinder *unwinder, const struct unwind_input *input,
                             vec_unwound_frame *frames);
