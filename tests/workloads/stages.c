/*
 * Does a fixed amount of work in stages of different kinds, for measuring the gate.
 * Each stage's macro, such as -DHASH=300, is its work in units of roughly a millisecond.
 */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "spin.h"

#ifndef HASH
#define HASH 0
#endif
#ifndef MULTIPLY
#define MULTIPLY 0
#endif
#ifndef SORT
#define SORT 0
#endif
#ifndef CHECKSUM
#define CHECKSUM 0
#endif
#ifndef ITERATE
#define ITERATE 0
#endif
#ifndef CHASE
#define CHASE 0
#endif
#ifndef STREAM
#define STREAM 0
#endif

enum {
    ROUNDS = 25,
    SIDE = 24,
    SORTED = 64,
    LINKS = 1 << 24, /* 64 MiB, which no cache holds */
};

static uint64_t state = 88172645463325252;
static uint32_t *links;

static inline __attribute__((always_inline)) uint64_t scramble(uint64_t x)
{
    x ^= x << 13;
    x ^= x >> 7;
    return x ^ x << 17;
}

KEEP static void hash(long steps)
{
    uint64_t x = state;
    while (steps-- > 0)
        x = scramble(x);
    state = x;
}

KEEP static void multiply(long steps)
{
    static double a[SIDE][SIDE], b[SIDE][SIDE], product[SIDE][SIDE];
    for (long step = 0; step < steps; step++) {
        a[step % SIDE][0] = b[0][step % SIDE] = (double)(state & 7);
        for (int i = 0; i < SIDE; i++)
            for (int k = 0; k < SIDE; k++)
                for (int j = 0; j < SIDE; j++)
                    product[i][j] += a[i][k] * b[k][j];
    }
    state += product[1][1] > 1;
}

KEEP static void sort(long steps)
{
    uint64_t values[SORTED];
    while (steps-- > 0) {
        for (int i = 0; i < SORTED; i++) {
            int j = i;
            state = scramble(state);
            for (; j > 0 && values[j - 1] > state; j--)
                values[j] = values[j - 1];
            values[j] = state;
        }
        state += values[SORTED / 2] & 2;
    }
}

KEEP static void checksum(long steps)
{
    static uint32_t table[256];
    uint32_t sum = (uint32_t)state;
    for (uint32_t i = 0; i < 256; i++)
        table[i] = i * 2654435761U;
    while (steps-- > 0)
        sum = table[(sum ^ (uint32_t)steps) & 255] ^ sum >> 8;
    state += sum & 2;
}

KEEP static void iterate(long steps)
{
    double x = 0.25 + (double)(state & 1) / 8;
    while (steps-- > 0)
        x = 3.9 * x * (1 - x);
    state += x > 2;
}

KEEP static void chase(long steps)
{
    static uint32_t at;
    while (steps-- > 0)
        at = links[at];
    state += at & 2;
}

KEEP static void stream(long steps)
{
    static size_t at;
    uint64_t sum = 0;
    for (; steps > 0; steps--, at = (at + 16) % LINKS)
        sum += links[at];
    state += sum & 2;
}

/* A full-period linear congruence, so the links form one cycle. */
KEEP static void lay_links(void)
{
    links = malloc(LINKS * sizeof(*links));
    if (!links)
        exit(1);
    for (uint32_t i = 0; i < LINKS; i++)
        links[i] = (i * 1664525U + 1013904223U) % LINKS;
}

static long steps_for(double units, double steps_per_unit)
{
    return (long)(units * steps_per_unit / ROUNDS);
}

int main(void)
{
    if (steps_for(CHASE + STREAM, ROUNDS))
        lay_links();
    for (int round = 0; round < ROUNDS; round++) {
        hash(steps_for(HASH, 600000));
        multiply(steps_for(MULTIPLY, 300));
        chase(steps_for(CHASE, 8000));
        sort(steps_for(SORT, 900));
        checksum(steps_for(CHECKSUM, 500000));
        stream(steps_for(STREAM, 400000));
        iterate(steps_for(ITERATE, 500000));
    }
    printf("%llu\n", (unsigned long long)state);
    return 0;
}
