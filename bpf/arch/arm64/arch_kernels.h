/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* What differs in Linux on arm64. Every architecture defines these names. */
#pragma once

/* From here on its BPF has tail calls from within functions. */
#define ARCH_OLDEST_KERNEL 6, 0
/* Before, sockets have no tracepoints, and BPF cannot attach to the kernel's functions. */
#define ARCH_OLDEST_KERNEL_FOR_SOCKETS 6, 3
/* Until it can, a kprobe stands in for a program at a function's entry. */
#define ARCH_OLDEST_KERNEL_FOR_FENTRY 6, 4
#define ARCH_MAY_NEED_KPROBES 1
/* The kernel maps nothing this near below the top of the first stack. */
#define ARCH_FIRST_STACK_GAP (128 << 20)
