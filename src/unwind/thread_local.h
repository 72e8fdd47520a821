/* Finds how a file's code reaches its thread-local data, for bpf/thread_local.h to do likewise. */
#pragma once

#include "abi/thread_local.h"
#include "binary/binary.h"

struct tls_place {
    enum tls_model model;
    uint64_t addr;         /* a slot's vaddr, or what TLS_CONSTANT says */
    uint64_t block_offset; /* of the variable that it leads to, within the file's block */
    bool is_musl;
};

/* For an exported variable; or, with NULL, for any that the file keeps to itself. */
bool tls_find_place(const struct binary *binary, const char *name, struct tls_place *place);
