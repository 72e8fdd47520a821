/* A target's view of the file system: its root folder, used with its user's rights. */
#pragma once

#include <sys/types.h>

struct root;

/* These return a new reference. NULL if the process is gone or closed to us. */
struct root *root_of_process(pid_t pid);
/* Our own root, with our own rights. */
struct root *root_of_self(void);
/* These two accept NULL. */
struct root *root_ref(struct root *root);
void root_unref(struct root *root);

/* The target's user, as we see it. */
uid_t root_user(const struct root *root);

/*
 * Opens a regular file for reading, if the target's user could. No link or ".." leads out of
 * the root, and nothing else is ever opened: no FIFO, device or file of /proc. -1 with errno set.
 */
int root_open(const struct root *root, const char *path);
/* The same, but a symbolic link at the end of the path fails, with EINVAL as a FIFO does. */
int root_open_no_link(const struct root *root, const char *path);
