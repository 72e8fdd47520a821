/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* The runtimes whose frames lie off the machine stack, and so are walked when a sample is taken. */
#pragma once

#include "runtime/python/walker.h"

/* Returns false if the ring had no room for what a walker must send. */
static __always_inline bool send_runtime_stacks(struct capture *capture, struct task_struct *task,
                                                const struct sample_record *sample)
{
    const struct control *control = only_value(&control_map);
    __u32 walkers = control ? control->active_walkers : 0;
    return !(walkers & 1 << RUNTIME_PYTHON) || send_python_stack(capture, task, sample);
}
