/* What is known of one thread's heap, which V8 calls an isolate: its scripts, functions and code.
 */
#pragma once

#include "base/interner.h"
#include "binary/root.h"
#include "runtime/v8/heap.h"
#include "runtime/v8/positions.h"

/* One process between two execs. */
struct node_program {
    uint32_t references;
    struct engine engine;
    struct target_memory memory;
    struct root *root; /* NULL once it has ended */
    bool has_ended;
    bool is_listed;            /* by a perf map, whose names it keeps */
    bool is_listed_from_start; /* which is known only once it generates code */
    int64_t next_look_ns;
};

/* How far the reading of something has come. */
struct progress {
    uint64_t object; /* where it was last seen */
    bool is_done, is_queued;
    uint8_t failures, delays;
    int64_t retry_ns;
};

struct script {
    uint32_t id, length;
    char *path; /* NULL until known; "" if it has none */
    char *file; /* the path as it is shown; NULL until known */

    struct progress progress; /* of the rest */
    int32_t line_offset;
    vec_u32 line_ends;
    uint32_t counted_length;
    bool follows_return; /* the last character that was counted is "\r" */
};

struct compiled;
struct place;

struct function {
    struct v8_key key;
    struct script *script;
    char *name; /* NULL until known; "" if it has none */
    uint32_t start_position;

    struct progress progress;
    bool has_rows;
    vec_position_row bytecode_rows;
    VEC(struct compiled *) codes; /* those that may still run, the newest last */
};

/* From the least to the most serious. */
enum lack {
    LACK_NONE,
    LACK_FOREIGN, /* the code is in no object of the heap */
    LACK_MOVED,
    LACK_LATE,
    LACK_LIMIT,
    LACK_ENDED,
    LACK_FORBIDDEN,
    LACK_COUNT,
};

struct isolate {
    struct node_program *program; /* NULL until it is sampled */
    int64_t used_ns;
    size_t size, *total_size; /* in bytes; the second is of all isolates */

    uint64_t interpreter_addr; /* in its call of a bytecode's stub; 0 until seen */

    struct map scripts, functions;
    struct function ownerless; /* holds the code of regular expressions */
    VEC(struct compiled *) codes;
    struct map foreign_pages; /* before which no object of code was found */

    /* As long as the tally's sites hold; see places.h. */
    struct interner place_keys;
    VEC(struct place) places;

    /* What waits to be read. */
    vec_u32 waiting_places;
    VEC(struct function *) waiting_functions;
    VEC(struct script *) waiting_scripts;
    bool is_waiting;
};

void node_program_unref(struct node_program *program); /* accepts NULL */
void isolate_free(struct isolate *isolate);

/* Accounts for memory that the isolate is about to keep. False if it has had its share. */
bool isolate_charge(struct isolate *isolate, size_t size);
void isolate_refund(struct isolate *isolate, size_t size);
/* Whether it is time to start anew. */
bool isolate_is_large(const struct isolate *isolate);
/* Why something that was to be read is missing. */
enum lack isolate_lack(const struct isolate *isolate, const struct progress *progress);

struct function *isolate_find_function(const struct isolate *isolate, struct v8_key key);
/* Finds it, or adds it without a name. NULL at the limit. */
struct function *isolate_function(struct isolate *isolate, struct v8_key key);
/* Queues what is unknown of them, unless a try has just failed. */
void isolate_want_function(struct isolate *isolate, struct function *function, uint64_t shared);
void isolate_want_script(struct isolate *isolate, struct script *script, uint64_t object);

/* Tries become rarer as they fail. `now_ns` is the time of a sample. */
bool progress_is_due(const struct progress *progress, int64_t now_ns);
void progress_fail(struct progress *progress, int64_t now_ns);
