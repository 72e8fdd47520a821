/* Tells the parts of the interpreter apart. HotSpot generates it as a row of codelets. */
#pragma once

#include "runtime/hotspot/jvm.h"

enum codelet_role {
    CODELET_OTHER,
    CODELET_ENTRY,  /* of a method; it builds the frame, or needs none */
    CODELET_INVOKE, /* calls a method */
    CODELET_RETURN, /* a method that was called returns here */
    CODELET_DEOPT,  /* the same, for a frame that was compiled when it made the call */
};

struct codelet {
    uint64_t start_addr, end_addr;
    enum codelet_role role;
};

/* NULL with the JVM's `fault` set if there is none. */
const struct codelet *codelets_find(struct jvm *jvm, uint64_t addr);
