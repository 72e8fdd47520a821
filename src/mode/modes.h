/* The table of modes, and those of one recording. */
#pragma once

#include "mode/mode.h"

/* The mode that takes the ticks, for itself and for others. It is also the default. */
#define TICK_MODE ((enum mode_id)0)

struct mode_list {
    enum mode_id items[MODE_COUNT]; /* in the order asked for */
    size_t len;                     /* 0 stands for the default alone */
    bool is_brief; /* the modes spend nothing on their details, and have no metric for them */
    /* Takes are slices of one recording, so levels go on from one to the next. */
    bool is_continuous;
    bool is_frugal; /* it runs all the time at a low rate, so low cost comes first */
};

const struct mode *mode_of(enum mode_id id);
bool mode_list_has(const struct mode_list *list, enum mode_id id);
/* Unless it is there. An empty list does not gain the default. */
void mode_list_add(struct mode_list *list, enum mode_id id);
bool mode_list_uses_ticks(const struct mode_list *list);
unsigned mode_list_preloads(const struct mode_list *list);

/* A metric of the profile, and where the tally has it. */
struct metric_column {
    const struct mode_metric *metric;
    uint32_t value;
};

typedef VEC(struct metric_column) vec_metric_column;

/* Appends the list's metrics, in the profile's order. */
void mode_list_columns(const struct mode_list *list, vec_metric_column *columns);

struct modes {
    struct mode_list list;
    struct mode_host host;
    struct mode_instance instances[MODE_COUNT];
};

/* Gives the tally, which must be empty, room for the modes' values. */
void modes_start(struct modes *modes, const struct mode_list *list, struct mode_host host);
void modes_stop(struct modes *modes);
/* Loads the core programs, and those of each mode. */
int modes_load(struct modes *modes, struct ring_layout rings, struct error *err);
int modes_check(struct modes *modes, struct error *err);
/* A suspended mode measures nothing, but keeps its metrics. */
void modes_suspend(struct modes *modes, enum mode_id id, bool is_suspended);

bool modes_want_sample(const struct modes *modes, const struct sample_record *record);
/* INT64_MAX if no mode has work. */
int64_t modes_next_work_ns(const struct modes *modes);

/* Each of these calls its namesake in struct mode, for the modes that are on. */
void modes_label(struct modes *modes, const struct sample_record *record, struct context *context);
size_t modes_count_own_frames(struct modes *modes, enum mode_id id, const vec_u32 *sites);
void modes_on_sample(struct modes *modes, const struct sample_record *record,
                     struct tally_entry entry);
/* Ignores a record that is no mode's. */
void modes_on_piece(struct modes *modes, struct ring_record record);
void modes_work(struct modes *modes, int64_t now_ns);
void modes_on_resume(struct modes *modes, int64_t resumed_ns);
void modes_flush(struct modes *modes);
void modes_on_pause(struct modes *modes);
void modes_on_end(struct modes *modes);
void modes_forget_counts(struct modes *modes);
void modes_before_take(struct modes *modes, int64_t flushed_ns);
void modes_on_named(struct modes *modes, const struct tally_names *names, struct profile *profile);
void modes_after_take(struct modes *modes);
void modes_add_notices(struct modes *modes, struct profile *profile);

/* As modes_before_take, but for suspended modes too: the checkpoint holds their earlier runs. */
void modes_before_checkpoint(struct modes *modes, int64_t flushed_ns);
