/* Gathers the evidence for each stretch of a recording. */
#include "record/sample_audit.h"

#include <fcntl.h>
#include <sys/param.h>

#include "base/clock.h"
#include "base/scope.h"
#include "record/shortfall.h"

/* How stale the scheduler's total for a running task can be, and how long a throttle lasts. */
static int64_t scheduler_tick_ns(void)
{
    struct timespec resolution;
    clock_getres(CLOCK_MONOTONIC_COARSE, &resolution);
    return resolution.tv_nsec;
}

/* The eighth number of /proc/stat. */
static int64_t read_stolen_ns(void)
{
    AUTO_CLOSE int fd = open("/proc/stat", O_RDONLY | O_CLOEXEC);
    char line[256] = "";
    if (fd < 0 || read(fd, line, sizeof(line) - 1) < 0)
        return 0;
    char *next = line + strlen("cpu");
    int64_t ticks = 0;
    for (int i = 0; i < 8; i++)
        ticks = strtoll(next, &next, 10);
    return ticks * (NS_PER_SECOND / sysconf(_SC_CLK_TCK));
}

void sample_audit_init(struct sample_audit *audit)
{
    audit->programs->control->reports_exits = audit->period_ns && cpu_time_init(&audit->cpu_time);
}

void sample_audit_free(struct sample_audit *audit)
{
    cpu_time_free(&audit->cpu_time);
}

static void begin_stretch(struct sample_audit *audit, int64_t now_ns)
{
    audit->stretch_start_ns = now_ns;
    audit->stretch_start_used_ns = audit->cpu_time.used_ns;
    audit->stretch_commands_ns = 0;
}

/* The ticks of the stretch ended at `end_ns`, and the kernel's figures are read a little later. */
static void end_stretch(struct sample_audit *audit, int64_t end_ns)
{
    cpu_time_read(&audit->cpu_time);
    double skew_ns = (double)(clock_monotonic_ns() - end_ns + scheduler_tick_ns());
    double busy_cpus = (double)(audit->cpu_time.used_ns - audit->stretch_start_used_ns) /
                       (double)MAX(1, end_ns - audit->stretch_start_ns);
    if (!audit->cpu_time.is_settled)
        audit->doubt_ns += (int64_t)(skew_ns * MAX(1, busy_cpus));
    int64_t stolen_ns = read_stolen_ns();
    audit->stolen_ns += MAX(0, stolen_ns - audit->stretch_start_stolen_ns);
    audit->stretch_start_stolen_ns = stolen_ns;
}

void sample_audit_resume(struct sample_audit *audit)
{
    if (!audit->period_ns)
        return;
    audit->is_running = true;
    audit->resumed_ns = clock_monotonic_ns();
    cpu_time_restart(&audit->cpu_time);
    audit->stretch_start_stolen_ns = read_stolen_ns();
    begin_stretch(audit, audit->resumed_ns);
}

void sample_audit_pause(struct sample_audit *audit, int64_t paused_ns)
{
    if (!audit->is_running)
        return;
    audit->is_running = false;
    audit->paused_ns = paused_ns;
    end_stretch(audit, paused_ns);
}

void sample_audit_tidy(struct sample_audit *audit)
{
    if (audit->is_running)
        cpu_time_tidy(&audit->cpu_time);
}

void sample_audit_expect_command(struct sample_audit *audit)
{
    audit->command_start_ns = clock_monotonic_ns();
}

/* A command's process is charged for its fork and its exec, but is a target only after them. */
void sample_audit_note_start_up(struct sample_audit *audit, int64_t elapsed_ns)
{
    audit->doubt_ns += elapsed_ns;
}

/*
 * An ending thread's total lacks its last moments, which is much of a short process. What waiting
 * for the command tells is exact, but serves only if the stretch holds all of the run.
 */
void sample_audit_end_command(struct sample_audit *audit, const struct run *usage)
{
    if (audit->is_running || audit->cpu_time.target->no_children ||
        audit->command_start_ns < audit->stretch_start_ns ||
        audit->command_start_ns + usage->wall_ns > audit->paused_ns)
        return;
    audit->stretch_commands_ns += usage->cpu_ns;
    audit->cpu_time.used_ns =
        MAX(audit->cpu_time.used_ns, audit->stretch_start_used_ns + audit->stretch_commands_ns);
}

static void add_losses(const struct cpu_counters *now, const struct cpu_counters *before,
                       struct sample_counts *counts)
{
    uint64_t busy = now->lost[LOST_BUSY] - before->lost[LOST_BUSY];
    counts->lost += now->lost[LOST_RING_FULL] - before->lost[LOST_RING_FULL] + busy;
    counts->lost_busy += busy;
}

void sample_audit_add_losses(const struct sample_audit *audit, struct sample_counts *counts)
{
    struct cpu_counters counters = programs_read_counters(audit->programs);
    add_losses(&counters, &audit->counters_before, counts);
}

static void check_ticks(const struct sample_audit *audit, const struct cpu_counters *now,
                        struct sample_counts *counts)
{
    const struct cpu_counters *before = &audit->counters_before;
    struct cpu_evidence evidence = {
        .period_ns = audit->period_ns,
        .kernel_ns = audit->cpu_time.used_ns,
        .sampled_ns = (int64_t)(now->ticks - before->ticks) * audit->period_ns,
        .doubt_ns = audit->doubt_ns,
        .skipped_ns = (int64_t)(now->skipped_ns - before->skipped_ns),
        .overrun_ns = (int64_t)(now->overrun_ns - before->overrun_ns),
        .late_ns = (int64_t)(now->late_ns - before->late_ns),
        .stolen_ns = audit->stolen_ns,
        .throttled_ns = (int64_t)counts->throttles * scheduler_tick_ns(),
        .may_be_hidden = audit->cpu_time.counter_path && audit->programs->control->pid_level,
    };
    struct shortfall shortfall = shortfall_judge(&evidence);
    counts->kernel_cpu_ns += (uint64_t)evidence.kernel_ns;
    counts->sampled_cpu_ns += (uint64_t)evidence.sampled_ns;
    counts->missed_by_cause[shortfall.cause] += shortfall.samples;
}

void sample_audit_take(struct sample_audit *audit, struct sample_counts *counts)
{
    int64_t now_ns = clock_monotonic_ns();
    struct cpu_counters counters = programs_read_counters(audit->programs);
    if (audit->is_running)
        end_stretch(audit, now_ns);
    add_losses(&counters, &audit->counters_before, counts);
    if (audit->period_ns)
        check_ticks(audit, &counters, counts);
    audit->counters_before = counters;
    audit->cpu_time.used_ns = audit->doubt_ns = audit->stolen_ns = 0;
    begin_stretch(audit, now_ns);
}
