/* Labels samples from OpenTelemetry's thread context (OTEP 4947) and process context (OTEP 4719).
 */
#pragma once

#include "kernel/programs.h"
#include "kernel/rings.h"
#include "process/processes.h"
#include "tally/tally.h"

struct otel {
    struct programs *programs; /* NULL where samples are replayed */
    struct tally *tally;
    struct map by_pid;
    uint64_t unnamed_count, unknown_schema_count; /* of samples, for the next profile */
};

/* `otel` starts zeroed. Free it after the processes. */
void otel_init(struct otel *otel, struct processes *processes, struct tally *tally,
               struct programs *programs);
void otel_free(struct otel *otel);

void otel_label_sample(struct otel *otel, const struct raw_sample *sample, struct context *context);
void otel_add_notices(struct otel *otel, struct profile *profile);
