/*
 * Keeps the timers out of step with every loop that is tied to a clock.
 *
 * A cpu-clock event fires at whole periods from its start, and nothing moves its phase but a new
 * period. So a timer runs faster than the rate asked for, by a random surplus that is drawn anew a
 * few times a second, and the tick leaves that surplus out.
 */
#pragma once

#include <stdint.h>

#include "abi/records.h"

/* In all of these, `period_ns` is the time between samples that was asked for. */

/* How long a pace lasts. */
int64_t pace_draw_lifetime_ns(int64_t period_ns, uint64_t random);
/* For a timer that restarts at `now_ns`, and so loses the `forgotten_ns` since it last fired. */
struct pace pace_draw(int64_t period_ns, int64_t now_ns, int64_t forgotten_ns, uint64_t random);
