/* What each architecture tells of the interpreter's frames. */
#pragma once

#include "runtime/hotspot/codelets.h"
#include "runtime/hotspot/step.h"

/* An interpreted frame's slots, as distances below its frame pointer. */
enum {
    SLOT_CALLER_SP = 1 * WORD_SIZE,
    SLOT_CALL_SP = 2 * WORD_SIZE, /* zero unless it is calling a method */
    SLOT_METHOD = 3 * WORD_SIZE,
};

struct interpreter_layout {
    unsigned bytecode_slot, header_size;
    unsigned bytecode_register; /* points to the running one */
};

extern const struct interpreter_layout interpreter_layout;

/* Where an entry sets up its frame; 0 in one that needs none, as for Math.sqrt. */
uint64_t interpreter_find_frame_setup(const struct step *step, const struct codelet *entry);
bool interpreter_step_without_frame(struct step *step);

/* For a callee that was interrupted in an entry, or on its way out of a method. */
bool interpreter_is_entering(const struct step *step, uint64_t setup_addr);
bool interpreter_step_while_entering(struct step *step, uint64_t setup_addr);
bool interpreter_find_way_while_leaving(struct step *step, struct way_out *way);

/* Out of a frame that is complete. */
struct way_out interpreter_way_by_frame(const struct step *step, uint64_t fp);
