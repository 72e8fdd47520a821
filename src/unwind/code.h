/* Reads a target's machine code. */
#pragma once

#include "binary/binary.h"

/*
 * A file's code, by vaddr. Without a file it is what `bytes_at` gives, or else the bytes that BPF
 * copied from around the leaf.
 */
struct code {
    const struct binary *binary;
    uint64_t copy_addr;
    struct cursor copy;
    struct cursor (*bytes_at)(void *context, uint64_t addr);
    void *context;
};

struct cursor code_at(const struct code *code, uint64_t addr);
/* Up to `size` bytes that end at `addr`. There are fewer near the start of a segment. */
struct cursor code_before(const struct code *code, uint64_t addr, size_t size);
