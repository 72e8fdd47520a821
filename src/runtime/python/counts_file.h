/* Reads what one process has counted. It can change any byte of its file at any time. */
#pragma once

#include "base/map.h"
#include "runtime/python/arguments.h"
#include "runtime/python/code_objects.h"
#include "runtime/python/counts_abi.h"

/* Set `header`, at PYTHON_COUNTS_FILE_SIZE bytes, and zero the rest. */
struct python_counts_file {
    struct python_counts_header *header;
    struct buffer records; /* a copy, checked as far as it goes */
    VEC(uint8_t) starts;   /* for every 8 bytes of it: the type of a record that starts there */
    VEC(struct python_counter {
        uint32_t id;
        uint64_t taken;
    }) counters;
    uint64_t end; /* of the records that may be read */
    bool is_damaged;
};

/* Where counts go. */
struct python_counts_sink {
    struct tally *tally;
    uint32_t value;
    int64_t time_ns;
    struct python_code_objects *codes;
    struct python_arguments *arguments;
    const struct context *process; /* the labels of all its counts */
    bool shares_tids;              /* it is in our PID namespace */
    void (*add_label)(void *owner, struct context *context, uint32_t index, uint32_t encoding,
                      struct cursor value);
    void *owner;
    size_t *frames_left; /* past these, a stack keeps only its last two */
};

/* Lets the next take read the records that there are by now. */
void python_counts_file_mark(struct python_counts_file *file);
/* Adds the calls since the last time. Returns whether there were any. */
bool python_counts_file_take(struct python_counts_file *file,
                             const struct python_counts_sink *sink);
/* Leaves `header` alone. */
void python_counts_file_free(struct python_counts_file *file);
