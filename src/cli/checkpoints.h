/* Saves a long recording as it goes, so that SIGKILL or a lack of memory costs only its end. */
#pragma once

#include "base/clock.h"
#include "record/recorder.h"

#define DEFAULT_CHECKPOINT_NS (30 * NS_PER_SECOND)

struct checkpoints;

/*
 * They go into a new folder beside `output_path`, or into a temporary one if that is NULL.
 * Keeps the pointers.
 */
struct checkpoints *checkpoints_new(struct recorder *recorder, int64_t interval_ns,
                                    const char *output_path);
/* Leaves the folder in place. */
void checkpoints_free(struct checkpoints *checkpoints);
DEFINE_FREEP(checkpoints)

/* Starts to save one, if it is time. Does not wait. */
void checkpoints_work(struct checkpoints *checkpoints);
/* Deletes the folder, once the whole recording has been written. */
void checkpoints_discard(struct checkpoints *checkpoints);

/* The newest folder of checkpoints that is newer than the file at `output_path`, or NULL. */
char *checkpoints_find(const char *output_path);
