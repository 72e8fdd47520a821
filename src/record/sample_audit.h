/* Accounts for what the kernel side lost or missed, and checks its ticks against the CPU time. */
#pragma once

#include "kernel/programs.h"
#include "profile/profile.h"
#include "record/cpu_time.h"

struct sample_audit {
    /* Set by the caller, as are the first members of `cpu_time`. */
    struct programs *programs;
    int64_t period_ns; /* 0 if there are no ticks to check */
    struct cpu_time cpu_time;

    bool is_running;
    int64_t resumed_ns, paused_ns;

    /* The stretch is the time since the last resume or take. */
    int64_t stretch_start_ns, stretch_start_used_ns, stretch_commands_ns, stretch_start_stolen_ns;
    int64_t command_start_ns;

    /* Since the last take. */
    struct cpu_counters counters_before;
    int64_t doubt_ns, stolen_ns;
};

void sample_audit_init(struct sample_audit *audit);
void sample_audit_free(struct sample_audit *audit);

/* Call just after the ticks have started, or have stopped at `paused_ns`, and after a round. */
void sample_audit_resume(struct sample_audit *audit);
void sample_audit_pause(struct sample_audit *audit, int64_t paused_ns);
/* Call every few seconds. */
void sample_audit_tidy(struct sample_audit *audit);

void sample_audit_expect_command(struct sample_audit *audit);
void sample_audit_note_start_up(struct sample_audit *audit, int64_t elapsed_ns);
void sample_audit_end_command(struct sample_audit *audit, const struct run *usage);

/* Adds the samples that were lost since the last take. */
void sample_audit_add_losses(const struct sample_audit *audit, struct sample_counts *counts);
/* Adds those and all else since then to counts that have their throttles. Call after a round. */
void sample_audit_take(struct sample_audit *audit, struct sample_counts *counts);
