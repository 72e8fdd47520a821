/* Accounts for what the kernel side lost or missed, and checks its ticks against the CPU time. */
#pragma once

#include "kernel/programs.h"
#include "profile/profile.h"
#include "record/cpu_time.h"

struct audit {
    /* Set by the caller, as are the first members of `cpu_time`. */
    struct programs *programs;
    int64_t period_ns; /* 0 if there are no ticks to check */
    struct cpu_time cpu_time;

    bool is_running;
    int64_t resumed_ns, paused_ns;

    /* The span is the time since the last resume or take. */
    int64_t span_start_ns, span_start_used_ns, span_commands_ns, span_start_stolen_ns;
    int64_t command_start_ns;

    /* Since the last take. */
    struct cpu_counters counts_before;
    int64_t doubt_ns, stolen_ns;
};

void audit_init(struct audit *audit);
void audit_free(struct audit *audit);

/* Call just after the ticks have started, or have stopped at `paused_ns`, and after a round. */
void audit_resume(struct audit *audit);
void audit_pause(struct audit *audit, int64_t paused_ns);
/* Call every few seconds. */
void audit_tidy(struct audit *audit);

void audit_expect_command(struct audit *audit);
void audit_note_start_up(struct audit *audit, int64_t elapsed_ns);
void audit_end_command(struct audit *audit, const struct run *usage);

/* Adds the samples that were lost since the last take. */
void audit_add_losses(const struct audit *audit, struct account *account);
/* Adds those and all else since then to an account that has its throttles. Call after a round. */
void audit_take(struct audit *audit, struct account *account);
