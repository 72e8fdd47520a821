/* Knows the shape of HotSpot's frames. */
#pragma once

#include "runtime/hotspot/code_cache.h"
#include "runtime/hotspot/methods.h"
#include "unwind/walk.h"

enum java_frame_kind {
    JAVA_FRAME_FOREIGN, /* not the JVM's code */
    JAVA_FRAME_UNKNOWN, /* see `fault` */
    JAVA_FRAME_LEAVING, /* the interpreter has already taken it down, or needs none */
    JAVA_FRAME_STUB,
    JAVA_FRAME_METHOD, /* interpreted, or compiled where no scope applies */
    JAVA_FRAME_SCOPES,
};

#define NO_BCI UINT32_MAX

/* What a frame on the machine stack was running. */
struct java_frame {
    enum java_frame_kind kind;
    enum stack_end fault;
    const char *stub_name;
    const struct java_method *method;
    uint32_t bci;
    const struct blob *blob;
    uint32_t scope; /* the innermost */

    /* For the step from its caller. */
    bool is_method;     /* so it was called as Java calls */
    bool rebuilds_next; /* deoptimisation may not yet have filled its caller in */
};

/*
 * For a `callee` in the code cache: describes it, and fills in and places its caller. Returns
 * STACK_WHOLE, or why it found none. `inner` is the frame that it had called, or a zeroed one.
 */
enum stack_end hotspot_step(struct jvm *jvm, struct walk *walk, const struct java_frame *inner,
                            const struct frame_state *callee, struct frame_state *caller,
                            struct java_frame *frame);

/* For a JVM that cannot be read. False if following the frame pointer would pass over a method. */
bool hotspot_trusts_frame_pointer(struct walk *walk, const struct frame_state *callee,
                                  uint64_t frame_pointer);
