/*
 * The floor of any timer-driven profiler: an empty BPF program on each CPU while a command runs.
 * As in hotwalk, SIGUSR2 pauses the timers and SIGUSR1 resumes them.
 * Usage: floor HZ COMMAND...
 */
#include <bpf/bpf.h>
#include <linux/perf_event.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

static void switch_timers(int number)
{
    /* NOLINTNEXTLINE(bugprone-signal-handler,cert-sig30-c): a plain system call */
    prctl(number == SIGUSR1 ? PR_TASK_PERF_EVENTS_ENABLE : PR_TASK_PERF_EVENTS_DISABLE);
}

int main(int argc, char **argv)
{
    const struct bpf_insn nothing[] = { { .code = BPF_ALU64 | BPF_MOV | BPF_K },
                                        { .code = BPF_JMP | BPF_EXIT } };
    int program =
        bpf_prog_load(BPF_PROG_TYPE_PERF_EVENT, "floor", "Dual MIT/GPL", nothing, 2, NULL);
    struct perf_event_attr timer = {
        .size = sizeof(timer),
        .type = PERF_TYPE_SOFTWARE,
        .config = PERF_COUNT_SW_CPU_CLOCK,
        .sample_period = 1000000000 / strtoul(argv[1], NULL, 10),
    };
    for (int cpu = 0; cpu < sysconf(_SC_NPROCESSORS_ONLN); cpu++) {
        int event = (int)syscall(SYS_perf_event_open, &timer, -1, cpu, -1, PERF_FLAG_FD_CLOEXEC);
        if (event < 0 || ioctl(event, PERF_EVENT_IOC_SET_BPF, program) < 0) {
            perror("floor");
            return 1;
        }
    }
    signal(SIGUSR1, switch_timers);
    signal(SIGUSR2, switch_timers);
    if (fork() == 0)
        return execvp(argv[2], argv + 2);
    int status;
    return wait(&status) < 0 || status != 0;
}
