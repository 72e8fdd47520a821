/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* What user space and BPF share about probes: where their arguments are, and who waits for them. */
#pragma once

#include "abi/control.h"

enum {
    MAX_USDT_ARGUMENTS = 12,
    MAX_USDT_SPECS = 1024, /* distinct ones, in a recording */
    MAX_HOLDS = 4096,
    NO_REGISTER = 0xffff,
};

enum usdt_place {
    USDT_UNREADABLE,
    USDT_VALUE,  /* base + (index << scale_bits) + offset */
    USDT_MEMORY, /* at that address */
};

struct usdt_argument {
    __s64 offset;
    __u16 base, index; /* byte offsets into the kernel's struct pt_regs, or NO_REGISTER */
    __u8 scale_bits;
    __u8 place;
    __u8 size; /* 1, 2, 4 or 8 bytes */
    __u8 is_signed;
};

struct usdt_spec {
    struct usdt_argument arguments[MAX_USDT_ARGUMENTS];
};

enum hold_cause {
    HOLD_FORK,
    HOLD_EXEC,
    HOLD_EXEC_BY_THREAD, /* which replaces the task that the process's probes were bound to */
    HOLD_MAPPING,
};

/* A thread that may be about to run code without the probes that it should have. */
struct hold {
    __u64 file_key; /* of the program or the mapped file, for the map of files without probes */
    __u64 addr;     /* of the mapping */
    __u32 pid;
    __u16 cause;
    __u8 is_stopped; /* otherwise it runs on */
    __u8 seconds;    /* for which the guardian has seen it wait */
};

struct hold_settings {
    __u32 is_on;
    __u32 may_stop;
    __u32 own_pid;
    __u32 releasing_pid;       /* which has left the map of holds, and is still stopped */
    __u32 unlisted;            /* threads for which the map of holds had no room */
    struct target_bits probed; /* the processes whose children inherit probes */
};
