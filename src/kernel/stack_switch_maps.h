/* Tells BPF where each program switches stacks, so that it copies the earlier stacks too. */
#pragma once

#include "abi/records.h"
#include "base/map.h"
#include "unwind/unwind.h"

/* A zeroed one tells nothing. */
struct stack_switch_maps {
    struct control *control;
    int fd;
    struct map tried; /* hashes of the files and the calls that have been looked at */
};

void stack_switch_maps_free(struct stack_switch_maps *maps);

/* For a file that a target has mapped: its marked switches are then known before any sample. */
void stack_switch_maps_note_file(struct stack_switch_maps *maps, struct binary *binary);
/* For a walk that has ended as STACK_SWITCHED. */
void stack_switch_maps_learn(struct stack_switch_maps *maps, const struct user_snapshot *snapshot,
                             const vec_unwound_frame *frames);
