/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* What user space tells the PHP walker of an interpreter. */
#pragma once

#include "abi/walked.h"
#include ARCH_HEADER

/* The same in every supported version, as src/runtime/php/generate/probe.c asserts. */
enum php_constant {
    PHP_INTERNAL_FUNCTION = 1,
    PHP_USER_FUNCTION = 2,
    PHP_EVAL_CODE = 4,
    PHP_OBJECT = 8,
    PHP_CALL_TOP = 1 << 17, /* an execute_ex began with this frame */
    PHP_CALL_GENERATOR = 1 << 24,

    /* Offsets and sizes. */
    PHP_FRAME_OP = 0,
    PHP_FRAME_FUNCTION = 24,
    PHP_FRAME_THIS = 32,
    PHP_FRAME_CALL_INFO = 40,
    PHP_FRAME_PREVIOUS = 48,
    PHP_FUNCTION_NAME = 8,
    PHP_FUNCTION_CLASS = 16,
    PHP_CLASS_NAME = 8,
    PHP_STRING_TEXT = 24,
    PHP_OP_LINE = 24,
    PHP_OP_SIZE = 32,
};

/* The offsets that differ by version. */
struct php_layout {
    __u64 globals_vaddr;
    __u16 globals_frame;
    __u16 function_op_count, function_ops, function_path, function_first_line;
    __u16 generator_frame, generator_parent, generator_placeholder;
};

_Static_assert(sizeof(struct php_layout) <= WALKED_LAYOUT_WORDS * sizeof(__u64), "it fits");
