/* Holds a timeline's entries as varints. They hardly ever repeat, so they need no index. */
#pragma once

#include "base/buffer.h"
#include "base/cursor.h"

struct tally_entry {
    uint32_t stack, context;
    int64_t time_ns; /* on the monotonic clock; 0 without a timeline */
};

/* Each time is stored as the difference from the one before. */
struct packed_place {
    size_t offset;
    int64_t time_ns;
};

/* A zeroed one is empty. */
struct packed_entries {
    struct buffer bytes;
    int64_t last_time_ns;
    struct packed_place first; /* those before it are set aside */
};

void packed_entries_free(struct packed_entries *packed);
/* Every entry has `width` values. */
void packed_entries_add(struct packed_entries *packed, struct tally_entry entry,
                        const int64_t *values, size_t width);
/* Reads the entry at `place`, and moves that on. False at the end. */
bool packed_entries_next(const struct packed_entries *packed, struct packed_place *place,
                         struct tally_entry *entry, int64_t *values, size_t width);
/* Drops those that are not set aside. */
void packed_entries_drop_recent(struct packed_entries *packed);
