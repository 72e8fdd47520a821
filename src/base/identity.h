/* Lets a privileged process use files with another user's rights. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

#include "base/vec.h"

struct identity {
    uid_t uid;
    gid_t gid;
    VEC(gid_t) groups;
};

void identity_free(struct identity *identity);

/* The user who ran sudo, or NULL when hotwalk is not root or did not come from another user. */
const struct identity *identity_of_invoker(void);

/* Lets that user's processes, such as the command, send signals to this one. */
void identity_accept_invokers_signals(void);

/* What identity_leave needs to undo identity_enter. */
struct identity_scope {
    bool entered;
    struct identity own;
};

/*
 * Until identity_leave, this thread opens and creates files as `identity` does. NULL changes
 * nothing. Returns -1 with errno set if the thread may not become that user. `scope` starts zeroed:
 *     AUTO(identity_leave) struct identity_scope scope = { 0 };
 */
int identity_enter(const struct identity *identity, struct identity_scope *scope);
/* Keeps errno. */
void identity_leave(struct identity_scope *scope);
