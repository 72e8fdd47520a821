/* What has been learnt about addresses, in a compact form that outlives any one profile. */
#pragma once

#include "profile/profile.h"

/* One frame. Strings are ids in the table. */
struct name_frame {
    uint32_t function, path;
    uint32_t line, start_line;
    uint32_t flags; /* enum frame_flag */
};

typedef VEC(struct name_frame) vec_name_frame;

/* A zeroed one is empty. */
struct name_table {
    struct interner strings;
    struct interner chains; /* of frames: a function, then those inlined into it */
    size_t size_bytes;
};

void name_table_free(struct name_table *table);

uint32_t name_table_add_text(struct name_table *table, const char *text);
uint32_t name_table_add_chain(struct name_table *table, const struct name_frame *frames,
                              size_t len);
bool name_table_is_unnamed(const struct name_table *table, uint32_t chain);

/* Adds a chain to a profile as a stack. Each frame takes its kind and place from `model`. */
uint32_t name_table_export(const struct name_table *table, uint32_t chain, struct frame model,
                           struct profile *profile);
