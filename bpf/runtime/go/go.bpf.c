// SPDX-License-Identifier: MIT OR GPL-2.0-only
/* The reading of Go's labels, as a program that others call. */
#include "runtime/go/walker.h"
#include "runtime/walker_program.h"

DEFINE_WALKER_PROGRAM(go)
