/* The socket at which a process asks for a file for its counts. Nothing is read from it. */
#pragma once

#include <stdint.h>

#include "base/error.h"
#include "runtime/python/counts_abi.h"

/* Returns the listening descriptor, or -1. */
int python_counts_listen(const char *folder, struct error *err);
/* Returns a connection and the PID that the kernel gives for it, or -1 if none waits. */
int python_counts_accept(int listener, uint32_t *pid);
/* Sends a new file that starts with that header, and returns our mapping of it; or NULL. */
struct python_counts_header *python_counts_send_file(int connection,
                                                     const struct python_counts_header *header);
