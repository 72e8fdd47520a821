/* Memory: the growth of each target's resident set, and the part of it that raised the peak. */
#include "mode/mode.h"

#include <mode/memory.skel.h>

#include "arch_kernels.h"

static int load(struct mode_instance *mode)
{
    return programs_add_object(mode->host->programs, memory_bpf__elf_bytes, NULL, NULL);
}

const struct mode memory_mode = {
    .name = "memory",
    .needs = { ARCH_OLDEST_KERNEL },
    .metrics = { { "memory", "bytes" }, { "peak", "bytes" } },
    .samples_at_hook = true,
    .load = load,
    .on_sample = mode_add_bytes,
};
