/* Caches mapped files by device and inode, and notices when one of them has changed. */
#include "process/origin.h"

#include <limits.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/hash.h"
#include "base/scope.h"
#include "base/text.h"
#include "process/mapped_file.h"

#define IDLE_FILE_LIFETIME_NS (20 * NS_PER_SECOND)

enum {
    MAX_IDLE_FILES = 512,
};

static struct origin *origin_new(struct origins *origins, const char *path)
{
    struct origin *origin = alloc_one(struct origin);
    origin->id = ++origins->last_id;
    origin->references = 1;
    origin->path = alloc_string(path);
    map_insert(&origins->by_id, origin->id, NULL)->pointer = origin;
    return origin;
}

static void origin_free(const struct origins *origins, struct origin *origin)
{
    if (origins->observers)
        NOTIFY_OBSERVERS(origins->observers, detach_origin, origin);
    binary_free(origin->binary);
    free(origin->failure);
    free(origin->path);
    free(origin);
}

void origins_unref(struct origins *origins, struct origin *origin)
{
    if (!origin || --origin->references)
        return;
    map_remove(&origins->by_id, origin->id);
    origin_free(origins, origin);
}

void origins_free(struct origins *origins)
{
    map_for_each(entry, &origins->by_id)
        origin_free(origins, entry->pointer);
    map_free(&origins->by_id);
    map_free(&origins->by_identity);
    root_unref(origins->own_root);
}

struct origin *origins_find(const struct origins *origins, uint32_t id)
{
    return map_pointer(&origins->by_id, id);
}

struct origin *origins_new_jit(struct origins *origins, const char *process_name)
{
    struct origin *origin = origin_new(origins, process_name);
    origin->is_jit = true;
    return origin;
}

struct origin *origins_of_special(struct origins *origins, const struct mapping_report *mapping)
{
    /* A 32-bit process has another vDSO than ours. */
    if (strcmp(mapping->path, "[vdso]") != 0 || mapping->start_addr <= UINT32_MAX)
        return origin_new(origins, mapping->path);
    if (!origins->vdso) {
        origins->vdso = origin_new(origins, mapping->path);
        origins->vdso->binary = binary_open_vdso();
    }
    return origin_ref(origins->vdso);
}

static void open_origin(struct origins *origins, struct origin *origin,
                        const struct mapping_report *mapping, const struct origin_access *access)
{
    struct root *fresh = root_of_process((pid_t)access->tid);
    if (fresh) {
        root_unref(*access->root);
        *access->root = fresh;
    }
    if (!origins->own_root)
        origins->own_root = root_of_self();

    struct error err;
    struct mapped_file_places places = { access->tid, *access->root, origins->own_root,
                                         access->mapped_ns };
    struct mapping_report named = *mapping;
    named.path = origin->path;
    AUTO_CLOSE int fd = mapped_file_open(&named, &places, &origin->opened, &err);
    if (fd >= 0) {
        origin->binary = binary_open(fd, origin->path, *access->root, &err);
        origin->is_not_elf = !origin->binary && !mapped_file_is_elf(fd);
        /* A file in memory or on hugetlbfs has no name. Section headers lie at a file's end. */
        origin->is_fragment = origin->binary && !origin->opened.st_nlink &&
                              binary_header(origin->binary)->e_shnum &&
                              !binary_find_section_of_type(origin->binary, SHT_STRTAB);
    }
    free(origin->failure);
    origin->failure = origin->binary ? NULL : alloc_string(err.message);
}

static bool stat_within(uint32_t tid, const char *path, struct stat *status)
{
    char within[PATH_MAX + 32];
    snprintf(within, sizeof(within), "/proc/%u/root%s", tid, path);
    return lstat(within, status) == 0;
}

/* An inode can be written anew, or be freed and given to another file. */
static bool is_still_current(const struct origin *origin, const struct mapping_report *mapping,
                             const struct origin_access *access)
{
    const struct stat *opened = &origin->opened;
    struct stat now;
    /* On btrfs and overlayfs, files of different subvolumes or layers can report one identity. */
    bool is_ambiguous = opened->st_dev != origin->device;
    bool found = is_ambiguous && stat_within(access->tid, mapping->path, &now);
    if (!found)
        found = lstat(mapping->path, &now) == 0 && now.st_dev == opened->st_dev &&
                now.st_ino == opened->st_ino;
    if (!found && !is_ambiguous)
        found = stat_within(access->tid, mapping->path, &now) && now.st_dev == opened->st_dev;
    if (!found || now.st_ino != opened->st_ino)
        return true;
    if (now.st_size == opened->st_size && now.st_mtim.tv_sec == opened->st_mtim.tv_sec &&
        now.st_mtim.tv_nsec == opened->st_mtim.tv_nsec)
        return true;
    /* A change after this mapping was made says nothing against what we hold. */
    return mapped_file_changed_after(&now, access->mapped_ns);
}

static bool is_same_file(struct origins *origins, struct origin *origin,
                         const struct mapping_report *mapping, const struct origin_access *access)
{
    if (origin->inode != mapping->inode || origin->device != mapping->device)
        return false;
    if (origin->generation && mapping->generation && origin->generation != mapping->generation)
        return false;
    /* Whoever mapped a file that could not be opened must not be given a later one's names. */
    if (!origin->binary && !origin->is_not_elf)
        return false;
    /* A file that has not been written for a while is unlikely to change within one round. */
    bool is_settled =
        origin->opened.st_dev == origin->device &&
        !mapped_file_changed_after(&origin->opened, origins->round_ns - 3600 * NS_PER_SECOND);
    if (is_settled && origin->checked_ns == origins->round_ns)
        return true;
    origin->checked_ns = origins->round_ns;
    return is_still_current(origin, mapping, access);
}

struct origin *origins_of_file(struct origins *origins, const struct mapping_report *mapping,
                               const struct origin_access *access)
{
    uint64_t key = hash_u64(mapping->device) + mapping->inode;
    struct origin *origin = map_pointer(&origins->by_identity, key);
    if (!origin || !is_same_file(origins, origin, mapping, access)) {
        origins_unref(origins, origin);
        origin = origin_new(origins, mapping->path);
        map_insert(&origins->by_identity, key, NULL)->pointer = origin;
        if (text_ends_with(origin->path, " (deleted)"))
            *strrchr(origin->path, ' ') = '\0';
        origin->inode = mapping->inode;
        origin->device = mapping->device;
        origin->checked_ns = origins->round_ns;
        open_origin(origins, origin, mapping, access);
    }
    if (mapping->generation)
        origin->generation = mapping->generation;
    origin->used_ns = origins->round_ns;
    return origin_ref(origin);
}

struct idle_file {
    uint64_t key;
    struct origin *origin;
};

static int compare_newest_first(const void *left, const void *right)
{
    const struct idle_file *a = left, *b = right;
    return COMPARE(b->origin->used_ns, a->origin->used_ns);
}

void origins_evict(struct origins *origins)
{
    AUTO(vec_release) VEC(struct idle_file) idle = { 0 };
    map_for_each(entry, &origins->by_identity) {
        struct origin *origin = entry->pointer;
        if (origin->references == 1)
            vec_push(&idle, { entry->key, origin });
    }
    vec_sort(&idle, compare_newest_first);
    for (size_t i = 0; i < idle.len; i++) {
        struct origin *origin = idle.items[i].origin;
        if (i >= MAX_IDLE_FILES || origins->round_ns - origin->used_ns > IDLE_FILE_LIFETIME_NS) {
            map_remove(&origins->by_identity, idle.items[i].key);
            origins_unref(origins, origin);
        }
    }
    origins->kept_files = origins->by_identity.len;
}

bool origins_are_many(const struct origins *origins)
{
    return origins->by_identity.len > 2 * origins->kept_files + MAX_IDLE_FILES;
}
