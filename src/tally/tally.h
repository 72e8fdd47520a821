/* Counts equal stacks before anything is named, so that memory follows distinct stacks and not
 * time. */
#pragma once

#include "abi/records.h"
#include "base/interner.h"
#include "base/time_span.h"
#include "process/origin.h"
#include "profile/sample_counts.h"
#include "tally/context.h"
#include "tally/event_log.h"
#include "tally/packed_entries.h"
#include "tally/target_labels.h"

enum site_kind {
    SITE_CODE,        /* an origin, and the vaddr or JIT address within it */
    SITE_KERNEL,      /* the id of a symbol in kernel_symbols */
    SITE_RUNTIME,     /* a runtime, and its own number for one of its frames */
    SITE_UNMAPPED,    /* a leaf in no known mapping */
    SITE_TRUNCATED,   /* stands for the missing root */
    SITE_NOT_SAMPLED, /* time that the scheduler counted, but that no sample saw */
    SITE_EVENT,       /* a system call or a USDT probe that was counted: the id of a text */
    SITE_CALLED,      /* no frame: it begins a stack whose next site stands for a whole function */
    SITE_TIME,        /* no frame: it ends a stack with generated code, and says when that ran */
};

/* One frame before it is named. */
struct site {
    uint64_t addr;
    union {
        uint32_t origin;
        uint32_t runtime; /* of a SITE_RUNTIME */
    };
    uint32_t kind;
};

enum {
    VALUE_TICKS, /* the first of an entry's values; those of the modes follow */
};

/* The time of an entry that only sums packed ones; see tally_sum_packed. */
#define TALLY_SUM_OF_PACKED INT64_MIN

/* A zeroed one is empty. */
struct tally {
    bool keeps_times;
    uint32_t mode_values; /* how many values an entry has beside its ticks */
    uint64_t levels;      /* a bit for each value that is not to be set aside */
    struct interner sites, stacks, contexts, entries; /* a stack is site ids, the leaf first */
    struct interner texts;
    struct target_labels target_labels;
    struct interner kernel_symbols; /* as "name" or "name [module]" */
    VEC(int64_t) values;            /* a row for each entry */
    struct map origins;             /* by id; each is held until the tally is cleared */
    struct map cuts;                /* stacks cut short, by origin id << 8 | enum stack_end */
    VEC(uint64_t) kept_by_stack;    /* samples; it may be shorter than the stacks */
    struct sample_counts counts;
    uint32_t dated_stacks; /* those with a SITE_TIME */
    int64_t first_dated_ns;
    struct event_log events;
    struct packed_entries packed; /* further entries, of a timeline */
    struct tally *aside; /* NULL, or the entries, values, cuts and counts that are set aside */
};

uint32_t tally_add_site(struct tally *tally, struct site site, const struct origins *origins);
/* The same for each of them, but faster. Appends their ids. */
void tally_add_sites(struct tally *tally, const struct site *sites, size_t count,
                     const struct origins *origins, vec_u32 *ids);
/* Adds a stack that has generated code, which is named by its time. `sites` may be changed. A time
 * that `is_recurring` stands for many samples, and is kept exactly. */
uint32_t tally_add_dated_stack(struct tally *tally, vec_u32 *sites, int64_t time_ns,
                               bool is_recurring);
/* False if the stack has no time. */
bool tally_stack_time(const struct tally *tally, uint32_t stack, struct time_span *when);
/* A copy of the text that lasts until the tally is cleared. Equal texts share it. */
const char *tally_add_text(struct tally *tally, const char *text, size_t size);
/* The same for the name of a process or a thread, which may be empty. */
const char *tally_add_task_name(struct tally *tally, const char *name, size_t size);
uint32_t tally_add_context(struct tally *tally, const struct context *context);
void tally_read_context(const struct tally *tally, uint32_t id, struct context *context);
/* The values of the entry, to add to; valid until the next call. */
int64_t *tally_values(struct tally *tally, struct tally_entry entry);
/* Counts a kept sample as `weight` of them. `origin` is where its walk ended, or 0. */
void tally_count(struct tally *tally, uint32_t stack, uint32_t weight, enum stack_end end,
                 uint32_t origin, const struct origins *origins);
/* Packs a timeline's entries once they are many. Call only while the tally has no levels. */
void tally_pack(struct tally *tally);
/* Makes entries of the packed ones again, for code that is to change them. */
void tally_unpack(struct tally *tally);
/* Adds their sums as entries, for code that only weighs stacks. Then the counts must be cleared. */
void tally_sum_packed(struct tally *tally);
/* Hides what was counted so far, until it is brought back. Ids of all but entries stay valid. */
void tally_set_aside(struct tally *tally);
void tally_bring_back(struct tally *tally);
/* Forgets what was counted. Ids of all but entries stay valid. */
void tally_clear_counts(struct tally *tally);
/* Leaves the tally empty and usable. */
void tally_clear(struct tally *tally, struct origins *origins);

static inline uint32_t tally_add_stack(struct tally *tally, const uint32_t *sites, size_t len)
{
    return interner_add(&tally->stacks, sites, len * sizeof(*sites));
}

/* Its `frames` are ids of sites, the leaf first. */
static inline struct stack tally_stack(const struct tally *tally, uint32_t id)
{
    return (struct stack){ interner_bytes(&tally->stacks, id),
                           interner_size(&tally->stacks, id) / sizeof(uint32_t) };
}

static inline const struct site *tally_site(const struct tally *tally, uint32_t id)
{
    return interner_bytes(&tally->sites, id);
}

static inline uint64_t tally_context_thread(const struct tally *tally, uint32_t id)
{
    return *(const uint64_t *)interner_bytes(&tally->contexts, id);
}

static inline uint32_t tally_entry_count(const struct tally *tally)
{
    return interner_count(&tally->entries);
}

static inline int64_t *tally_entry_values(const struct tally *tally, uint32_t id)
{
    return tally->values.items + (size_t)id * (1 + tally->mode_values);
}

static inline const struct tally_entry *tally_entry(const struct tally *tally, uint32_t id)
{
    return interner_bytes(&tally->entries, id);
}
