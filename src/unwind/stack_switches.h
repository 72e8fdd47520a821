/* Reads from a file's unwind entries how BPF can get from one stack to the one before it. */
#pragma once

#include "abi/stack_switches.h"
#include "binary/binary.h"

/*
 * These add to what is known of a program, and return true if that has changed. They take a call
 * that was seen to switch stacks, the return from a signal's handler, and all that a file marks.
 */
bool stack_switches_add_call(struct program_switches *program, struct binary *binary,
                             uint64_t return_vaddr);
bool stack_switches_add_signal(struct program_switches *program, const struct binary *binary,
                               uint64_t vaddr);
bool stack_switches_add_marked(struct program_switches *program, struct binary *binary);

/* A sample's program_key when this file is the main program, or 0 if it does not look like one. */
uint64_t stack_switches_program_key(const struct binary *binary);
