/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* Where Go keeps the running g on x86-64. */
#pragma once

#include "arch_abi.h"

enum {
    GO_G_REGISTER = REGISTER_R14,
    GO_G_THREAD_OFFSET = -8, /* from the thread pointer: the last thread-local word */
};
