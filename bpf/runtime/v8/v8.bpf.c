// SPDX-License-Identifier: MIT OR GPL-2.0-only
/* V8's walker, as a program that others call. */
#include "runtime/v8/walker.h"
#include "runtime/walker_program.h"

DEFINE_WALKER_PROGRAM(v8)
