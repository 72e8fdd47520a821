/* Reverses an array in place. */
#pragma once

#include <stddef.h>

#define array_reverse(items, len)                                      \
    do {                                                               \
        __auto_type items_ = (items);                                  \
        for (size_t low_ = 0, end_ = (len); low_ + 1 < end_; low_++) { \
            __auto_type swapped_ = items_[low_];                       \
            items_[low_] = items_[--end_];                             \
            items_[end_] = swapped_;                                   \
        }                                                              \
    } while (0)
