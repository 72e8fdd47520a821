/*
 * Chooses samples for each call site by itself, so that a small leak is measured closely beside
 * large allocations that get freed. Past some thousands, sites share a number and are sampled as
 * one. Every sample still has its own stack.
 */
#pragma once

#include <stddef.h>

#include "heap/blocks.h"

/* `place` is a hash of what is cheaply known of the stack. */
uint16_t site_of(uint64_t place, size_t size);

/* Takes a block that already stands for `weight` bytes. Returns what it now stands for, or 0. */
uint64_t site_sample(uint16_t site, uint64_t weight);

/* Whether a large block is so sure to be freed soon that it need not be followed. */
bool site_may_skip(uint16_t site, size_t size);
/* For bytes that are not followed. Returns how many to report as allocated now, or 0. */
uint64_t site_sample_unfollowed(uint16_t site, size_t size);

void sites_note_added(struct block block);
void sites_note_removed(struct block block);
/* In the child: has every site draw anew. */
void sites_note_fork(void);
