/* Says why Python's calls were not counted, or not in full. */
#pragma once

#include "base/scope.h"
#include "profile/profile.h"
#include "runtime/python/counts_abi.h"

/* These follow the library's own faults. */
enum python_counts_trouble {
    PYTHON_TROUBLE_ALREADY_RUNNING = PYTHON_FAULT_COUNT,
    PYTHON_TROUBLE_NOT_PRELOADED,
    PYTHON_TROUBLE_NEVER_ASKED,
    PYTHON_TROUBLE_UNSUPPORTED,
    PYTHON_TROUBLE_NO_FILE,
    PYTHON_TROUBLE_DAMAGED,
    PYTHON_TROUBLE_COUNT,
};

/* A zeroed one has none. */
struct python_counts_troubles {
    struct {
        uint32_t pid; /* of the first process that had it, or 0 */
        char name[TASK_NAME_SIZE];
        bool has_others;
    } items[PYTHON_TROUBLE_COUNT];
};

void python_counts_note_trouble(struct python_counts_troubles *troubles, unsigned trouble,
                                uint32_t pid, const char *name);
void python_counts_tell_troubles(const struct python_counts_troubles *troubles,
                                 struct profile *profile);
