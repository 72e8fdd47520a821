/* Finds the known word that a mistyped or shortened one most likely meant. */
#pragma once

#include <stddef.h>

struct did_you_mean {
    const char *typed;
    const char *nearest; /* NULL while no word is near enough */
    size_t distance;
};

struct did_you_mean did_you_mean_for(const char *typed);
void did_you_mean_consider(struct did_you_mean *spelling, const char *word);
