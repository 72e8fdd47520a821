/* Finds sudo's caller, and switches the file-system user and groups of one thread. */
#include "base/identity.h"

#include <errno.h>
#include <grp.h>
#include <stdlib.h>
#include <sys/fsuid.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/number.h"

void identity_free(struct identity *identity)
{
    vec_free(&identity->groups);
}

static bool id_from_environment(const char *name, uint32_t *id)
{
    const char *text = getenv(name);
    struct error ignored;
    uint64_t value;
    if (!text || number_parse_whole(text, 0, UINT32_MAX - 1, &value, &ignored) < 0)
        return false;
    *id = (uint32_t)value;
    return true;
}

const struct identity *identity_of_invoker(void)
{
    static struct identity invoker;
    if (invoker.groups.len)
        return &invoker;
    if (getuid() != 0 || !id_from_environment("SUDO_UID", &invoker.uid) || invoker.uid == 0 ||
        !id_from_environment("SUDO_GID", &invoker.gid))
        return NULL;

    const char *name = getenv("SUDO_USER");
    int count = 1;
    vec_push(&invoker.groups, invoker.gid);
    while (name && getgrouplist(name, invoker.gid, invoker.groups.items, &count) < 0 &&
           (size_t)count > invoker.groups.len)
        vec_resize(&invoker.groups, (size_t)count);
    return &invoker;
}

/* kill() accepts a match of the saved user ID. ptrace and /proc need all three IDs to match. */
void identity_accept_invokers_signals(void)
{
    const struct identity *invoker = identity_of_invoker();
    /* It fails only where the command cannot be run as that user either, which is reported. */
    if (invoker)
        (void)!setresuid((uid_t)-1, (uid_t)-1, invoker->uid);
}

static bool set_groups(const struct identity *identity)
{
    /* libc's setgroups would change every thread. */
    return syscall(SYS_setgroups, identity->groups.len, identity->groups.items) == 0;
}

static bool has_same_groups(const struct identity *a, const struct identity *b)
{
    return a->groups.len == b->groups.len &&
           (!a->groups.len ||
            memcmp(a->groups.items, b->groups.items, a->groups.len * sizeof(gid_t)) == 0);
}

int identity_enter(const struct identity *identity, struct identity_scope *scope)
{
    if (!identity)
        return 0;
    int count = getgroups(0, NULL);
    vec_resize(&scope->own.groups, count > 0 ? (size_t)count : 0);
    if (count > 0 && getgroups(count, scope->own.groups.items) < 0)
        return -1;
    if (!has_same_groups(identity, &scope->own) && !set_groups(identity))
        return -1;

    scope->entered = true;
    scope->own.gid = (gid_t)setfsgid(identity->gid);
    scope->own.uid = (uid_t)setfsuid(identity->uid);
    /* These two calls report no failure, so read back what they left. */
    if ((gid_t)setfsgid((gid_t)-1) != identity->gid ||
        (uid_t)setfsuid((uid_t)-1) != identity->uid) {
        errno = EPERM;
        return -1;
    }
    return 0;
}

void identity_leave(struct identity_scope *scope)
{
    int saved = errno;
    if (scope->entered) {
        setfsuid(scope->own.uid);
        setfsgid(scope->own.gid);
        set_groups(&scope->own);
    }
    identity_free(&scope->own);
    scope->entered = false;
    errno = saved;
}
