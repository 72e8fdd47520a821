/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* What BPF assumes of Go's g and m. User space checks it against each program's own code. */
#pragma once

#include "abi/snapshot.h"

/* The start of the runtime's struct g, which its assembly and its compiler rely on. */
struct go_g {
    __u64 stack_start, stack_end;
    __u64 guards[2], panic, defer;
    __u64 m;
    __u64 saved_sp, saved_ip;
};

enum {
    GO_M_CURRENT_G = 184, /* from Go 1.25 on; the word after it before */
};
