/* Network: the bytes that targets send and receive through sockets. */
#include "mode/mode.h"

#include <mode/network.skel.h>

#include "arch_kernels.h"
#include "base/text.h"
#include "kernel/kernel_types.h"

struct network {
    bool counts_splices;
};

/* Keeps the programs whose hooks this kernel has, and that do not count a byte twice. */
static bool wants_program(const void *context, const struct kernel_types *kernel,
                          const struct bpf_program *program)
{
    const struct network *network = context;
    const char *section = bpf_program__section_name(program);
    bool has_tracepoints = kernel_types_has_tracepoint(kernel, "sock_send_length");
    if (!text_starts_with(section, "fexit/"))
        return has_tracepoints;
    bool is_splice = text_starts_with(bpf_program__name(program), "on_splice_");
    return (is_splice ? network->counts_splices : !has_tracepoints) &&
           kernel_types_has_function(kernel, strchr(section, '/') + 1);
}

static int load(struct mode_instance *mode)
{
    struct network *network = mode->state;
    struct programs *programs = mode->host->programs;
    network->counts_splices = true;
    if (programs_add_object(programs, network_bpf__elf_bytes, wants_program, network) == 0)
        return 0;
    /* A kernel without function tracing still has the tracepoints. */
    network->counts_splices = false;
    return programs_add_object(programs, network_bpf__elf_bytes, wants_program, network);
}

static void add_notices(struct mode_instance *mode, struct profile *profile)
{
    const struct network *network = mode->state;
    if (!network->counts_splices)
        profile_add_notice(profile, "bytes that splice takes from a socket are not counted; that "
                                    "needs a kernel with function tracing");
}

const struct mode network_mode = {
    .name = "network",
    .needs = { ARCH_OLDEST_KERNEL_FOR_SOCKETS },
    .metrics = { { "sent", "bytes" }, { "received", "bytes" } },
    .samples_at_hook = true,
    .state_size = sizeof(struct network),
    .load = load,
    .on_sample = mode_add_bytes,
    .add_notices = add_notices,
};
