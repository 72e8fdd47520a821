/* Tells whether every user of this machine could follow a path and read what it leads to. */
#pragma once

#include "binary/local_files.h"

/*
 * The folders of `files` count as open with all that is in them. `project`, a real path or NULL,
 * counts as open itself. The answer never depends on what a closed folder holds, so it is also true
 * for a path that anyone could find to lead nowhere.
 */
bool path_is_public(const char *path, const struct local_files *files, const char *project);

/* Whether it lies within that folder. Both are real paths. */
bool path_lies_below(const char *path, const char *folder);
/* The same for any of the folders of `files`. */
bool path_lies_in_dirs(const char *path, const struct local_files *files);
