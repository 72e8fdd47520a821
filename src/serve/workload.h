/* Tells a sample's service and container from its cgroup and its process. */
#pragma once

#include <limits.h>

struct workload {
    char service[NAME_MAX + 1]; /* the systemd service, or else the process's name */
    char container[65];         /* its full id, or "" */
};

/* Either may be NULL. */
struct workload workload_of(const char *cgroup, const char *process);
