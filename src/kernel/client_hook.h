/* The BPF programs that hear what programs say through clients/. */
#pragma once

#include "abi/otel.h"
#include "kernel/programs.h"

/* As object_open, with only the programs that this kernel can take. */
struct bpf_object *client_hook_open(const struct kernel_types *kernel_types, int types_fd);
/* Has the samples of a process that has not spoken yet carry its span and labels. */
void client_hook_add_place(struct programs *programs, uint32_t pid, uint64_t root_addr,
                           uint64_t first_stack_top);
/* Has its samples carry OpenTelemetry's thread context, or for NULL no longer. */
void client_hook_set_otel_place(struct programs *programs, uint32_t pid,
                                const struct otel_place *place);
