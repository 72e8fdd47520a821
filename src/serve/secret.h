/* Reads and compares secrets. No error quotes one. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "base/error.h"

/* The bytes of the file's one line, without the space around them. The caller frees them. */
char *secret_read(const char *path, struct error *err);
/* Takes a time that depends only on the length of what is offered. `secret` is not empty. */
bool secret_matches(const char *secret, const char *offered, size_t offered_size);
