/* Lets the unwinder read the generated code of a sampled process, within a budget for each round.
 */
#pragma once

#include "abi/records.h"
#include "process/memory.h"
#include "unwind/unwind.h"

/* A zeroed one is ready for its first round. */
struct code_reader {
    struct memory_owner wanted, opened;
    struct memory *memory; /* of `opened`; NULL if that failed */
    struct memory_budget budget;
};

/* Closes the process that is open, and renews the budget. */
void code_reader_reset(struct code_reader *reader);
/* Nothing is opened until the first read. */
struct live_memory code_reader_for(struct code_reader *reader, const struct sample_record *sample);
