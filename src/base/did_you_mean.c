/* Ranks words by edit distance. */
#include "base/did_you_mean.h"

#include <sys/param.h>

#include "base/text.h"

enum {
    MAX_WORD = 40
};

static size_t edit_distance(const char *a, const char *b)
{
    size_t a_len = strnlen(a, MAX_WORD), b_len = strnlen(b, MAX_WORD);
    size_t cost[MAX_WORD + 1][MAX_WORD + 1];
    for (size_t i = 0; i <= a_len; i++) {
        for (size_t j = 0; j <= b_len; j++) {
            if (!i || !j) {
                cost[i][j] = i + j;
                continue;
            }
            size_t best = MIN(cost[i - 1][j], cost[i][j - 1]) + 1;
            best = MIN(best, cost[i - 1][j - 1] + (a[i - 1] != b[j - 1]));
            if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
                best = MIN(best, cost[i - 2][j - 2] + 1);
            cost[i][j] = best;
        }
    }
    return cost[a_len][b_len];
}

struct did_you_mean did_you_mean_for(const char *typed)
{
    return (struct did_you_mean){ .typed = typed, .distance = 2 * (strlen(typed) / 3 + 1) + 1 };
}

void did_you_mean_consider(struct did_you_mean *spelling, const char *word)
{
    /* Distances are doubled, so that an abbreviation ranks between the same word and one slip. */
    size_t distance = 2 * edit_distance(spelling->typed, word);
    if (distance && *spelling->typed && text_starts_with(word, spelling->typed))
        distance = 1;
    if (distance < spelling->distance) {
        spelling->distance = distance;
        spelling->nearest = word;
    }
}
