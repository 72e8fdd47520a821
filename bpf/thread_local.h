/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* Finds a thread-local variable of a target. */
#pragma once

#include "arch.h"

#include "abi/thread_local.h"

/* It is kept off the stack, of which a caller may have little. */
struct tls_search {
    __u64 thread_pointer, addr;
    __u32 model, is_musl;
    __u64 word;
};

/* 0 if it cannot be read. */
static __always_inline __u64 tls_word(const struct capture *capture, struct tls_search *search,
                                      __u64 addr)
{
    read_user(capture, &search->word, sizeof(search->word), addr);
    return search->word;
}

/* The address of the variable in this thread, or 0 if the thread has never used it. */
static __always_inline __u64 tls_find(const struct capture *capture, struct tls_search *search)
{
    __u64 addr = search->addr, model = search->model;
    if (model == TLS_OFFSET || model == TLS_DESCRIPTOR)
        addr = tls_word(capture, search, addr + (model == TLS_DESCRIPTOR ? sizeof(__u64) : 0));
    if (is_thread_pointer_offset(addr))
        return search->thread_pointer + addr;
    if (model < TLS_MODULE)
        return 0;
    /* glibc's vector has two words for each module, and its length before its start. */
    __u64 step = search->is_musl ? 8 : 16, length_at = search->is_musl ? 0 : -16;
    __u64 module = tls_word(capture, search, addr);
    __u64 vector = tls_word(capture, search, search->thread_pointer + TLS_VECTOR(search->is_musl));
    if (!module || module > tls_word(capture, search, vector + length_at))
        return 0;
    __u64 block = tls_word(capture, search, vector + module * step);
    return block + 1 > 1 ? block + tls_word(capture, search, addr + sizeof(__u64)) : 0;
}
