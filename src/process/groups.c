/* Ties each group's life to a pipe: when one end closes, the other end signals its owner. */
#include "process/groups.h"

#include <fcntl.h>
#include <signal.h>

#include "base/scope.h"

static void release(const struct group *group)
{
    for (size_t i = 0; i < ARRAY_LEN(group->ends); i++)
        fcntl(group->ends[i], F_SETFL, 0);
    for (size_t i = 0; i < ARRAY_LEN(group->ends); i++)
        scope_close(&group->ends[i]);
}

/* Both ends are armed, since a dying process closes its files in no promised order. */
static bool arm(const struct group *group)
{
    for (size_t i = 0; i < ARRAY_LEN(group->ends); i++)
        if (fcntl(group->ends[i], F_SETOWN, -group->id) < 0 ||
            fcntl(group->ends[i], F_SETSIG, SIGKILL) < 0 ||
            fcntl(group->ends[i], F_SETFL, O_ASYNC) < 0)
            return false;
    return true;
}

static bool contains(const vec_group *groups, pid_t id)
{
    vec_for_each(group, groups)
        if (group->id == id)
            return true;
    return false;
}

static int hold(vec_group *groups, pid_t id, struct error *err)
{
    struct group group = { id, { -1, -1 } };
    if (pipe2(group.ends, O_CLOEXEC) == 0 && arm(&group)) {
        vec_push(groups, group);
        return 0;
    }
    bool has_ended = errno == ESRCH;
    if (!has_ended)
        error_format_errno(err, "cannot take charge of a command's processes");
    release(&group);
    return has_ended ? 0 : error_remedy(err, "raise the limit on open files with 'ulimit -n'");
}

int groups_hold(vec_group *groups, const vec_u32 *pids, struct error *err)
{
    AUTO(vec_release) vec_group wanted = { 0 };
    vec_for_each(pid, pids) {
        pid_t id = getpgid((pid_t)*pid);
        if (id > 1 && id != getpgrp() && !contains(&wanted, id))
            vec_push(&wanted, { id });
    }
    /* The number of a group that has emptied may be given to a stranger. */
    size_t kept = 0;
    vec_for_each(group, groups) {
        if (contains(&wanted, group->id))
            groups->items[kept++] = *group;
        else
            release(group);
    }
    groups->len = kept;
    vec_for_each(group, &wanted)
        if (!contains(groups, group->id) && hold(groups, group->id, err) < 0)
            return -1;
    return 0;
}

void groups_signal(const vec_group *groups, int number)
{
    vec_for_each(group, groups)
        killpg(group->id, number);
}

void groups_release(vec_group *groups)
{
    groups_signal(groups, SIGCONT);
    vec_for_each(group, groups)
        release(group);
    vec_free(groups);
}
