/*
 * The totals of one hour's windows, by series and without stacks. The history is drawn from these,
 * so that it opens no window twice.
 */
#pragma once

#include "base/buffer.h"
#include "base/cursor.h"
#include "base/error.h"
#include "base/map.h"
#include "profile/profile.h"

/* One window. A row is a series' id and then a value for each metric, all as varints. */
struct index_entry {
    struct stretch window;
    int64_t duration_ns;
    uint32_t metrics; /* a text of names and units */
    size_t rows_offset, rows_size;
};

/* A zeroed one is empty. */
struct hour_index {
    /* Strings in pairs, each with its NUL. A series has keys and values, and a value is empty where
     * the key had too many. */
    struct interner texts;
    VEC(struct index_entry) entries;
    struct buffer rows;
    struct map places; /* of the entries, by their windows */
    bool is_changed;   /* since it was last read or written */
};

/* Times are kept in this unit. */
#define INDEX_TIME_UNIT_NS 1000

void hour_index_free(struct hour_index *index);

/* An entry's address holds until the next is added. */
const struct index_entry *hour_index_add(struct hour_index *index, struct stretch window,
                                         const struct profile *profile);
const struct index_entry *hour_index_find(const struct hour_index *index, struct stretch window);

/* False for a label of which no series has the values, such as an id. */
bool hour_index_keeps_key(const char *key);

void hour_index_encode(const struct hour_index *index, struct buffer *out);
/* `index` starts zeroed, and is left so if the bytes are not sound. The rows stay to be checked. */
bool hour_index_decode(struct hour_index *index, const void *bytes, size_t size);

static inline struct cursor hour_index_text(const struct hour_index *index, uint32_t id)
{
    return cursor_over(interner_bytes(&index->texts, id), interner_size(&index->texts, id));
}

static inline struct cursor hour_index_rows(const struct hour_index *index,
                                            const struct index_entry *entry)
{
    return cursor_over(entry->rows_size ? index->rows.items + entry->rows_offset : "",
                       entry->rows_size);
}
