/* Keeps a recorder drained from the event loop, and cuts what it records into slices. */
#pragma once

#include "record/running_command.h"
#include "serve/loop.h"

/* Each sample is in exactly one slice. */
typedef void slice_consumer(void *context, const struct profile *slice);

struct feed;

/*
 * Starts recording. A cgroup, unit or container that ends is taken up again when it comes back.
 * Keeps `options`.
 */
struct feed *feed_new(struct event_base *base, const struct recorder_options *options,
                      log_function *log, slice_consumer *consumer, void *context,
                      struct error *err);
void feed_free(struct feed *feed);

/* feed_free ends the command, if it still runs by then. */
int feed_launch(struct feed *feed, const struct command *command, struct error *err);
/* False while the command runs, and if there is none. */
bool feed_command_has_ended(struct feed *feed, int *wait_status);

/* Gives the consumer all since the last cut. The feed itself cuts too, when none comes for long. */
void feed_cut(struct feed *feed);
/* Ends the recording with a last cut. */
void feed_stop(struct feed *feed);

/* Since feed_new. */
struct sample_counts feed_sample_counts(const struct feed *feed);
/* Why no samples can be taken, or NULL. */
const char *feed_trouble(const struct feed *feed);
bool feed_target_has_ended(const struct feed *feed);
/* When that was noticed, since 1970; or 0. */
int64_t feed_target_end_ns(const struct feed *feed);
