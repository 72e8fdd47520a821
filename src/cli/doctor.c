/* hotwalk doctor: says what this kernel and these privileges allow, by trying it. */
#include <linux/capability.h>

#include "cli/message.h"
#include "cli/subcommand.h"
#include "kernel/support.h"
#include "process/procfs.h"
#include "record/recorder.h"

struct findings {
    bool cannot_record;
    struct error first_obstacle;
};

static void print_line(const char *verdict, const char *topic, const char *text)
{
    printf("%-8s %-15s %s\n", verdict, topic, text);
}

static void require(struct findings *findings, const char *topic, int (*check)(struct error *err),
                    const char *when_good)
{
    struct error err;
    if (check(&err) == 0) {
        print_line("ok", topic, when_good);
        return;
    }
    print_line("FAILED", topic, err.message);
    if (!findings->cannot_record)
        *findings = (struct findings){ true, err };
}

static void advise(const char *topic, bool is_good, const char *when_good, const char *otherwise)
{
    print_line(is_good ? "ok" : "limited", topic, is_good ? when_good : otherwise);
}

/* Loads and attaches all that the mode needs, with nothing as the target. */
static int try_mode(enum mode_id mode, bool *hears_clients, struct error *err)
{
    struct recorder_options options = {
        .target.commands = true, .modes = { { mode }, 1 }, .frequency_hz = 99, .keeps_admin = true
    };
    const char *patterns[] = { "main", "syscall:read" };
    if (mode == MODE_CALLS)
        options.counts = (vec_text){ patterns, ARRAY_LEN(patterns) };
    AUTO(recorder_freep) struct recorder *recorder = recorder_new(&options, err);
    *hears_clients |= recorder && recorder_hears_clients(recorder);
    return recorder ? recorder_check_walkers(recorder, err) : -1;
}

static int try_cpu_mode(struct error *err)
{
    return try_mode(MODE_CPU, &(bool){ false }, err);
}

static void check_modes(struct findings *findings)
{
    if (!findings->cannot_record)
        require(findings, "cpu mode", try_cpu_mode, "works");
    if (findings->cannot_record) {
        print_line("unknown", "modes", "they can be tried once the failure above is mended");
        return;
    }
    bool hears_clients = false;
    for (int mode = MODE_CPU + 1; mode < MODE_COUNT; mode++) {
        char topic[32];
        struct error err;
        snprintf(topic, sizeof(topic), "%s mode", mode_of(mode)->name);
        advise(topic, try_mode(mode, &hears_clients, &err) == 0, "works", err.message);
    }
    advise("spans", hears_clients, "programs can report them",
           "programs cannot report them; that needs Linux 6.14, or a kernel with function tracing");
}

static void check_reach(void)
{
    advise("other users",
           support_has_capability(CAP_SYS_PTRACE) && (support_has_capability(CAP_DAC_READ_SEARCH) ||
                                                      support_has_capability(CAP_DAC_OVERRIDE)),
           "their processes' files can be read",
           "their processes get no names; run with sudo, or grant CAP_SYS_PTRACE and "
           "CAP_DAC_READ_SEARCH");
    advise("deleted files",
           support_has_capability(CAP_SYS_ADMIN) || support_has_capability(CAP_CHECKPOINT_RESTORE),
           "they keep their names",
           "replaced libraries get no names; run with sudo, or grant CAP_CHECKPOINT_RESTORE");

    AUTO(cgroup_mounts_free) struct cgroup_mounts mounts = { 0 };
    cgroup_mounts_read(&mounts);
    advise("cgroups", mounts.list.len, "--cgroup, --unit and --container can be used",
           "none are mounted, so they cannot be targets; mount them with 'mount -t cgroup2 none "
           "/sys/fs/cgroup'");
    advise("BPF programs", procfs_number("/proc/sys/net/core/bpf_jit_kallsyms", 1) != 0,
           "they have names in kernel stacks",
           "they have no names in kernel stacks; set the sysctl net.core.bpf_jit_kallsyms=1");
    struct error err;
    advise("sampling rate", support_check_frequency(999, &err) == 0, "999 Hz is allowed",
           err.message);
}

static int run(void *settings, const struct arguments *arguments, struct error *err)
{
    if (arguments->operands.len || arguments->after_dashes)
        return error_set(err, "doctor takes no arguments; run 'sudo hotwalk doctor'");
    struct kernel_version kernel = kernel_version_of_host();
    char release[96];
    snprintf(release, sizeof(release), "Linux %u.%u.%u does not freeze when BPF reads user memory",
             kernel.major, kernel.minor, kernel.patch);

    struct findings findings = { 0 };
    require(&findings, "kernel", support_check_freeze, release);
    require(&findings, "BTF", support_check_btf, "the kernel describes its types");
    require(&findings, "privileges", support_check_privileges, "BPF and perf events are allowed");
    require(&findings, "/proc", support_check_procfs, "it shows this PID namespace");
    check_modes(&findings);
    check_reach();
    fflush(stdout);
    if (!findings.cannot_record)
        return EXIT_OK;
    *err = findings.first_obstacle;
    return error_prefix(err, "cannot record here");
}

const struct subcommand doctor_subcommand = {
    .name = "doctor",
    .summary = "Check the kernel and privileges, and say what to fix",
    .usage = "",
    .examples = "  sudo hotwalk doctor\n",
    .groups = (const struct option_group[]){ { 0 } },
    .run = run,
};
