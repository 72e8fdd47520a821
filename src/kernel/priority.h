/*
 * Gets the calling thread the CPU time to empty the rings, however many others want to run. No
 * process or thread that it starts inherits this, but a helper. There is one such thread in a
 * process.
 */
#pragma once

#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>

enum priority_standing {
    PRIORITY_RAISED,
    PRIORITY_REFUSED, /* for want of CAP_SYS_NICE */
    PRIORITY_CHOSEN,  /* the user set a low or special one, which stays */
};

/* What the thread did instead of reading the rings in time. */
struct delays {
    enum priority_standing standing;
    int64_t elapsed_ns, worked_ns;
    /* In the rounds that came late: it was ready to run, it ran, or neither. */
    int64_t late_waiting_ns, late_working_ns, late_stopped_ns;
};

/* These come in pairs, which may overlap. The last release brings the old priority back. */
void priority_hold(void);
void priority_release(void);
/* Asks for the shortest time slice, with which Linux 6.12 and newer let a thread run once it wakes.
 */
void priority_wake_promptly(void);

/* Starts a thread for which the caller is going to wait, and so at the caller's priority. Returns
 * false if it cannot. */
bool priority_start_helper(pthread_t *thread, void *(*work)(void *), void *context);

/* Lets a thread that is still kept waiting take a real-time priority, while it uses little CPU. */
void priority_allow_realtime(bool is_allowed);
/* Call at each round. */
void priority_note_round(void);
/* Call before slow work, which never runs in real time. With `is_idle`, no ring fills meanwhile, so
 * the old priority serves unless the machine is crowded. */
void priority_begin_slow_work(bool is_idle);
/* Call before the rings can fill again. */
void priority_end_slow_work(void);

/* Since the last call. */
struct delays priority_take_delays(void);
