/* Tells a sample's service and container from its cgroup and its process. */
#pragma once

#include <limits.h>

/* No window holds these labels, unless its recording set them. The server works them out. */
#define LABEL_SERVICE "service"
#define LABEL_CONTAINER "container"

struct workload {
    char service[NAME_MAX + 1]; /* the systemd service, or else the process's name */
    char container[65];         /* its full id, or "" */
};

/* Either may be NULL. */
struct workload workload_of(const char *cgroup, const char *process);
