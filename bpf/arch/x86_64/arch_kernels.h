/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* What differs in Linux on x86-64. Every architecture defines these names. */
#pragma once

#define ARCH_OLDEST_KERNEL 5, 15
#define ARCH_OLDEST_KERNEL_FOR_SOCKETS 5, 15
#define ARCH_OLDEST_KERNEL_FOR_FENTRY 5, 5
#define ARCH_MAY_NEED_KPROBES 0
/* The kernel maps nothing this near below the top of the first stack. */
#define ARCH_FIRST_STACK_GAP (1 << 30)
