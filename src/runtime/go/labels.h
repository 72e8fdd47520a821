/* Tells BPF where a Go program keeps its pprof labels, if it sets any. */
#pragma once

#include "runtime/runtime.h"

/* Each takes the struct runtime_host, and any file. */
void go_labels_note_command(void *host, struct binary *binary);
void go_labels_note_mapping(void *host, struct process *process, const struct mapping *mapping);
/* Says of which sampled programs they could not be read. */
void go_labels_add_notices(void *host, struct profile *profile);
