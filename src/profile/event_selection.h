/* Chooses the spans, markers and levels that go with the chosen samples. */
#pragma once

#include "profile/copier.h"
#include "profile/selection.h"

/*
 * Copies the events that touch the stretch and meet the conditions, and the spans of the chosen
 * samples. Where those are not the same spans, the copy's counts of spans are uncertain.
 */
void selection_copy_events(const struct selection *selection, struct copier *copier);
