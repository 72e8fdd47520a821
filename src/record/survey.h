/* Watches a command that runs alone, for what decides whether and how it can run beside another. */
#pragma once

#include "record/session.h"

/* A zeroed one has seen nothing. */
struct survey {
    size_t busy_looks;     /* that found a thread running, or ready to */
    size_t parallel_looks; /* that found several */
    /* Time in which none was, and by how much the gaps between looks may put that out. */
    int64_t idle_ns, idle_doubt_ns;
    bool was_idle;
    struct interner written_paths;
    int64_t next_look_ns;
};

/* As session_record, and adds to `survey`. */
int survey_record(struct survey *survey, struct recorder *recorder, const struct command *command,
                  struct session_result *result, struct error *err);
void survey_free(struct survey *survey);

/* True if the command would lose by having only one CPU. The machine's load does not matter. */
bool survey_is_parallel(const struct survey *survey);
/* A file that both commands were seen to have open for writing, or NULL. */
const char *survey_shared_file(const struct survey *a, const struct survey *b);
