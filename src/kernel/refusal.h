/* Finds out why the kernel refused BPF or a perf event, since its error number seldom tells. */
#pragma once

#include <stddef.h>

#include "kernel/support.h"

/* These add the remedy to `err`, which holds the kernel's answer, and return -1. */
int refusal_explain_bpf(struct kernel_version needed, struct error *err);
int refusal_explain_perf_event(size_t cpu_count, struct error *err);
