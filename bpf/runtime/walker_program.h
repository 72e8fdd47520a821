/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* Makes a walker the program of an object. User space gives it the type of its caller. */
#pragma once

#include "capture.h"

#define DEFINE_WALKER_PROGRAM(name)                                                 \
    char LICENSE[] SEC("license") = "Dual MIT/GPL";                                 \
    SEC("raw_tp")                                                                   \
    int hotwalk_##name(void *ctx)                                                   \
    {                                                                               \
        struct sample_record *sample = only_value(&sample_scratch);                 \
        if (!sample)                                                                \
            return 0;                                                               \
        struct capture capture = { sample->header.time_ns, sample->header.stream }; \
        if (!send_##name##_stack(&capture, bpf_get_current_task_btf(), sample))     \
            sample->flags |= SAMPLE_WALKER_FAILED;                                  \
        return 0;                                                                   \
    }
