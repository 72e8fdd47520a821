/* Binary search in anything that is sorted and has indexes. */
#pragma once

#include <stddef.h>

/*
 * The first index below `len` for which `is_before` is false, or else `len`. `is_before` is an
 * expression in `index`, and must be true up to some point and false from there on.
 */
#define partition_point(index, len, is_before)        \
    ({                                                \
        size_t low_ = 0, high_ = (len);               \
        while (low_ < high_) {                        \
            size_t index = low_ + (high_ - low_) / 2; \
            if (is_before)                            \
                low_ = (index) + 1;                   \
            else                                      \
                high_ = (index);                      \
        }                                             \
        low_;                                         \
    })
