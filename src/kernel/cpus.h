/* Keeps two perf events on each online CPU: the timer that runs the tick, and the side-band. */
#pragma once

#include "kernel/sideband.h"

struct cpu {
    bool is_open;
    int timer_fd, sideband_fd;
    struct perf_event_mmap_page *ring;
    uint64_t lost_records; /* of the side-band event, when last read */
};

struct cpus {
    /* Set by the caller. */
    int tick_fd;       /* the BPF program */
    int64_t period_ns; /* between samples; 0 for no timers */
    bool ticks_when_idle;
    struct pace *paces; /* the kernel side's */
    int epoll_fd;       /* told when a side-band ring is filling */

    VEC(struct cpu) list; /* by number */
    size_t ring_size;
    bool lacks_loss_counts; /* the kernel does */
    bool is_ticking;

    int64_t stopped_ns;                 /* when the timers last stopped */
    int64_t pace_started_ns[MAX_PACES]; /* as if they had never stopped since */
    uint32_t next_pace;
    int64_t next_pace_ns; /* when cpus_change_pace is due, while they tick */
};

/* Reads a list such as "0,2-3". Returns false if it is not one. */
bool cpu_list_parse(const char *text, vec_u32 *numbers);

/* Opens the events of the CPUs that have come online, and closes the others'. Returns how many it
 * opened. */
int cpus_update(struct cpus *cpus, struct sideband *sideband, struct error *err);
void cpus_free(struct cpus *cpus);

void cpus_set_ticking(struct cpus *cpus, bool is_ticking);
/* Gives the next few CPUs' timers a new period, so its cost does not grow with their number. */
void cpus_change_pace(struct cpus *cpus);
void cpus_collect(struct cpus *cpus, struct sideband *sideband);
