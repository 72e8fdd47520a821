/* Resolves targets. One that cannot be resolved is an error, and never widens. */
#include "process/target.h"

#include "base/map.h"
#include "base/scope.h"
#include "process/procfs.h"

bool target_is_cgroup(const struct target *target)
{
    return target->cgroup || target->unit || target->container;
}

int target_kind_count(const struct target *target)
{
    return target->all + (target->pids.len > 0) + (target->tids.len > 0) + !!target->cgroup +
           !!target->unit + !!target->container;
}

void target_describe(const struct target *target, struct buffer *text)
{
    const vec_u32 *ids = target->pids.len ? &target->pids : &target->tids;
    if (ids->len) {
        buffer_add_text(text, target->pids.len ? "pid" : "tid");
        for (size_t i = 0; i < ids->len; i++)
            buffer_printf(text, "%c%u", i ? ',' : ' ', ids->items[i]);
    } else if (target->cgroup) {
        buffer_printf(text, "cgroup %s", target->cgroup);
    } else if (target->unit) {
        buffer_printf(text, "unit %s", target->unit);
    } else if (target->container) {
        buffer_printf(text, "container %s", target->container);
    } else {
        buffer_add_text(text, target->commands ? "command" : "all processes");
    }
}

int target_resolve(const struct target *target, const struct cgroup_mounts *mounts,
                   struct cgroup *cgroup, struct error *err)
{
    vec_for_each(pid, &target->pids) {
        uint32_t owner = procfs_status_number(*pid, "Tgid");
        if (!owner)
            return error_set(
                err, "there is no process %u; 'ps ax' lists the PIDs that can be seen from here",
                *pid);
        if (owner != *pid)
            return error_set(err,
                             "%u is a thread of process %u; use -t %u for the thread, or -p %u",
                             *pid, owner, *pid, owner);
        if (!procfs_process_is_alive(*pid))
            return error_set(err, "process %u has already ended; give the PID of one that runs",
                             *pid);
    }
    vec_for_each(tid, &target->tids)
        if (!procfs_thread_is_alive(*tid))
            return error_set(
                err, "there is no thread %u; 'ps -eL' lists the TIDs that can be seen from here",
                *tid);
    if (target->cgroup)
        return cgroup_find_path(mounts, target->cgroup, cgroup, err);
    if (target->unit)
        return cgroup_find_unit(mounts, target->unit, cgroup, err);
    if (target->container)
        return cgroup_find_container(mounts, target->container, cgroup, err);
    return 0;
}

struct family {
    struct map members; /* by PID */
    struct map parents; /* of the others that have been looked at */
    void (*mark)(void *context, uint32_t id);
    void *context;
    vec_u32 *pids;
};

static void add_member(struct family *family, uint32_t pid)
{
    bool added;
    map_insert(&family->members, pid, &added);
    if (!added)
        return;
    family->mark(family->context, pid);
    vec_push(family->pids, pid);
}

static void add_children(struct family *family)
{
    AUTO(vec_release) vec_u32 all = { 0 };
    procfs_list_processes(&all);
    vec_for_each(pid, &all) {
        bool is_new;
        struct map_entry *parent = map_insert(&family->parents, *pid, &is_new);
        struct proc_stat stat;
        if (is_new && procfs_read_stat(*pid, &stat))
            parent->value = stat.parent_pid;
        /* hotwalk may itself descend from the target, as from the shell that started it. */
        if (map_find(&family->members, parent->value) && *pid != (uint32_t)getpid())
            add_member(family, *pid);
    }
}

void target_list_processes(const struct target *target, const struct cgroup *cgroup,
                           void (*mark)(void *context, uint32_t id), void *context, vec_u32 *pids)
{
    if (target->pids.len) {
        struct family family = { .mark = mark, .context = context, .pids = pids };
        vec_for_each(pid, &target->pids)
            add_member(&family, *pid);
        /* A target that forks without rest keeps this going, but by then the kernel side has its
         * children. */
        const int max_generations = 32;
        size_t known = 0;
        for (int i = 0; !target->no_children && known < family.members.len && i < max_generations;
             i++) {
            known = family.members.len;
            add_children(&family);
        }
        map_free(&family.members);
        map_free(&family.parents);
    } else if (target->tids.len) {
        vec_for_each(tid, &target->tids) {
            mark(context, *tid);
            vec_push(pids, procfs_status_number(*tid, "Tgid"));
        }
    } else if (target_is_cgroup(target)) {
        cgroup_list_processes(cgroup, pids);
    } else if (!target->commands) {
        procfs_list_processes(pids);
    }
}
