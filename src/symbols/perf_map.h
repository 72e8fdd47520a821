/* Reads /tmp/perf-PID.map, where a runtime lists its generated code as "START SIZE name". */
#pragma once

#include "binary/budget.h"
#include "binary/vaddr_list.h"
#include "symbols/gaps.h"
#include "symbols/symbolizer.h"

/*
 * Sets each of `names` whose address the process's map lists to a string from malloc, and `cause`
 * to why the others have none. A later line replaces an earlier one.
 */
void perf_map_name(const struct jit_process *process, struct vaddr_list addrs,
                   struct budget *budget, char **names, struct gap_cause *cause);

/* The same for a map that is open. False, with no name set, if the budget ran out. */
bool perf_map_read(int fd, struct vaddr_list addrs, struct budget *budget, char **names);
