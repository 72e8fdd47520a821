/* Keeps the few capabilities that naming, writing, priority and CPU hot-plug need. */
#include "kernel/privileges.h"

#include <linux/capability.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "kernel/support.h"
#include "process/procfs.h"

#define BIT(capability) (UINT64_C(1) << (capability))

static uint64_t needed_capabilities(void)
{
    const uint64_t for_events =
        BIT(CAP_BPF) | BIT(CAP_PERFMON) | BIT(CAP_IPC_LOCK) | BIT(CAP_SYS_NICE);
    const uint64_t for_names =
        BIT(CAP_SYS_PTRACE) | BIT(CAP_DAC_READ_SEARCH) | BIT(CAP_CHECKPOINT_RESTORE);
    const uint64_t to_act_as_users = BIT(CAP_SETUID) | BIT(CAP_SETGID) | BIT(CAP_KILL);
    const uint64_t for_outputs =
        BIT(CAP_DAC_OVERRIDE) | BIT(CAP_CHOWN) | BIT(CAP_FOWNER) | BIT(CAP_NET_BIND_SERVICE);
    /* Debian's and Ubuntu's levels above 2 let nothing less open the events of a CPU that comes
     * online. */
    bool needs_admin = procfs_number("/proc/sys/kernel/perf_event_paranoid", 2) > 2 ||
                       !support_has_capability(CAP_BPF) || !support_has_capability(CAP_PERFMON) ||
                       !support_has_capability(CAP_CHECKPOINT_RESTORE);
    return for_events | for_names | to_act_as_users | for_outputs |
           (needs_admin ? BIT(CAP_SYS_ADMIN) : 0);
}

void privileges_reduce(bool keeps_admin)
{
    uint64_t kept = needed_capabilities() | (keeps_admin ? BIT(CAP_SYS_ADMIN) : 0);
    struct __user_cap_header_struct header = { .version = _LINUX_CAPABILITY_VERSION_3 };
    struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3];
    /* Without this, root would regain everything by executing any program. */
    prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
    if (syscall(SYS_capget, &header, sets) < 0)
        return;
    for (size_t i = 0; i < ARRAY_LEN(sets); i++) {
        sets[i].permitted &= (uint32_t)(kept >> 32 * i);
        sets[i].effective &= sets[i].permitted;
        sets[i].inheritable = 0;
    }
    syscall(SYS_capset, &header, sets);
}
