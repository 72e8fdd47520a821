/* What a recording can measure. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

enum mode {
    MODE_CPU,
    MODE_WALL,
    MODE_MEMORY,
    MODE_NETWORK,
    MODE_COUNT,
};

struct mode_list {
    enum mode items[MODE_COUNT]; /* in the order asked for */
    size_t len;                  /* 0 stands for cpu alone */
};

static inline const char *mode_name(enum mode mode)
{
    static const char *const names[MODE_COUNT] = { "cpu", "wall", "memory", "network" };
    return names[mode];
}

static inline bool mode_list_has(const struct mode_list *modes, enum mode mode)
{
    for (size_t i = 0; i < modes->len; i++)
        if (modes->items[i] == mode)
            return true;
    return !modes->len && mode == MODE_CPU;
}
