/* Recovers the environment that the user gave to sudo. */
#pragma once

#include <stdbool.h>

#include "base/buffer.h"

struct environment {
    struct buffer text;
    VEC(char *) variables; /* ends in NULL */
    bool is_recovered;     /* else it is sudo's own, with the user's HOME, USER and LOGNAME */
};

/* For use when identity_of_invoker gives a user. */
void environment_of_invoker(struct environment *environment);
void environment_free(struct environment *environment);
