/* Knows where each version of CPython keeps what the walker reads. */
#pragma once

#include "base/cursor.h"
#include "runtime/python/abi.h"

/* As in PY_VERSION_HEX: 0x030c01f0 is 3.12.1. */
static inline unsigned python_version_minor(uint32_t version)
{
    return version >> 16 & 0xff;
}

/* The first and the last minor version of Python 3 that have a layout. */
unsigned python_layout_oldest(void);
unsigned python_layout_newest(void);

/* The tp_basicsize of the types that the walker reads, besides code. */
struct python_sizes {
    uint16_t frame, bytes, string, dict;
};

enum python_layout_status {
    PYTHON_LAYOUT_FOUND,
    PYTHON_LAYOUT_UNKNOWN_VERSION,
    PYTHON_LAYOUT_PRE_RELEASE,
    PYTHON_LAYOUT_DIFFERS, /* from what the interpreter publishes */
};

/* `runtime` is _PyRuntime as the file has it, which from 3.13 starts with _Py_DebugOffsets. */
enum python_layout_status python_layout_find(uint32_t version, struct cursor runtime,
                                             struct python_layout *layout,
                                             struct python_sizes *sizes);
