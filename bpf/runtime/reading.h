/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* The means by which every walker loops, reads a target's memory and finds its libraries. */
#pragma once

#include "capture.h"

#include "abi/interpreter_keys.h"

/*
 * run_step calls a step once. repeat_squared repeats one for up to `side` squared rounds, which as
 * a single loop would take the verifier too long: there DEFINE_SQUARED_LOOP makes two loops of it.
 */
#ifdef CAPTURE_OTHER_TASK
#define run_step(capture, step) step(0, (capture))
#define DEFINE_SQUARED_LOOP(step, side)
#define repeat_squared(capture, step, side) repeat(capture, step, (side) * (side))
#else
#define run_step(capture, step) step(capture)
#define DEFINE_SQUARED_LOOP(step, side)                                  \
    DEFINE_STEP(step##_often)                                            \
    {                                                                    \
        _Pragma("nounroll") for (int round = 0; round < (side); round++) \
        {                                                                \
            if (step(capture))                                           \
                return 1;                                                \
        }                                                                \
        return 0;                                                        \
    }
#define repeat_squared(capture, step, side) repeat(capture, step##_often, side)
#endif

static __always_inline __u64 mix_word(__u64 hash, __u64 word)
{
    hash = (hash ^ word) * 0x9e3779b97f4a7c15;
    return hash ^ hash >> 32;
}

/* A read that faults costs many times one that does not, so guesses are sifted first. */
static __always_inline bool may_be_pointer(__u64 word)
{
    return word % 8 == 0 && word >= 0x10000 && !(word >> 56);
}

/*
 * For a member of a copied structure. Given an element of a byte array instead, clang would read
 * the member byte by byte, in over 20 instructions for a word.
 */
static __always_inline void *member_at(const void *bytes, __u64 offset)
{
    return (__u8 *)bytes + offset;
}

/* An assignment would take two instructions a word, and each costs time in the verifier. */
#define copy_struct(to, from)                                                   \
    ({                                                                          \
        _Static_assert(sizeof(*(to)) == sizeof(*(from)), "both have one type"); \
        bpf_probe_read_kernel(to, sizeof(*(to)), from);                         \
    })

/* 0 if it cannot be read. */
static __always_inline __u64 read_word(const struct capture *capture, __u64 addr)
{
    __u64 word = 0;
    read_user(capture, &word, sizeof(word), addr);
    return word;
}

/* Notices that a list goes round, by Brent's method. It starts zeroed. */
struct circle_check {
    __u64 count, marked_addr;
};

static __always_inline bool has_come_round(struct circle_check *check, __u64 addr)
{
    if (addr == check->marked_addr)
        return true;
    __u64 count = check->count++;
    if (!(count & (count - 1)))
        check->marked_addr = addr;
    return false;
}

static __always_inline __u64 shape_key_of_program(struct mm_struct *mm, __u64 code_addr)
{
    return program_shape_key(BPF_CORE_READ(mm, end_code) - code_addr,
                             BPF_CORE_READ(mm, end_data) - code_addr);
}

enum {
    MAX_LIBRARIES = 96,
};

/* The start of a struct link_map. glibc and musl lay it out alike, and so they do r_debug. */
struct library_link {
    __u64 bias, name, dynamic_addr, next;
};

/* The address of the first link, or 0. */
static __always_inline __u64 first_library(const struct capture *capture, __u64 debug_slot_addr)
{
    __u64 debug = read_word(capture, debug_slot_addr);
    return debug ? read_word(capture, debug + sizeof(__u64)) : 0;
}
