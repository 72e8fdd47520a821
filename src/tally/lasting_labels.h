/* The labels that say whose a thread is. All others, such as `task` and `span`, say what it did. */
#pragma once

#include "tally/context.h"

/* Those of OpenTelemetry's resource that are read. NULL ends them. */
extern const char *const resource_label_keys[];

/* For time that no sample saw, of which one look tells nothing else. */
void context_keep_lasting_labels(struct context *context);
