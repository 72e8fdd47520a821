/* Reads /tmp/perf-PID.map, where a runtime lists its generated code as "START SIZE name". */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "binary/budget.h"

enum {
    PERF_MAP_BLOCK_BYTES = 4096, /* a writer with a buffer appends a multiple of this */
};

struct perf_map_line {
    uint64_t addr, size;
    const char *name;    /* not empty */
    uint64_t end_offset; /* in the file, after the line */
};

typedef void perf_map_visitor(void *context, const struct perf_map_line *line);

/* The first `size` bytes of a map: `bytes`, or if that is NULL, those of `fd`. */
struct perf_map_text {
    const char *bytes;
    int fd;
    uint64_t size;
};

/* False if the budget ran out or the file was shorter, so that later lines are missing. */
bool perf_map_read(const struct perf_map_text *text, struct budget *budget, perf_map_visitor *visit,
                   void *context);
