/* Opens the very file behind a mapping, whatever has since happened at its path. */
#pragma once

#include <sys/stat.h>

#include "base/error.h"
#include "binary/root.h"
#include "process/procfs.h"

/* Where to look, in this order. */
struct mapped_file_places {
    uint32_t tid;            /* through the mapping itself, while the thread lives */
    const struct root *root; /* by path; either root may be NULL */
    const struct root *own_root;
    int64_t mapped_ns; /* on the monotonic clock; 0 if unknown */
};

/* Returns a descriptor, and fills `status`. */
int mapped_file_open(const struct mapping_report *mapping, const struct mapped_file_places *places,
                     struct stat *status, struct error *err);
/* True if the contents were written after that moment of the monotonic clock. */
bool mapped_file_changed_after(const struct stat *status, int64_t moment_ns);
bool mapped_file_is_elf(int fd);
