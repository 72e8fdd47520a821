// SPDX-License-Identifier: MIT OR GPL-2.0-only
/* Ruby's walker, as a program that others call. */
#include "runtime/ruby/walker.h"
#include "runtime/walker_program.h"

DEFINE_WALKER_PROGRAM(ruby)
