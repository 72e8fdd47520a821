/*
 * The order in which an emulator tries the ways through a function. Each architecture includes this
 * once, after it has defined its `struct path` with an `addr`, and then defines `follow`.
 */
#pragma once

#include "base/map.h"
#include "unwind/arch.h"

enum {
    MAX_INSTRUCTIONS = 4096,
    LONG_FUNCTION = 256,
    MAX_WAITING_PATHS = 256,
};

typedef VEC(struct path) vec_path;

struct emulation {
    const struct code *code;
    bool has_goal;
    uint64_t goal_addr;
    /* A call may never return, so the paths with the fewest calls are tried first. */
    vec_path waiting, after_calls;
    struct map visited;
    struct rule rule;
};

/* Runs one path to its end, and postpones those that leave it. True once the rule is certain. */
static bool follow(struct emulation *emulation, struct path *path);

static void postpone(vec_path *paths, const struct path *path, uint64_t addr)
{
    if (paths->len == MAX_WAITING_PATHS)
        return;
    vec_push(paths, *path);
    paths->items[paths->len - 1].addr = addr;
}

/* In a long function, such as an unrolled matrix product, leaps are the short way to the end. */
static void branch(struct emulation *emulation, struct path *path, uint64_t target)
{
    bool leaps =
        !emulation->has_goal && target > path->addr && emulation->visited.len > LONG_FUNCTION;
    postpone(&emulation->waiting, path, leaps ? path->addr : target);
    path->addr = leaps ? target : path->addr;
}

static bool explore(struct emulation *emulation, struct path path, struct rule *rule)
{
    for (size_t resumed = 0; !follow(emulation, &path);) {
        if (emulation->waiting.len)
            path = emulation->waiting.items[--emulation->waiting.len];
        else if (resumed < emulation->after_calls.len)
            path = emulation->after_calls.items[resumed++];
        else
            break;
    }
    vec_free(&emulation->waiting);
    vec_free(&emulation->after_calls);
    map_free(&emulation->visited);
    *rule = emulation->rule;
    return rule->kind != RULE_NONE;
}
