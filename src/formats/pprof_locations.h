/* Writes pprof's locations, functions and mappings, and the stacks that refer to them. */
#pragma once

#include "formats/pprof_events.h"

struct pprof_locations;

/* Numbers the locations of the profile's samples. It keeps all three arguments. */
struct pprof_locations *pprof_locations_new(const struct profile *profile,
                                            const struct pprof_spelling *spelling,
                                            struct buffer *out);
void pprof_locations_free(struct pprof_locations *locations);

/* Appends a sample's stack, as fields of the sample that is open. */
void pprof_locations_add_stack(struct pprof_locations *locations, uint32_t id);
/* Appends the three tables. They add strings, so those must be written later. */
void pprof_locations_add_tables(struct pprof_locations *locations);
