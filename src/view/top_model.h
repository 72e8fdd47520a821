/* The tables of `hotwalk top` and what the user has done to them, apart from any terminal. */
#pragma once

#include "profile/display.h"

enum top_order {
    ORDER_SELF,
    ORDER_TOTAL,
    ORDER_NAME,
    ORDER_MODULE,
    ORDER_COUNT,
};

enum top_pane {
    PANE_FUNCTIONS, /* or the callers of `callees` */
    PANE_PROCESSES,
    PANE_COUNT,
};

/* For a caller, `self` counts the samples in which the first callee itself was running. */
struct top_row {
    const char *name;
    const char *module; /* for spans, their number and the cost of one */
    int64_t self, total;
    bool is_root; /* a process, which has no callers */
};

struct top_table {
    VEC(struct top_row) rows;
    int64_t whole; /* what the shares are of */
    size_t cursor;
    char *chosen; /* the name that the cursor follows as rows move; NULL stays at the top */
    struct buffer filter;
};

/* A zeroed one is empty. After changing a field, call top_model_refresh. */
struct top_model {
    struct top_table tables[PANE_COUNT];
    enum top_pane focus;
    enum top_order order;
    bool show_ids;
    enum frame_choice frames;
    bool has_chosen_frames; /* until then, only the program's own functions show */
    char metric[32];        /* by name; empty for the profile's own choice */
    const char *group;      /* the label whose values are listed in place of processes, or NULL */
    char *process;       /* KEY=VALUE of the process whose functions are shown, or NULL for all */
    VEC(char *) callees; /* the function that was opened, then the callers opened from it */

    struct profile *profile;
    const char *complaint; /* what is wrong with the groups, or NULL */
    bool hides_frames;     /* there are more than the program's own */
    struct interner names;
};

/* Takes over the profile. */
void top_model_show(struct top_model *model, struct profile *profile);
void top_model_refresh(struct top_model *model);
void top_model_free(struct top_model *model);

/* Goes from all frames to those of user space, to each runtime's, and round again. */
void top_model_switch_frames(struct top_model *model);
/* Goes between the program's own functions and all frames. */
void top_model_switch_own(struct top_model *model);
/* The metric on display. There must be a profile. */
struct measure top_model_measure(const struct top_model *model);
void top_model_switch_metric(struct top_model *model);
void top_model_move(struct top_model *model, long rows);
/* Shows the callers of the function under the cursor, or the functions of the process. */
void top_model_open(struct top_model *model);
/* Undoes the filter, or else the last top_model_open. */
void top_model_back(struct top_model *model);

bool top_measure_is_cpu(const struct measure *measure);
/* Whether nothing happened in it. Levels such as `heap_peak` outlast a target, and do not count. */
bool top_slice_is_idle(const struct profile *slice);
