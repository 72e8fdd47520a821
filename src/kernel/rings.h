/* Reads the BPF rings in place, and joins each sample with its parts. */
#pragma once

#include "abi/records.h"
#include "base/cursor.h"
#include "base/error.h"
#include "base/vec.h"

struct ring_record {
    const struct record_header *header;
    size_t size; /* with the header */
};

/* What follows the header. */
static inline struct cursor ring_record_body(struct ring_record record)
{
    return cursor_at(cursor_over(record.header, record.size), sizeof(*record.header));
}

/* A sample with its parts. */
struct raw_sample {
    const struct sample_record *record;
    const struct ring_record *parts;
    size_t part_count;
};

/* A record that stands alone, or a sample. */
struct ring_item {
    int64_t time_ns;
    struct ring_record record;
    uint32_t first_part, part_count; /* within the batch's parts */
};

/* All that the rings held at one moment, in the order of time. */
struct ring_batch {
    VEC(struct ring_item) items;
    VEC(struct ring_record) parts;
};

struct ring {
    uint64_t *consumed;
    const uint64_t *produced;
    const uint8_t *data;
    uint64_t size;
    uint64_t read_until;
};

/* The parts of a sample whose closing record has not come yet. */
struct open_sample {
    VEC(struct ring_record) parts;
    size_t copied; /* the first so many were copied out of the ring */
};

struct rings {
    VEC(struct ring) list;
    VEC(struct open_sample) streams;
    VEC(const void *) copies; /* that the batch points into */
    struct ring_batch batch;
};

/* `rings` starts zeroed, and is to be freed also after a failure. */
int rings_add(struct rings *rings, int fd, uint64_t size, struct error *err);
void rings_free(struct rings *rings);

/* The batch points into the rings, and holds until rings_release gives their room back. */
const struct ring_batch *rings_collect(struct rings *rings);
void rings_release(struct rings *rings);
