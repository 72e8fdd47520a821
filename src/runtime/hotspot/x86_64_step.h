/* What the steps out of HotSpot's three kinds of code share. */
#pragma once

#include "arch/x86_64/decode.h"
#include "runtime/hotspot/frames.h"
#include "unwind/arch.h"

/* An interpreted frame's slots, as distances below its frame pointer. */
enum {
    SLOT_CALLER_SP = 1 * WORD_SIZE,
    SLOT_CALL_SP = 2 * WORD_SIZE, /* zero unless it is calling a method */
    SLOT_METHOD = 3 * WORD_SIZE,
    SLOT_BYTECODE = 8 * WORD_SIZE,
    INTERPRETED_HEADER_SIZE = 9 * WORD_SIZE,
};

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

/* Where a frame may return to. */
struct way_out {
    uint64_t ip, sp;
    uint64_t fp; /* 0 if unknown */
};

/* Gives 0 for one that is not known, or not copied. */
uint64_t step_register(const struct step *step, enum user_register number);
uint64_t step_word(const struct step *step, uint64_t addr);
/* The callee's code. Around the leaf it is as BPF saw it. */
struct code step_code(struct step *step);

/* By a return address in that slot, with the frame pointer as it is; or saved just below. */
struct way_out way_by_slot(const struct step *step, uint64_t slot);
struct way_out way_by_saved_fp(const struct step *step, uint64_t slot);

/* Makes it the caller, if a call of the callee's kind can return there. */
bool step_take(struct step *step, struct way_out way);
/* The same for ways that rest on less: exactly one of them must also lead on to a next caller. */
bool step_take_only(struct step *step, const struct way_out *ways, size_t count);
/* The last resort: a return address at the top of the stack that leads on. */
bool step_by_search(struct step *step);

bool step_out_of_interpreter(struct step *step);
bool step_out_of_compiled(struct step *step);
bool step_out_of_stub(struct step *step);
/* For a deoptimised frame, the address that it was to return to. Else `ip`. */
uint64_t compiled_frame_ip(const struct step *step, const struct blob *blob, uint64_t ip,
                           uint64_t sp);
bool find_call_before(const struct blob *blob, uint64_t ip, struct call *call);
void step_set_unknown(struct step *step, enum stack_end fault);
