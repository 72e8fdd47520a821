/* Names a program's generated code by what its own files, and its forebears', list for each time.
 */
#pragma once

#include "profile/profile.h"
#include "runtime/perf_map/jit_listings.h"
#include "symbols/missing_names.h"

struct jit_lookup;

/* Reads the files for those addresses, which are copied. */
struct jit_lookup *jit_lookup_new(const struct jit_request *request, struct vaddr_list addrs,
                                  struct budget *budget);
void jit_lookup_free(struct jit_lookup *names);

/* What lay at the address with that index. It counts `weight` towards the share that has no name.
 */
struct code_version *jit_lookup_find(struct jit_lookup *names, size_t index, struct time_span when,
                                     double weight);
/* Makes a stack of one frame of what was found. */
uint32_t jit_lookup_export(const struct jit_lookup *names, size_t index,
                           const struct code_version *version, bool with_line,
                           struct budget *budget, struct profile *profile);

/* The share of what was found at the address that has no name. */
double jit_lookup_unnamed_share(const struct jit_lookup *names, size_t index);
/* The main reason for that, over all addresses. `remedy` says how to get a perf map. */
struct missing_cause jit_lookup_cause(const struct jit_lookup *names, const char *remedy);
