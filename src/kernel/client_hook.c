/* Chooses the hook that this kernel has. */
#include "kernel/client_hook.h"

#include <bpf/bpf.h>
#include <bpf/btf.h>
#include <bpf/libbpf.h>

#include <client.skel.h>

#include "abi/client.h"
#include "base/text.h"

static bool wants_program(const void *has_tracepoint, const struct btf *kernel,
                          const struct bpf_program *program)
{
    return text_starts_with(bpf_program__section_name(program), "raw_tp/") ==
           *(const bool *)has_tracepoint;
}

void client_hook_load(struct programs *programs)
{
    bool has_tracepoint =
        btf__find_by_name_kind(programs->kernel_types, "btf_trace_task_prctl_unknown",
                               BTF_KIND_TYPEDEF) > 0;
    programs->hears_clients =
        programs_add_object(programs, client_bpf__elf_bytes, wants_program, &has_tracepoint) == 0;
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
