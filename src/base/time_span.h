/* When something happened, as closely as is known. */
#pragma once

#include <stdint.h>

/* On the monotonic clock. Both ends are included. */
struct time_span {
    int64_t from_ns, until_ns;
};
