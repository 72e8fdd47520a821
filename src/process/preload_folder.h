/*
 * A folder that lasts as long as any process may load a library from it. A small process of its
 * own, the janitor, removes it, so that happens after SIGKILL too. Removing it sooner would have a
 * daemon's children print the loader's errors, and would let another user take over its name.
 */
#pragma once

#include <sys/types.h>

#include "base/error.h"

struct preload_folder {
    char *path;
    int fd;
    int janitor_socket; /* its closing tells the janitor that hotwalk is done */
    pid_t janitor_pid;
};

/* Call preload_folder_release also if this fails. */
int preload_folder_make(struct preload_folder *folder, struct error *err);
/* Returns once the folder is removed, or is found to be still in use. */
void preload_folder_release(struct preload_folder *folder);
