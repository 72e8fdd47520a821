/*
 * Judges whether what was read at one time was there at a sample's. A JVM frees code and methods,
 * and puts others at their addresses. How soon it does so is learnt from the cases that are seen.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct jvm_clock {
    uint64_t round;
    int64_t round_ns, sample_ns;
};

/* An object was found unchanged from the first time to the last. */
struct sighting {
    int64_t first_ns, last_ns;
    uint64_t round; /* of the last time */
};

/* The shortest time from an object's last use to its being gone. It starts zeroed. */
struct turnover {
    int64_t shortest_ns, seen_ns;
    int64_t max_reach_ns; /* of a sighting, while none has been seen; 0 for no limit */
};

struct sighting sighting_begin(const struct jvm_clock *clock);
void sighting_extend(struct sighting *sighting, const struct jvm_clock *clock);
/* The object is gone. */
void turnover_note(struct turnover *turnover, const struct sighting *sighting,
                   const struct jvm_clock *clock);
/* Whether the sample lies within the sighting, or too close to it for a replacement. */
bool sighting_covers_sample(const struct sighting *sighting, const struct turnover *turnover,
                            const struct jvm_clock *clock);
