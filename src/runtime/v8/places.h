/*
 * A place is what a site stands for. It is made at the sample, and what it needs of the
 * heap is read after the round, or after a later one.
 */
#pragma once

#include "runtime/v8/compiled.h"

enum place_kind {
    PLACE_BYTECODE,
    PLACE_FUNCTION, /* a stub runs in its frame, and the place within it is unknown */
    PLACE_CODE,
    PLACE_QUERY, /* becomes a PLACE_CODE once its code is read */
};

/* It is interned, so it has no padding. */
struct place_key {
    struct isolate *isolate;
    struct function *function; /* NULL at the limit, and for a query without a frame */
    struct compiled *code;
    struct code_query query;
    struct position position;
    uint32_t bytecode_offset; /* as in a struct v8_entry */
    uint16_t kind;
    uint16_t lacks_position; /* and so its inlined calls */
};

struct place {
    struct place_key key;
    uint32_t site, number; /* its site's id plus 1, or 0; and the number in that site */
    struct progress progress;
    bool is_foreign;
};

/* Makes it a PLACE_CODE if the code is known, and else queues it. `site` is 0 in a new place. */
struct place *places_add(struct place_key key);
/* For when the tally is emptied. */
void places_forget(struct isolate *isolate);

/*
 * Reads what waits in an isolate, the most perishable first, until `deadline_ns` or the end of the
 * reader's budget. Returns false if something is left.
 */
bool places_read_waiting(struct isolate *isolate, struct target_reader *reader,
                         int64_t deadline_ns);
