/* How a runtime takes part in a walk. It leaves out the groups of members that it has no use for.
 */
#pragma once

#include "unwind/rule.h"

struct frame_state;
struct walk;

struct unwind_hooks {
    /*
     * For code in a file. The rule is asked for before the unwind entries are, and is cached. The
     * next two run a RULE_RUNTIME that it gave; a step fills in and places `caller`, or fails.
     */
    bool (*find_rule)(struct binary *binary, uint64_t vaddr, bool is_return, struct rule *rule);
    bool (*is_root)(struct walk *walk, const struct frame_state *frame);
    bool (*step)(struct walk *walk, const struct frame_state *callee, struct frame_state *caller);

    /* For generated code, before any guess is made. */
    bool (*step_generated)(void *context, struct walk *walk, const struct frame_state *callee,
                           struct frame_state *caller);

    /* For code in a file, once every guess has failed. It counts as a guess too. */
    bool (*step_unguessed)(void *context, struct walk *walk, const struct frame_state *callee,
                           struct frame_state *caller);

    /*
     * A veto on guesses. If a process has mapped a file that the first accepts, its generated code
     * is not read, and is left by the frame pointer only where the second agrees.
     */
    bool (*generates_code)(const struct binary *binary);
    bool (*trusts_frame_pointer)(struct walk *walk, const struct frame_state *callee,
                                 uint64_t frame_pointer);
};
