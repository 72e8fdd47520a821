/* Tells the BPF programs which files hold a Python interpreter, and where a process has its own. */
#pragma once

#include "kernel/programs.h"
#include "process/processes.h"

/* Both do nothing if `programs` is NULL. */
/* For a command's file before it runs, so that BPF knows it from its first instruction. */
void python_maps_note_command(struct programs *programs, struct binary *binary);
void python_maps_note_mapping(struct programs *programs, struct process *process,
                              const struct mapping *mapping);
