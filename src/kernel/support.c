/* Checks the kernel's version, its BTF, our capabilities and /proc. */
#include "kernel/support.h"

#include <fcntl.h>
#include <linux/btf.h>
#include <linux/capability.h>
#include <sys/syscall.h>
#include <sys/utsname.h>

#include "base/buffer.h"
#include "base/scope.h"
#include "kernel/kernel_types.h"
#include "process/procfs.h"

static struct kernel_version parse_numbers(const char *text)
{
    unsigned numbers[3] = { 0 };
    for (size_t i = 0; i < ARRAY_LEN(numbers); i++) {
        char *end;
        numbers[i] = (unsigned)strtoul(text, &end, 10);
        if (*end != '.')
            break;
        text = end + 1;
    }
    return (struct kernel_version){ numbers[0], numbers[1], numbers[2] };
}

struct kernel_version kernel_version_parse(const char *release, const char *version,
                                           const char *signature)
{
    struct kernel_version stated = parse_numbers(release);
    /* Debian and Ubuntu keep the release's third number at 0, and tell the true one elsewhere. */
    const char *debian = strstr(version, "Debian ");
    const char *truth = debian ? debian + strlen("Debian ") : strrchr(signature, ' ');
    struct kernel_version true_version = parse_numbers(truth ? truth : "");
    return true_version.major == stated.major && true_version.minor == stated.minor ? true_version
                                                                                    : stated;
}

struct kernel_version kernel_version_of_host(void)
{
    struct utsname names;
    uname(&names);
    AUTO(buffer_free) struct buffer signature = { 0 };
    buffer_add_file(&signature, AT_FDCWD, "/proc/version_signature", 4096);
    return kernel_version_parse(names.release, names.version, buffer_text(&signature));
}

bool kernel_version_is_at_least(struct kernel_version version, unsigned major, unsigned minor,
                                unsigned patch)
{
    if (version.major != major)
        return version.major > major;
    return version.minor != minor ? version.minor > minor : version.patch >= patch;
}

bool kernel_version_can_freeze(struct kernel_version version)
{
    if (!kernel_version_is_at_least(version, 5, 19, 0) ||
        kernel_version_is_at_least(version, 6, 3, 10))
        return false;
    return !kernel_version_is_at_least(version, 6, 1, 36) ||
           kernel_version_is_at_least(version, 6, 2, 0);
}

bool support_has_capability(unsigned capability)
{
    struct __user_cap_header_struct header = { .version = _LINUX_CAPABILITY_VERSION_3 };
    struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3] = { 0 };
    return syscall(SYS_capget, &header, sets) == 0 &&
           (sets[CAP_TO_INDEX(capability)].effective & CAP_TO_MASK(capability));
}

int support_check_privileges(struct error *err)
{
    if (support_has_capability(CAP_SYS_ADMIN) ||
        (support_has_capability(CAP_BPF) && support_has_capability(CAP_PERFMON)))
        return 0;
    if (geteuid() == 0)
        return error_set(err,
                         "this root lacks the capabilities CAP_BPF and CAP_PERFMON that recording "
                         "needs; grant them, or run the container with --privileged");
    return error_set(
        err, "recording needs root, or the capabilities CAP_BPF and CAP_PERFMON; run it with sudo");
}

int support_check_btf(struct error *err)
{
    AUTO_CLOSE int fd = open(KERNEL_TYPES_PATH, O_RDONLY | O_CLOEXEC);
    uint16_t magic;
    if (fd >= 0 && read(fd, &magic, sizeof(magic)) == sizeof(magic) && magic == BTF_MAGIC)
        return 0;
    if (fd < 0 && errno == EMFILE)
        return error_set(err, "too many files are open; raise the limit with 'ulimit -n'");
    return error_set(
        err, "the kernel offers no BTF at " KERNEL_TYPES_PATH
             "; boot one built with CONFIG_DEBUG_INFO_BTF=y, or mount /sys if this is a container");
}

static bool has_hardened_usercopy(void)
{
    AUTO(buffer_free) struct buffer boot_options = { 0 };
    buffer_add_file(&boot_options, AT_FDCWD, "/proc/cmdline", 1 << 16);
    if (strstr(buffer_text(&boot_options), "hardened_usercopy=off"))
        return false;
    AUTO(kernel_types_freep) struct kernel_types *types = kernel_types_load();
    return !types || kernel_types_has_function(types, "__check_object_size");
}

int support_check_freeze(struct error *err)
{
    struct kernel_version version = kernel_version_of_host();
    if (!kernel_version_can_freeze(version) || !has_hardened_usercopy())
        return 0;
    return error_set(
        err,
        "Linux %u.%u.%u can freeze when BPF reads user memory; upgrade to 6.1.36, 6.3.10 or later, "
        "boot with hardened_usercopy=off, or take the risk with --unsafe-kernel",
        version.major, version.minor, version.patch);
}

int support_check_procfs(struct error *err)
{
    if (procfs_is_ours())
        return 0;
    return error_set(err, "/proc does not show this PID namespace; mount one that does, as "
                          "'unshare --mount-proc' would");
}

int support_check_frequency(unsigned frequency_hz, struct error *err)
{
    long long limit = procfs_number("/proc/sys/kernel/perf_event_max_sample_rate", frequency_hz);
    if (frequency_hz <= limit)
        return 0;
    return error_set(err,
                     "the kernel drops samples above %lld Hz; lower -F, or raise the sysctl "
                     "kernel.perf_event_max_sample_rate",
                     limit);
}
