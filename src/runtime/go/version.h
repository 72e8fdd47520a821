/* Tells whether Go built a file, and which release. */
#pragma once

#include "binary/binary.h"

/* The N of the releases 1.N whose layouts were checked against their source. */
enum {
    GO_OLDEST_RELEASE = 16,
    GO_NEWEST_RELEASE = 27,
};

bool go_built(const struct binary *binary);
/* The N of Go 1.N, or 0 if the file does not say. */
unsigned go_release(const struct binary *binary);
