/* Lists the path sets of a diff that are large enough to test, each with its estimate. */
#pragma once

#include "analysis/diff.h"

#define FINEST_THRESHOLD 0.005 /* what a lower one is taken for when sizing the work */

/* A path set that is tested: what a function owns, all that runs within one, or the whole. */
struct candidate {
    path_set paths;
    bool is_owned;
    struct estimate estimate;
};

typedef VEC(struct candidate) vec_candidate;

/* Appends those that can be made of the call paths in `open`. */
void candidates_list(const struct diff *diff, const path_set *open, vec_candidate *candidates);
void candidates_free(vec_candidate *candidates);

/*
 * The level for each test that keeps their sum at `rate`. It is Bonferroni's, but a path set whose
 * noise seldom reaches the threshold is charged only for how often it does.
 */
double candidates_level(const vec_candidate *candidates, double threshold, double rate);
