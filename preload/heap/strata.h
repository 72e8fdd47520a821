/*
 * Stratified sampling of a stream of bytes. The stream is cut into strata, and the block that holds
 * one random byte of a stratum stands for the whole stratum. That favours no block, and unlike
 * independent draws it gives a stream's total to within one stratum.
 */
#pragma once

#include <stdint.h>

struct strata {
    int64_t countdown; /* bytes before the chosen one */
    uint32_t length;   /* of its stratum; 0 before the first */
    uint32_t rest;     /* of that stratum, from the chosen byte on */
};

/* A number below `limit`, from the thread's own generator. */
uint32_t random_below(uint32_t limit);
/* For a child of fork, whose draws must not repeat its parent's. */
void random_reseed(void);

/* Starts a stratum where the last one ends. */
static inline void strata_begin_next(struct strata *strata, uint32_t length)
{
    uint32_t chosen = random_below(length);
    strata->countdown += (int64_t)strata->rest + chosen;
    strata->length = length;
    strata->rest = length - chosen;
}

/* The bytes that a block stands for, once its size was taken off the countdown; or 0. */
static inline uint64_t strata_collect(struct strata *strata, uint32_t next_length)
{
    uint64_t weight = 0;
    while (strata->countdown < 0) {
        weight += strata->length;
        strata_begin_next(strata, next_length);
    }
    return weight;
}
