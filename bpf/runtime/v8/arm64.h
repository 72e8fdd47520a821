/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* Where V8 keeps its state on arm64. */
#pragma once

enum {
    V8_FUNCTION_REGISTER = 1, /* at a function's entry */
    V8_BYTECODE_REGISTER = 20,
    V8_BYTECODE_OFFSET_REGISTER = 19,
    /* Below the pointer of an entry frame: that of the frame that last left JavaScript, or 0. */
    V8_ENTRY_LINK = 24,
    V8_CODE_ALIGNMENT = 32,
    V8_CODE_HEADER_SIZE = 96, /* up to V8 10 */
    V8_DEOPT_EXIT_SIZE = 4,
};
