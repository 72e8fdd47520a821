/* Finds the known word that a mistyped or shortened one most likely meant. */
#pragma once

#include <stddef.h>

struct spelling {
    const char *typed;
    const char *nearest; /* NULL while no word is near enough */
    size_t distance;
};

struct spelling spelling_for(const char *typed);
void spelling_consider(struct spelling *spelling, const char *word);
