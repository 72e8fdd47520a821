/* The tables of `hotwalk top` and what the user has done to them, apart from any terminal. */
#pragma once

#include "profile/display.h"

enum board_order {
    ORDER_SELF,
    ORDER_TOTAL,
    ORDER_NAME,
    ORDER_MODULE,
    ORDER_COUNT,
};

enum board_pane {
    PANE_FUNCTIONS, /* or the callers of `callees` */
    PANE_PROCESSES,
    PANE_COUNT,
};

/* For a caller, `self` counts the samples in which the first callee itself was running. */
struct board_row {
    const char *name, *module;
    int64_t self, total;
    bool is_root; /* a process, which has no callers */
};

struct board_table {
    VEC(struct board_row) rows;
    int64_t whole; /* what the shares are of */
    size_t cursor;
    char *chosen; /* the name that the cursor follows as rows move; NULL stays at the top */
    struct buffer filter;
};

/* A zeroed one is empty. After changing a field, call board_refresh. */
struct board {
    struct board_table tables[PANE_COUNT];
    enum board_pane focus;
    enum board_order order;
    bool show_ids;
    enum frame_choice frames;
    char *process;       /* KEY=VALUE of the process whose functions are shown, or NULL for all */
    VEC(char *) callees; /* the function that was opened, then the callers opened from it */

    struct profile *profile;
    struct interner names;
};

/* Takes over the profile. */
void board_show(struct board *board, struct profile *profile);
void board_refresh(struct board *board);
void board_free(struct board *board);

/* Goes from all frames to those of user space, to Python's, and round again. */
void board_switch_frames(struct board *board);
void board_move(struct board *board, long rows);
/* Shows the callers of the function under the cursor, or the functions of the process. */
void board_open(struct board *board);
/* Undoes the filter, or else the last board_open. */
void board_back(struct board *board);
