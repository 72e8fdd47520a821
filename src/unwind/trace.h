/* Derives a rule from the instructions themselves, for code that has no unwind entry. */
#pragma once

#include "unwind/code.h"
#include "unwind/rule.h"

/* Follows the code from `addr` to its function's return. `after_call` says that a call ends there.
 */
bool trace_to_return(const struct code *code, uint64_t addr, bool after_call, struct rule *rule);

/* Follows a function from its start to `addr`, which also works if it never returns. */
bool trace_from_start(const struct code *code, uint64_t start_addr, uint64_t addr,
                      struct rule *rule);
