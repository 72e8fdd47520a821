/*
 * Says which methods, inlined into one another, an instruction of a compiled method belongs to. The
 * compilers note that for each call and safepoint, in a PcDesc, which leads to a chain of scopes.
 */
#pragma once

#include "runtime/hotspot/code_cache.h"

struct scope {
    uint64_t method_addr;
    uint32_t bci;    /* the index of its bytecode */
    uint32_t caller; /* 0 for the outermost */
};

/* The innermost scope of the first PcDesc from `addr` on, or 0. */
uint32_t scopes_find(const struct jvm *jvm, const struct blob *blob, uint64_t addr, bool *is_exact);
/* False if the tables are damaged. A caller's offset is always the smaller. */
bool scopes_read(const struct jvm *jvm, const struct blob *blob, uint32_t offset,
                 struct scope *scope);

static inline bool scopes_describe_exactly(const struct jvm *jvm, const struct blob *blob,
                                           uint64_t addr)
{
    bool is_exact;
    return scopes_find(jvm, blob, addr, &is_exact) && is_exact;
}
