/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/*
 * Keys an interpreter's file by its shape, which BPF and user space can tell alike on any file
 * system. A match is only a lead: the process's memory has to confirm it.
 */
#pragma once

#ifndef __bpf__
#include <linux/types.h>
#endif

static inline __u64 program_shape_key(__u64 code_size, __u64 code_to_data_end)
{
    return code_size << 32 | (__u32)code_to_data_end;
}

static inline __u64 library_shape_key(__u64 dynamic_vaddr)
{
    return (__u32)dynamic_vaddr;
}
