/* Sets up libevent's loop so that draining the recorder comes before all else. */
#pragma once

#include <event2/event.h>

#include "base/error.h"

/* An event with this priority waits for at most one other callback. */
enum {
    LOOP_URGENT = 0
};

struct event_base *loop_new(struct error *err);
/* Adds the event, or moves its timeout. */
void loop_schedule(struct event *event, int64_t delay_ns);
/* Accepts NULL, unlike event_free. */
void loop_free_event(struct event *event);

/* Receives a line for the operator, on the loop's thread. */
typedef __attribute__((format(printf, 1, 2))) void log_function(const char *format, ...);
