/* Tells the BPF programs which files hold a Python interpreter, and where a process has its own. */
#pragma once

#include "abi/records.h"
#include "process/processes.h"

struct python_maps {
    struct control *control;
    int files_fd, pids_fd; /* the programs' own */
};

/* Reads a command's file before it runs, so that BPF knows it from its first instruction. */
void python_maps_inspect(const struct python_maps *maps, const char *path);

/* For processes.on_mapped, with the maps as its context. */
void python_maps_note_mapping(void *maps, struct process *process, const struct mapping *mapping);
