/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* Where Go keeps the running g on x86-64, and what its assembly leaves on the system stack. */
#pragma once

#include "arch_abi.h"

#define GO_ALWAYS_HAS_TLS 1

enum {
    GO_LOWEST_ADDR = 0x400000, /* where its linker puts a program */
    GO_CODE_UNIT = 1,          /* in which its tables measure code */
    GO_G_REGISTER = REGISTER_R14,
    GO_G_THREAD_OFFSET = -8, /* from the thread pointer: the last thread-local word */
    GO_CALLER_G_OFFSET = 8,  /* in asmcgocall's frame, from the word that says where it came from */
    GO_CALLBACK_LINK = 0,    /* in cgocallback's frame: the place of the callback before it */
};
