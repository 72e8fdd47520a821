/* Reads the names that systemd and the container runtimes give to cgroups. */
#include "serve/workload.h"

#include <stdio.h>

#include "base/alloc.h"
#include "base/scope.h"
#include "base/text.h"

/* As in "ID", "docker-ID.scope", "cri-containerd-ID.scope" and "x.slice:cri-containerd:ID". */
static const char *find_container_id(const char *group, size_t id_length)
{
    /* Podman's and CRI-O's monitor bears the id, but runs outside the container. */
    if (strstr(group, "conmon"))
        return NULL;
    for (const char *at = group; *at;) {
        size_t length = strspn(at, "0123456789abcdef");
        if (length == id_length)
            return at;
        at += length ? length : 1;
    }
    return NULL;
}

struct workload workload_of(const char *cgroup, const char *process)
{
    struct workload workload = { 0 };
    const size_t id_length = sizeof(workload.container) - 1;
    AUTO_FREE char *path = alloc_string(cgroup ? cgroup : "");
    for (char *rest = path, *group; (group = strsep(&rest, "/"));) {
        const char *id = find_container_id(group, id_length);
        if (id) {
            /* The service around a container is its runtime. */
            *workload.service = '\0';
            memcpy(workload.container, id, id_length);
        } else if (text_ends_with(group, ".service") && !text_starts_with(group, "user@")) {
            /* Instances, as in getty@tty1.service, are one service. */
            group[strlen(group) - strlen(".service")] = '\0';
            snprintf(workload.service, sizeof(workload.service), "%.*s", (int)strcspn(group, "@"),
                     group);
        }
    }
    /* Kernel threads, as in kworker/3:1, are one service for each kind. */
    if (!*workload.service && process)
        snprintf(workload.service, sizeof(workload.service), "%.*s", (int)strcspn(process, "/"),
                 process);
    if (!*workload.service)
        snprintf(workload.service, sizeof(workload.service), "unknown");
    return workload;
}
