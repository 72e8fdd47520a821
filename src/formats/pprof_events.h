/* Stores spans, markers and levels in fields of pprof's file that other readers skip. */
#pragma once

#include "formats/pprof_tables.h"

/* How the writer of the rest of the file spells strings and labels. */
struct pprof_spelling {
    uint32_t (*string_index)(void *encoder, uint32_t id);
    void (*add_labels)(void *encoder, uint32_t label_set); /* as the fields of a sample */
    void *encoder;
};

void pprof_events_write(const struct profile *profile, const struct pprof_spelling *spelling,
                        struct buffer *out);

/* `label_sets` has the id of each PPROF_EVENT_LABELS in the file. Skips fields that are no event.
 */
int pprof_events_read(struct pprof_tables *tables, struct wire_field *field,
                      const vec_u32 *label_sets);
