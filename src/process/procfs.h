/* Reads what /proc says about processes. Any of them may end at any moment. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

#include "base/buffer.h"

struct proc_stat {
    char name[64];
    char state;
    uint32_t parent_pid;
    uint32_t thread_count;
    uint64_t start_ticks; /* on our CLOCK_BOOTTIME; a time namespace can wrap it below zero */
    uint64_t cpu_ticks;   /* its own, and that of the children that it has waited for */
    uint64_t
        first_stack_top; /* 0 for a kernel thread, a zombie, or a process that is closed to us */
    bool has_reaped;     /* it has waited for a child */
};

/* A mapping, from /proc or from the kernel's side-band. */
struct mapping_report {
    uint64_t start_addr, end_addr, file_offset;
    uint64_t inode;      /* 0 where no file is behind it */
    uint64_t generation; /* of the inode; 0 if unknown */
    dev_t device;
    const char *path;
    bool is_code, is_shared, is_writable;
};

/* All of a process's mappings, in the order of their addresses. */
struct proc_maps {
    VEC(struct mapping_report) list;
    struct buffer text; /* holds the paths */
};

void proc_maps_free(struct proc_maps *maps);

typedef void mapping_visitor(void *context, const struct mapping_report *mapping);

/* These take a PID or a TID, and return false if it is gone or closed to us. */
bool procfs_read(uint32_t id, const char *file, struct buffer *contents);
bool procfs_read_stat(uint32_t id, struct proc_stat *stat);
bool procfs_read_maps(uint32_t id, struct proc_maps *maps);
bool procfs_visit_code_mappings(uint32_t id, mapping_visitor *visit, void *context);
/* The last number on a line of the status file, such as "Tgid" or "NSpid"; 0 if there is none. */
uint32_t procfs_status_number(uint32_t id, const char *key);

/* Without its path. It costs the same however many other mappings there are. */
bool procfs_read_own_lowest_mapping(struct mapping_report *mapping);

/* True while any thread of the process still runs, or while that one thread does. */
bool procfs_process_is_alive(uint32_t pid);
bool procfs_thread_is_alive(uint32_t tid);
/* A thread through which the address space can be read, since the first may have ended; or 0. */
uint32_t procfs_live_thread(uint32_t pid, struct proc_stat *stat);

/* Appends every visible PID. */
void procfs_list_processes(vec_u32 *pids);
/* False if /proc is missing, or belongs to another PID namespace than ours. */
bool procfs_is_ours(void);
/* The number in a file such as a sysctl, or `fallback`. */
int64_t procfs_number(const char *path, int64_t fallback);
