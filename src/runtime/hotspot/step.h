/* What the steps out of HotSpot's three kinds of code share. */
#pragma once

#include "runtime/hotspot/frames.h"
#include "unwind/arch.h"

struct step {
    struct jvm *jvm;
    struct walk *walk;
    const struct java_frame *inner;
    const struct frame_state *callee;
    struct frame_state *caller;
    struct java_frame *frame;
    struct blob *blob;    /* of the callee */
    enum stack_end doubt; /* why a possible caller could not be looked at */
};

enum frame_phase {
    PHASE_BODY,
    PHASE_PROLOGUE,
    PHASE_EPILOGUE,
};

/* Where a frame may return to. */
struct way_out {
    uint64_t ip, sp;
    uint64_t fp; /* 0 if unknown */
};

/* Gives 0 for one that is not known, or not copied. */
uint64_t step_register(const struct step *step, unsigned number);
uint64_t step_word(const struct step *step, uint64_t addr);
/* The callee's code. Around the leaf it is as BPF saw it. */
struct code step_code(struct step *step);

/* By a return address in that slot, with the frame pointer as it is; or saved just below. */
struct way_out way_by_slot(const struct step *step, uint64_t slot);
struct way_out way_by_saved_fp(const struct step *step, uint64_t slot);
/* By the link register, where there is one. */
struct way_out way_by_link(const struct step *step, uint64_t sp);
bool way_by_rule(const struct step *step, const struct rule *rule, struct way_out *way);

/* Makes it the caller, if a call of the callee's kind can return there. */
bool step_take(struct step *step, struct way_out way);
/* The same for ways that rest on less: exactly one of them must also lead on to a next caller. */
bool step_take_only(struct step *step, const struct way_out *ways, size_t count);
/* The last resort, where calls push one: a return address at the stack's top that leads on. */
bool step_by_search(struct step *step);

/* These fill in the step's frame. A bytecode's address is given as saved, and as in its register.
 */
const struct java_method *step_describe_method(struct step *step, uint64_t method_addr);
void step_describe_interpreted(struct step *step, uint64_t method_addr, uint64_t saved_addr,
                               uint64_t running_addr);
void step_describe_compiled(struct step *step, uint32_t scope, enum frame_phase phase);
void step_describe_stub(struct step *step);

/* Each architecture has its own of the second, and parts of the others. */
bool step_out_of_interpreter(struct step *step);
bool step_out_of_compiled(struct step *step);
bool step_out_of_stub(struct step *step);

/* For a deoptimised frame, the address that it was to return to. Else `ip`. */
uint64_t compiled_frame_ip(const struct step *step, const struct blob *blob, uint64_t ip,
                           uint64_t sp);
bool find_call_before(const struct blob *blob, uint64_t ip, struct call *call);
void step_set_unknown(struct step *step, enum stack_end fault);
