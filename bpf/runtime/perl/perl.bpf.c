// SPDX-License-Identifier: MIT OR GPL-2.0-only
/* Perl's walker, as a program that others call. */
#include "runtime/perl/walker.h"
#include "runtime/walker_program.h"

DEFINE_WALKER_PROGRAM(perl)
