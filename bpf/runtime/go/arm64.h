/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* Where Go keeps the running g on arm64, and what its assembly leaves on the system stack. */
#pragma once

#include "arch_abi.h"

/* Only a program with cgo has a thread pointer, or a copy of the g in thread-local data. */
#define GO_ALWAYS_HAS_TLS 0

enum {
    GO_LOWEST_ADDR = 0x10000, /* where its linker puts a program */
    GO_CODE_UNIT = 4,         /* in which its tables measure code */
    GO_G_REGISTER = 28,
    GO_LINK_COPY_REGISTER = 3, /* a function's return address, while it calls morestack */
    GO_RESUME_REGISTER = 27,   /* asyncPreempt jumps back through it */
    GO_G_THREAD_OFFSET = 16,   /* from the thread pointer: the first thread-local word */
    GO_CALLER_G_OFFSET = -8, /* in asmcgocall's frame, from the word that says where it came from */
    GO_CALLBACK_LINK = 16,   /* in cgocallback's frame: the place of the callback before it */
};
