// SPDX-License-Identifier: MIT OR GPL-2.0-only
/*
 * Two services, and the maps that the tick shares with tasks.bpf.c and client.bpf.c. It is loaded
 * first, so that those three can be verified side by side.
 */
#include "client_context.h"
#include "target.h"

char LICENSE[] SEC("license") = "Dual MIT/GPL";

DEFINE_MAPPED(symbol_map, struct symbol_request);

/* Run by user space, never attached: notes the caller's PID namespace. */
SEC("raw_tp")
int hotwalk_locate(void *ctx)
{
    struct control *control = only_value(&control_map);
    struct task_struct *task = bpf_get_current_task_btf();
    struct pid *pid = BPF_CORE_READ(task, thread_pid);
    __u32 level = BPF_CORE_READ(pid, level);
    struct own_upid upid;
    if (!control || read_upid(pid, level, &upid))
        return 1;
    control->pid_level = level;
    control->pid_namespace = upid.ns;
    return 0;
}

/* Likewise: has the kernel name one of its own addresses, which is far quicker than reading
 * kallsyms. */
SEC("raw_tp")
int hotwalk_symbol(void *ctx)
{
    static const char format[] = "%pS";
    struct symbol_request *request = only_value(&symbol_map);
    return !request || bpf_snprintf(request->text, sizeof(request->text), format, &request->addr,
                                    sizeof(request->addr)) <= 0;
}
