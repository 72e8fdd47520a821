/* Names a program's generated code by what its own files, and its forebears', list for each time.
 */
#pragma once

#include "profile/profile.h"
#include "runtime/perf_map/jit_listings.h"
#include "symbols/missing_names.h"

struct jit_names;

/* Reads the files for those addresses, which are copied. */
struct jit_names *jit_names_new(const struct jit_request *request, struct vaddr_list addrs,
                                struct budget *budget);
void jit_names_free(struct jit_names *names);

/* What lay at the address with that index. It counts `weight` towards the share that has no name.
 */
struct code_version *jit_names_find(struct jit_names *names, size_t index, struct time_span when,
                                    double weight);
/* Makes a stack of one frame of what was found. */
uint32_t jit_names_export(const struct jit_names *names, size_t index,
                          const struct code_version *version, bool with_line, struct budget *budget,
                          struct profile *profile);

/* The share of what was found at the address that has no name. */
double jit_names_unnamed_share(const struct jit_names *names, size_t index);
/* The main reason for that, over all addresses. `remedy` says how to get a perf map. */
struct missing_cause jit_names_cause(const struct jit_names *names, const char *remedy);
