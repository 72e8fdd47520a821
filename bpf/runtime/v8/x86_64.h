/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* Where V8 keeps its state on x86-64. */
#pragma once

enum {
    V8_FUNCTION_REGISTER = REGISTER_DI, /* at a function's entry */
    V8_BYTECODE_REGISTER = REGISTER_R12,
    V8_BYTECODE_OFFSET_REGISTER = REGISTER_R9,
    /* Below the pointer of an entry frame: that of the frame that last left JavaScript, or 0. */
    V8_ENTRY_LINK = 64,
    V8_CODE_ALIGNMENT = 32,
    V8_CODE_HEADER_SIZE = 128, /* up to V8 10 */
    V8_DEOPT_EXIT_SIZE = 4,
};
