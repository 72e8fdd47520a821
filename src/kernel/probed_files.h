/* Which files have sites, for which client. Only kernel/probes.c uses it. */
#pragma once

#include "base/interner.h"
#include "kernel/probes.h"
#include "kernel/uprobe_links.h"

struct probe_user {
    const struct probe_client *client;
    void *context;
    int program_fd; /* 0 until it is needed; negative if it cannot be loaded */
    bool is_suspended;
    bool is_in_use; /* a file that is not private has sites for it */
    /* Since the last profile. */
    uint32_t late_files; /* that a process may have run before they were probed in it */
    bool was_found_late; /* the first of those came before there were holds */
    char *failure;       /* the first */
};

/* One client's sites in one file. */
struct probed_file {
    struct probe_user *user;
    struct origin *origin;
    int fd; /* -1 until it is first probed */
    vec_probe_site sites;
    bool is_private;
    struct probed_file *next; /* of the same origin, for another client */
};

struct probed_files {
    struct programs *programs;
    struct origins *origins;
    VEC(struct probe_user *) users;
    struct map by_origin;  /* the first probed_file, or NULL where there is nothing to probe */
    struct interner specs; /* as in the map usdt_specs */
};

/* The first of the file's list, or NULL. The clients are asked at first sight. */
struct probed_file *probed_files_of(struct probed_files *files, struct origin *origin);
/* Leaves it empty. */
void probed_files_free(struct probed_files *files);

/* As uprobe_links_attach, once `fd` is open. A failure other than the process's end is noted. */
int probed_file_attach(struct probed_files *files, struct probed_file *file, uint32_t pid,
                       vec_fd *links);
__attribute__((format(printf, 2, 3))) void probed_file_fail(const struct probed_file *file,
                                                            const char *format, ...);
