/* Finds out whether a program will run a preloaded library. */
#pragma once

enum preload_obstacle {
    PRELOAD_UNHINDERED, /* or the file cannot be read */
    PRELOAD_STATIC,
    PRELOAD_PRIVILEGED,
    PRELOAD_32_BIT, /* its loader would print an error, so it must not be asked to */
};

struct identity;

/* For a script, that of its interpreter. `user` is who will run it, or NULL for our own user. */
enum preload_obstacle preload_obstacle_of(const char *executable, const struct identity *user);
/* The cause and the remedy. */
char *preload_obstacle_notice(enum preload_obstacle obstacle, const char *executable);
