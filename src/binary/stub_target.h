/* A library calls its own exported functions through stubs too. */
#pragma once

#include "binary/binary.h"

/* The file's own function that a stub's slot is for, or 0 for another file's. */
uint64_t stub_own_target(const struct binary *binary, uint64_t slot_vaddr);
