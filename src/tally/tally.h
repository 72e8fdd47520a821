/* Counts equal stacks before anything is named, so that memory follows distinct stacks and not
 * time. */
#pragma once

#include "abi/records.h"
#include "base/interner.h"
#include "process/origin.h"
#include "profile/account.h"

enum site_kind {
    SITE_CODE,        /* an origin, and the vaddr or JIT address within it */
    SITE_KERNEL,      /* the id of a symbol in kernel_symbols */
    SITE_PYTHON,      /* the number of a frame in runtime/python/code_objects.h */
    SITE_GENERATED,   /* code that an interpreter made to run its frames: a name in `texts` */
    SITE_UNMAPPED,    /* a leaf in no known mapping */
    SITE_TRUNCATED,   /* stands for the missing root */
    SITE_NOT_SAMPLED, /* time that the scheduler counted, but that no sample saw */
    SITE_TIME,        /* no frame: it ends a stack with generated code, and says when that ran */
};

/* One frame before it is named. */
struct site {
    uint64_t addr;
    uint32_t origin;
    uint32_t kind;
};

enum {
    NO_THREAD_STATE = -1
};

/* What becomes a sample's labels. Names are ids in `texts`. */
struct context {
    uint64_t thread_start_ns;
    uint64_t greenlet; /* 0 for no label */
    uint32_t pid, tid;
    uint32_t process_name, thread_name, cgroup;
    uint32_t run;  /* from 1; 0 for no label */
    int32_t state; /* an enum thread_state, or NO_THREAD_STATE */
    uint32_t is_shell;
};

enum tally_value {
    VALUE_TICKS,
    VALUE_WALL_NS,
    VALUE_GROWTH,
    VALUE_PEAK,
    VALUE_SENT,
    VALUE_RECEIVED,
    VALUE_COUNT,
};

struct tally_entry {
    uint32_t stack, context;
    int64_t time_ns; /* on the monotonic clock; 0 without a timeline */
};

struct tally_values {
    int64_t of[VALUE_COUNT];
};

/* A zeroed one is empty. */
struct tally {
    bool keeps_times;
    struct interner sites, stacks, contexts, entries; /* a stack is site ids, the leaf first */
    struct interner texts;
    struct interner kernel_symbols;  /* as "name" or "name [module]" */
    VEC(struct tally_values) values; /* by entry */
    struct map origins;              /* by id; each is held until the tally is cleared */
    struct map cuts;                 /* stacks cut short, by origin id << 8 | enum stack_end */
    struct account account;
    uint32_t dated_stacks; /* those with a SITE_TIME */
    int64_t first_dated_ns;
    struct tally *aside; /* has only entries, values, cuts and an account; or NULL */
};

uint32_t tally_add_site(struct tally *tally, struct site site, const struct origins *origins);
/* Adds a stack that has generated code, which is named by its time. `sites` may be changed. A time
 * that `is_recurring` stands for many samples, and is kept exactly. */
uint32_t tally_add_dated_stack(struct tally *tally, vec_u32 *sites, int64_t time_ns,
                               bool is_recurring);
/* False if the stack has no time. */
bool tally_stack_time(const struct tally *tally, uint32_t stack, struct time_span *when);
/* The values of the entry, to add to; valid until the next call. */
int64_t *tally_values(struct tally *tally, struct tally_entry entry);
/* Counts a kept sample. `origin` is where its walk ended, or 0. */
void tally_count(struct tally *tally, enum stack_end end, uint32_t origin,
                 const struct origins *origins);
/* Hides what was counted so far, until it is brought back. Ids of all but entries stay valid. */
void tally_set_aside(struct tally *tally);
void tally_bring_back(struct tally *tally);
/* Leaves the tally empty and usable. */
void tally_clear(struct tally *tally, struct origins *origins);

static inline uint32_t tally_add_stack(struct tally *tally, const uint32_t *sites, size_t len)
{
    return interner_add(&tally->stacks, sites, len * sizeof(*sites));
}

static inline uint32_t tally_add_context(struct tally *tally, const struct context *context)
{
    return interner_add(&tally->contexts, context, sizeof(*context));
}

static inline const struct site *tally_site(const struct tally *tally, uint32_t id)
{
    return interner_bytes(&tally->sites, id);
}

static inline const struct context *tally_context(const struct tally *tally, uint32_t id)
{
    return interner_bytes(&tally->contexts, id);
}

static inline const struct tally_entry *tally_entry(const struct tally *tally, uint32_t id)
{
    return interner_bytes(&tally->entries, id);
}
