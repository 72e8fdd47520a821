/* Follows clients' spans from their beginnings into the tally's log. All text is hostile. */
#pragma once

#include "base/cursor.h"
#include "tally/tally.h"

/* The spans of one program in one process. A zeroed one is empty. */
struct span_table {
    struct map by_id; /* the client's own; the open ones and those that ended lately */
};

/* A zeroed one with a tally is empty. */
struct spans {
    struct tally *tally;
    uint64_t next_number;
    size_t open_count, held_count;
    VEC(struct client_span *) ended; /* a span's name may change after its children have ended */
    struct map sampled;              /* by number, those that contexts of the tally refer to */
    uint64_t cut_attributes;
};

/* What a client has said, and where. */
struct span_event {
    int64_t time_ns;
    uint64_t id, parent_id;
    struct cursor texts;           /* as in struct client_event */
    const struct context *context; /* with hotwalk's own labels, whose keys are constants */
    bool is_recorded;
};

void spans_begin(struct spans *spans, struct span_table *table, const struct span_event *event);
/* These two ignore a span that began before the recorder came. */
void spans_update(struct spans *spans, struct span_table *table, const struct span_event *event);
void spans_end(struct spans *spans, struct span_table *table, const struct span_event *event);
void spans_mark(struct spans *spans, struct span_table *table, const struct span_event *event);

/* The open spans are being recorded now, whenever they began. */
void span_table_set_recorded(struct span_table *table);
/* Ends the open ones as unfinished. */
void spans_cut_off(struct spans *spans, struct span_table *table, int64_t time_ns);
/* Call after that. Leaves the table empty and usable. */
void span_table_free(struct span_table *table);
/* The number that samples have for the span, or 0. */
uint64_t span_table_number(const struct span_table *table, uint64_t id);

/* Gives a sample the labels of a span. `name` serves if the span is unknown. */
void spans_label(struct spans *spans, const struct span_table *table, uint64_t id, const char *name,
                 struct context *context);
/* Gives a context of the tally the names that its spans have by now. */
void spans_rename(const struct spans *spans, struct context *context);
/* Drops all of the tally's counts but those of that span and of the ones within it. */
void spans_narrow_tally(struct spans *spans, uint64_t number);

/* Puts those that have ended into the tally's log. */
void spans_flush(struct spans *spans);
/* The tally's contexts are no more. */
void spans_forget_tally(struct spans *spans);
/* Call after freeing every table. */
void spans_free(struct spans *spans);
