/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* What BPF assumes of Go's g and m. User space checks it against each program's own code. */
#pragma once

#include "abi/snapshot.h"

#include ARCH_HEADER

/* The start of the runtime's struct g, which its assembly and its compiler rely on. */
struct go_g {
    __u64 stack_start, stack_end;
    __u64 guards[2], panic, defer;
    __u64 m;
    __u64 saved_sp, saved_ip;
#if ARCH_HAS_LINK_REGISTER
    __u64 saved_g, saved_context;
    __u64 saved_links[2]; /* the first from Go 1.25 on; before, that is 0 and it is the second */
#endif
};

enum {
    GO_M_CURRENT_G = 184, /* from Go 1.25 on; the word after it before */
};

/*
 * Where a program keeps its pprof labels. A program is keyed by the size of its code, and a process
 * with Go in a library by go_process_key. A match counts only if the target's code confirms it.
 */
struct go_label_layout {
    __u64 store_addr; /* of the instruction that sets g.labels; in a program, from mm->start_code */
    __u64 store_bytes; /* its first ones */
    __u32 g_labels;
    __u32 is_slice; /* from Go 1.24 on; a map before */
};

static inline __u64 go_process_key(__u32 pid)
{
    return 1ULL << 63 | pid;
}
