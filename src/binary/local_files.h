/* Finds the files that a stored profile names. It may name any, so the user's rights apply. */
#pragma once

#include "base/vec.h"
#include "binary/binary.h"

/* A zeroed one looks only at the paths themselves. */
struct local_files {
    struct root *root;
    VEC(char *) dirs; /* that the user named; absolute, and without links */
};

int local_files_add_dir(struct local_files *files, const char *dir, struct error *err);
void local_files_free(struct local_files *files);

/*
 * A file below one of `dirs`, by ever shorter ends of its path, down to `least_size` bytes; or -1.
 * `found` is from malloc.
 */
int local_files_open_in_dirs(struct local_files *files, const char *path, size_t least_size,
                             char **found);
/* The file at that very path, or -1 with errno set. */
int local_files_open(struct local_files *files, const char *path);

/* The program or library, if it is of that build. The error has no remedy. */
struct binary *local_files_open_binary(struct local_files *files, const char *path,
                                       const char *build_id, struct error *err);
