/* Reads the tables that pprof's samples refer to: strings, mappings, functions and locations. */
#pragma once

#include "base/map.h"
#include "formats/builder.h"
#include "formats/protobuf.h"

struct pprof_mapping {
    uint64_t start, file_offset;
    uint32_t module;
    bool is_kernel;
};

struct pprof_location {
    uint64_t id;
    size_t first_frame, frame_count; /* innermost first */
};

/* Set `builder` and `in`, and leave the rest zeroed. */
struct pprof_tables {
    struct profile_builder *builder;
    struct cursor in;
    uint64_t version; /* 0 for another tool's file */
    vec_u32 strings;
    VEC(struct pprof_mapping) mappings;
    VEC(struct frame) functions;
    VEC(struct pprof_location) locations;
    vec_u32 frames;
    struct map mapping_of_id, function_of_id, location_of_id;
    bool lacks_string; /* an index was out of range; stays set, as a cursor's failure does */
};

int pprof_tables_read(struct pprof_tables *tables);
void pprof_tables_free(struct pprof_tables *tables);

/* Calls `read` for each top-level field with that number, or for all with 0. Errors get a place. */
typedef int pprof_field_reader(struct pprof_tables *tables, struct wire_field *field,
                               void *context);
int pprof_each(struct pprof_tables *tables, unsigned number, pprof_field_reader *read,
               void *context);

uint32_t pprof_string(struct pprof_tables *tables, uint64_t index);
/* NULL if there is none with that id. */
const struct pprof_location *pprof_location(const struct pprof_tables *tables, uint64_t id);
