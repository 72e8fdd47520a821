/* Chooses the hook that this kernel has. */
#include "kernel/client_hook.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>

#include <client.skel.h>

#include "abi/client.h"
#include "arch_kernels.h"
#include "base/text.h"
#include "kernel/kernel_types.h"
#include "kernel/support.h"

static bool needs_kprobe(void)
{
    return ARCH_MAY_NEED_KPROBES &&
           !kernel_version_is_at_least(kernel_version_of_host(), ARCH_OLDEST_KERNEL_FOR_FENTRY, 0);
}

struct bpf_object *client_hook_open(const struct kernel_types *kernel_types, int types_fd)
{
    bool has_tracepoint = kernel_types_has_tracepoint(kernel_types, "task_prctl_unknown");
    const char *kind = has_tracepoint ? "raw_tp/" : needs_kprobe() ? "kprobe/" : "fentry/";
    struct bpf_object *object = object_open(client_bpf__elf_bytes, types_fd);
    if (!object)
        return NULL;
    struct bpf_program *program;
    bpf_object__for_each_program(program, object)
        bpf_program__set_autoload(program,
                                  text_starts_with(bpf_program__section_name(program), kind));
    return object;
}

void client_hook_add_place(struct programs *programs, uint32_t pid, uint64_t root_addr,
                           uint64_t first_stack_top)
{
    struct client_place place = { root_addr, first_stack_top };
    bpf_map_update_elem(programs_map_fd(programs, "client_places"), &pid, &place, BPF_ANY);
    programs->control->has_clients = true;
}

void client_hook_set_otel_place(struct programs *programs, uint32_t pid,
                                const struct otel_place *place)
{
    /* The last processes are forgotten after the programs are gone. */
    if (!programs->objects.len)
        return;
    int fd = programs_map_fd(programs, "otel_places");
    if (!place)
        bpf_map_delete_elem(fd, &pid);
    else if (bpf_map_update_elem(fd, &pid, place, BPF_ANY) == 0)
        programs->control->has_thread_contexts = true;
}
