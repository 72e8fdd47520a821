/* Watches a perf map grow, since its lines have no times of their own. Programs that have the same
 * PID in turn share one. */
#pragma once

#include "base/buffer.h"
#include "base/map.h"
#include "base/time_span.h"
#include "runtime/perf_map/growth.h"
#include "runtime/perf_map/perf_map.h"

/* A zeroed one is empty. */
struct perf_map_files {
    struct map by_identity;
    size_t copied_bytes;
};

/* One file until it is written anew from its start. */
struct perf_map_file {
    struct perf_map_files *files;
    uint32_t references;
    uint64_t identity;
    struct growth growth;
    bool is_rewrite;  /* it may list code that came while an earlier file did not */
    bool is_buffered; /* it has grown by whole blocks, so its lines come late */
    bool is_replaced;
    struct buffer copy; /* of all of a small file, which a later process may overwrite */
    struct buffer tail; /* its last bytes, which tell an append from a rewrite */
};

/*
 * Takes note of the file as it is now, and returns it with a new reference. It was not there at
 * `absent_ns`, unless that is INT64_MIN.
 */
struct perf_map_file *perf_map_files_look(struct perf_map_files *files, int fd, int64_t absent_ns);
void perf_map_file_unref(struct perf_map_file *file); /* accepts NULL */
/* Only once no file has a reference. */
void perf_map_files_free(struct perf_map_files *files);

/* When the code came that the line ending at that offset lists. */
struct time_span perf_map_file_date(const struct perf_map_file *file, uint64_t end_offset);
