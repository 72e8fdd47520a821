/* What each architecture tells of the stubs' frames. */
#pragma once

#include "runtime/hotspot/step.h"

enum {
    MAX_SAVED_REGISTERS_SIZE = 8192,
};

/* Adapters move the arguments between compiled and interpreted code. */
bool stub_step_out_of_adapter(struct step *step);
bool stub_step_by_frame_pointer(struct step *step);
/* The last resort: by a return address that is in a register. */
bool stub_step_by_register(struct step *step);

/* These two are common to all. The first emulates the stub to its return. */
bool step_by_instructions(struct step *step);
bool step_follows_call_of_stub(struct step *step, uint64_t ip);
