/* Looks at hotwalk's own confinement, and tries the smallest programs that tell causes apart. */
#include "kernel/refusal.h"

#include <bpf/bpf.h>
#include <fcntl.h>
#include <linux/capability.h>
#include <linux/seccomp.h>
#include <sys/stat.h>

#include "base/scope.h"
#include "process/procfs.h"

/* The kernel gives its first user namespace this inode number. */
#define FIRST_USER_NAMESPACE_INODE 0xEFFFFFFDU
/* More than the maps, programs and links of any objects that are loaded together. */
#define DESCRIPTORS_FOR_LOADING 96

static bool is_in_user_namespace(void)
{
    struct stat status;
    return stat("/proc/self/ns/user", &status) == 0 && status.st_ino != FIRST_USER_NAMESPACE_INODE;
}

static bool has_seccomp_filter(void)
{
    return procfs_status_number((uint32_t)getpid(), "Seccomp") == SECCOMP_MODE_FILTER;
}

/* For a system call that was refused although hotwalk has the capabilities for it. */
static int explain_confinement(const char *system_call, struct error *err)
{
    if (is_in_user_namespace())
        return error_remedy(err, "capabilities within a user namespace, as in a rootless "
                                 "container, do not count for this; run hotwalk on the host");
    if (has_seccomp_filter())
        return error_remedy(err,
                            "a seccomp filter confines hotwalk; have it allow %s, or run "
                            "hotwalk outside it",
                            system_call);
    if (err->errno_value == ENOSYS)
        return error_remedy(err, "boot a kernel built with CONFIG_BPF_EVENTS=y");
    return error_remedy(err, "have the security module, such as SELinux or AppArmor, allow %s",
                        system_call);
}

static bool is_descriptor_limit(int cause)
{
    return cause == EMFILE || cause == ENFILE;
}

/* Tries a program that calls the helper with zeros, or a byte of its stack. */
static bool refuses_helper(enum bpf_func_id helper)
{
    const struct bpf_insn code[] = {
        { .code = BPF_ST | BPF_MEM | BPF_DW, .dst_reg = BPF_REG_10, .off = -8 },
        { .code = BPF_ALU64 | BPF_MOV | BPF_X, .dst_reg = BPF_REG_1, .src_reg = BPF_REG_10 },
        { .code = BPF_ALU64 | BPF_ADD, .dst_reg = BPF_REG_1, .imm = -8 },
        { .code = BPF_ALU64 | BPF_MOV | BPF_K, .dst_reg = BPF_REG_2, .imm = 1 },
        { .code = BPF_ALU64 | BPF_MOV | BPF_K, .dst_reg = BPF_REG_3 },
        { .code = BPF_JMP | BPF_CALL, .imm = helper },
        { .code = BPF_JMP | BPF_EXIT },
    };
    AUTO_CLOSE int fd = bpf_prog_load(BPF_PROG_TYPE_RAW_TRACEPOINT, NULL, "Dual MIT/GPL", code,
                                      ARRAY_LEN(code), NULL);
    return fd < 0 && !is_descriptor_limit(errno);
}

/* When libbpf lacks a descriptor to try a feature or to load types, it goes on without them,
 * and the kernel then only calls the program invalid. */
static bool is_short_of_descriptors(void)
{
    int fds[DESCRIPTORS_FOR_LOADING];
    size_t opened = 0;
    while (opened < ARRAY_LEN(fds) && (fds[opened] = open("/", O_PATH | O_CLOEXEC)) >= 0)
        opened++;
    bool is_short = opened < ARRAY_LEN(fds) && is_descriptor_limit(errno);
    while (opened)
        close(fds[--opened]);
    return is_short;
}

int refusal_explain_bpf(struct kernel_version needed, struct error *err)
{
    if (err->errno_value == ENOMEM)
        return error_remedy(err, "raise the memory limit, or lower --ring-size");
    if (refuses_helper(BPF_FUNC_ktime_get_ns))
        return explain_confinement("bpf", err);
    /* Lockdown hides this helper, and the verifier then only calls the program invalid. */
    if (refuses_helper(BPF_FUNC_probe_read_kernel))
        return error_remedy(err, "the kernel's lockdown forbids reading its memory; boot with "
                                 "lockdown=integrity in place of confidentiality");
    struct kernel_version kernel = kernel_version_of_host();
    if (!kernel_version_is_at_least(kernel, needed.major, needed.minor, needed.patch))
        return error_remedy(err, "it needs Linux %u.%u or later, and this is %u.%u", needed.major,
                            needed.minor, kernel.major, kernel.minor);
    if (is_descriptor_limit(err->errno_value) || is_short_of_descriptors())
        return error_remedy(err, "raise the limit with 'ulimit -n'");
    return error_remedy(err, "set HOTWALK_BPF_LOG=1 to see the kernel's reasons");
}

int refusal_explain_perf_event(size_t cpu_count, struct error *err)
{
    int cause = err->errno_value;
    if (is_descriptor_limit(cause))
        return error_remedy(err, "raise the limit with 'ulimit -n %zu'", 2 * cpu_count + 256);
    if (cause == ENOMEM)
        return error_remedy(err, "raise the memory limit");
    /* Levels above 2 are Debian's and Ubuntu's own, and shut out CAP_PERFMON. */
    if (cause == EACCES && !support_has_capability(CAP_SYS_ADMIN) &&
        procfs_number("/proc/sys/kernel/perf_event_paranoid", 2) > 2)
        return error_remedy(err, "run hotwalk with sudo, grant it CAP_SYS_ADMIN, or set the sysctl "
                                 "kernel.perf_event_paranoid to 2");
    if (cause == EPERM && !has_seccomp_filter() && !support_has_capability(CAP_IPC_LOCK))
        return error_remedy(err, "its rings exceed the limit on locked memory; raise that with "
                                 "'ulimit -l', or grant hotwalk CAP_IPC_LOCK");
    if (cause == EACCES || cause == EPERM || cause == ENOSYS)
        return explain_confinement("perf_event_open", err);
    return error_remedy(err,
                        "boot a kernel built with CONFIG_PERF_EVENTS=y and CONFIG_BPF_EVENTS=y");
}
