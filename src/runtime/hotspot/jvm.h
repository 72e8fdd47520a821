/* All that has been read of one JVM. It is copied at first sight, and so outlasts the process. */
#pragma once

#include "profile/sample_counts.h"
#include "runtime/hotspot/layout.h"
#include "runtime/hotspot/sightings.h"

struct blob;
struct codelet;
struct java_method;

enum {
    MAX_CODE_HEAPS = 8,
};

struct code_heap {
    uint64_t start_addr, end_addr, map_addr;
    uint8_t segment_shift;
};

/* It starts zeroed but for the first two. */
struct jvm {
    struct jvm_memory memory;
    uint64_t export_addrs[JVM_EXPORT_COUNT];

    struct jvm_clock clock;
    enum layout_result result;
    struct jvm_layout layout;
    bool is_open;
    uint64_t opening_round;
    enum stack_end fault; /* why the last search for a blob or a method found none */
    bool has_news;        /* something was read for the first time */
    size_t kept_bytes;
    uint64_t work_done; /* and not yet paid for by the passing of time */

    /* See code_cache.h. */
    struct code_heap heaps[MAX_CODE_HEAPS];
    size_t heap_count;
    uint64_t call_stub_return_addr;
    VEC(struct blob *) blobs; /* sorted and disjoint */
    VEC(struct blob *) retired_blobs;
    struct turnover blob_turnover;

    /* See codelets.h. */
    VEC(struct codelet) codelets;

    /* See methods.h. */
    struct map methods; /* by address */
    VEC(struct java_method *) retired_methods;
    struct turnover method_turnover;
    struct map elders; /* by class loader: the address of the first of its methods that was read */
    uint64_t collections, counted_round;
    int64_t collected_ns; /* when that count was last found to have changed; or 0 */
};

/* Frees what it has read. It can read on. */
void jvm_forget(struct jvm *jvm);
/* Blobs and methods stay valid until the next call. */
void jvm_begin_sample(struct jvm *jvm, struct jvm_clock clock);
/* False if it cannot be read now, or ever: then see `result` and `fault`. */
bool jvm_open(struct jvm *jvm);

/* Sets `fault` after a search, by what its reads met. Memory that made no sense counts as replaced.
 */
void jvm_note_fault(struct jvm *jvm);
/* Whether a read has failed for a reason that says nothing of what is there. */
bool jvm_is_unread(const struct jvm *jvm);
/* Accounts for memory that is about to be kept. False, as a read that fails, if that is too much.
 */
bool jvm_keep(struct jvm *jvm, size_t bytes);
/* The same for work, in units of about 50 ns. Tables can be built to be slow. */
bool jvm_spend(struct jvm *jvm, uint64_t work);
/* A number that no other blob or method of any JVM has. */
uint64_t jvm_next_serial(void);

static inline uint64_t jvm_get(struct jvm *jvm, uint64_t object_addr, enum jvm_field field)
{
    return jvm_layout_get(&jvm->layout, &jvm->memory, object_addr, field);
}
