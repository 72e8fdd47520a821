/* Where mapped code comes from: a file, or one process's own memory. Files are shared by identity.
 */
#pragma once

#include <sys/stat.h>

#include "abi/records.h"
#include "base/map.h"
#include "binary/binary.h"
#include "process/observer.h"
#include "process/procfs.h"

struct origin {
    uint32_t id; /* counts from 1 */
    uint32_t references;
    char *path; /* as the target sees it; for JIT code, the process's name */

    /* A file. */
    struct binary *binary; /* NULL until it is opened, and if that fails */
    char *failure;         /* why it could not be opened, or NULL */
    uint64_t inode, generation;
    dev_t device;
    struct stat opened; /* of the file behind `binary` */
    bool is_not_elf;
    bool is_fragment; /* an ELF header with only part of its file behind it */
    int64_t checked_ns, used_ns;

    /* JIT code. */
    bool is_jit;
    bool is_shared;                /* with other processes */
    void *attached[RUNTIME_COUNT]; /* see process/observer.h */
};

/* The process through which a file can be reached. */
struct origin_access {
    uint32_t tid; /* one of its threads, which may have ended */
    struct root *
        *root;         /* its root or its parent's; replaced by a fresher one when that is needed */
    int64_t mapped_ns; /* when the file was mapped, on the monotonic clock; 0 if unknown */
};

struct origins {
    struct map by_id, by_identity;
    uint32_t last_id;
    struct origin *vdso;
    struct root *own_root;
    const vec_observer *observers; /* may be NULL */
    size_t kept_files;             /* by the last eviction */
    int64_t round_ns;              /* a file is checked for change once in each round */
};

void origins_free(struct origins *origins);

/* The file that is really mapped, opened if that can be done. Returns a new reference. */
struct origin *origins_of_file(struct origins *origins, const struct mapping_report *mapping,
                               const struct origin_access *access);
/* These return a new reference too. The second is for the kernel's own pages, such as [vdso]. */
struct origin *origins_new_jit(struct origins *origins, const char *process_name);
struct origin *origins_of_special(struct origins *origins, const struct mapping_report *mapping);

struct origin *origins_find(const struct origins *origins, uint32_t id);
void origins_unref(struct origins *origins, struct origin *origin); /* accepts NULL */
/* Lets go of the files that nothing has used for a while, so that deleted ones leave the disk. */
void origins_evict(struct origins *origins);
/* Whether so many have come since then that they should not wait. */
bool origins_are_many(const struct origins *origins);

/* Whether it could be memory that a file's code was copied to. Any other origin has a binary. */
static inline bool origin_may_be_copy(const struct origin *origin)
{
    return !origin->binary || origin->is_fragment;
}

static inline struct origin *origin_ref(struct origin *origin)
{
    origin->references++;
    return origin;
}
