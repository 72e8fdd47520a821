/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* Where PHP's VM keeps its state on arm64, if gcc has compiled it. */
#pragma once

enum {
    PHP_OP_REGISTER = 28,
    PHP_TRACE_EXIT_SIZE = 512, /* of the registers that the JIT saves when it leaves a trace */
};
