/* The ContextVars of --context-var, whose values become labels. */
#pragma once

#include "runtime/python/abi.h"
#include "runtime/runtime.h"

/* A zeroed one is ready. */
struct python_variables {
    bool has_told_walker;
    bool has_met_python;
    uint32_t seen; /* a bit for each that an earlier profile had */
};

/* Call before the walker hears of an interpreter. */
void python_variables_tell_walker(struct python_variables *variables,
                                  const struct runtime_host *host);
/* Says which were never seen, and which are stored under another key. */
void python_variables_add_notices(struct python_variables *variables,
                                  const struct runtime_host *host, struct profile *profile);
