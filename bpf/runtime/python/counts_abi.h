/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/*
 * What the library that counts Python's calls and hotwalk tell each other. Each process connects to
 * a socket beside the library, and is sent a memory file: this header, and room for records. The
 * library appends records and raises their counts, so nothing is lost when the process dies.
 */
#pragma once

#include "runtime/python/abi.h"

#define PYTHON_COUNTS_SOCKET "calls.socket"

enum {
    PYTHON_COUNTS_FILE_SIZE = 192 << 20,
    PYTHON_COUNTS_FIRST_RECORD = 68 << 10,
    PYTHON_COUNTS_SETTINGS_SIZE = 64 << 10,
    PYTHON_COUNTS_MAX_PATTERNS = 256,
    PYTHON_COUNTS_MAX_DEPTH = 6400,
    PYTHON_COUNTS_MAX_BUILTINS = 16384,
    PYTHON_COUNTS_THREAD_NAME_SIZE = 128,
};

/* A setting is one of these letters, a text and a NUL. An empty one ends them. */
enum python_counts_setting {
    PYTHON_SETTING_PATTERN = 'p',
    PYTHON_SETTING_FUNCTION = 'f', /* of an argument; its parameter follows */
    PYTHON_SETTING_PARAMETER = 'a',
    PYTHON_SETTING_VARIABLE = 'v', /* a ContextVar whose value labels the counts */
};

enum python_counts_fault {
    PYTHON_FAULT_NO_PCRE2,
    PYTHON_FAULT_NO_HOOK,
    PYTHON_FAULT_FORK,
    PYTHON_FAULT_SUBINTERPRETER,
    PYTHON_FAULT_UNPREPARED_CODE,
    PYTHON_FAULT_BUILTINS,
    PYTHON_FAULT_LABELS,
    PYTHON_FAULT_STACKS,
    PYTHON_FAULT_FULL,
    PYTHON_FAULT_COUNT,
};

struct python_counts_header {
    /* From hotwalk. */
    struct python_layout layout;
    __u8 is_counting, is_over;
    char settings[PYTHON_COUNTS_SETTINGS_SIZE];

    /* From the library. */
    __u32 own_pid;
    __u8 has_labels;
    __u8 has_sampled; /* some call's stack was not walked */
    __u8 faults[PYTHON_FAULT_COUNT];
    __u8 has_matched[PYTHON_COUNTS_MAX_PATTERNS];
    __u64 end; /* of the records, from the start of the file */
};

enum python_record_type {
    PYTHON_RECORD_FUNCTION = 1,
    PYTHON_RECORD_ARGUMENT,
    PYTHON_RECORD_NODE,
    PYTHON_RECORD_THREAD,
    PYTHON_RECORD_LABEL,
    PYTHON_RECORD_COUNTER,
};

/* A record starts at a multiple of 8. That offset is its id, by which later records refer to it. */
struct python_record {
    __u16 type;
    __u16 size; /* of all of it, without padding */
};

/* Its name, path and package follow, each with a NUL. A built-in function has no path. */
struct python_function_record {
    struct python_record record;
    __s32 first_line;
};

/*
 * An argument adds a value to a function, or to another argument, and stands for a function too.
 * A label does the same for a thread. The bytes of the value follow.
 */
struct python_value_record {
    struct python_record record;
    __u32 base;
    __u16 index;    /* among the settings of its kind */
    __u16 encoding; /* an enum label_encoding, or PYTHON_VALUE_OVERFLOW */
};

enum {
    PYTHON_VALUE_OVERFLOW = 0xffff,
    PYTHON_NODE_ROOT = 0,
    PYTHON_NODE_UNKNOWN = 1, /* the callers were not kept */
};

/* A frame under its callers. */
struct python_node_record {
    struct python_record record;
    __u32 parent, function, line;
};

struct python_thread_record {
    struct python_record record;
    __u32 tid;                                 /* in its own namespace; 0 stands for any thread */
    char name[PYTHON_COUNTS_THREAD_NAME_SIZE]; /* which may change */
};

struct python_counter_record {
    struct python_record record;
    __u32 context; /* a thread or a label */
    __u32 node;
    __u32 unused;
    __u64 calls;
};
