/* Attaches a BPF program to places in a file. The probes go with their descriptors. */
#pragma once

#include "kernel/probe_sites.h"

struct bpf_object;

typedef VEC(int) vec_fd;

/*
 * Whether one link can hold many probes (Linux 6.6), and is rightly bound to a process (6.10, and
 * later releases of 6.6). Otherwise each probe is a perf event, which takes CAP_SYS_ADMIN, and a
 * tenth of a second to remove.
 */
bool uprobe_links_are_multiple(void);
/* Readies the programs in SEC("uprobe"), before their object is loaded. */
void uprobe_links_prepare(struct bpf_object *object);
/*
 * For all threads of that process, or with `pid` 0 for every process. Appends to `links`, also
 * before a failure. Returns 0 or a negative errno.
 */
int uprobe_links_attach(int program_fd, int file_fd, const struct probe_site *sites, size_t count,
                        uint32_t pid, vec_fd *links);
