/* Each look costs a stat and two short reads. */
#include "runtime/perf_map/perf_map_file.h"

#include <sys/param.h>

#include "base/alloc.h"
#include "base/hash.h"
#include "base/scope.h"
#include "runtime/perf_map/perf_map.h"

enum {
    TAIL_BYTES = 256,
    MAX_COPY_BYTES = 1 << 20,
    MAX_COPIED_BYTES = 8 << 20,
};

static void drop_copy(struct perf_map_file *file)
{
    file->files->copied_bytes -= file->copy.len;
    buffer_free(&file->copy);
}

void perf_map_file_unref(struct perf_map_file *file)
{
    if (!file || --file->references)
        return;
    if (!file->is_replaced)
        map_remove(&file->files->by_identity, file->identity);
    drop_copy(file);
    buffer_free(&file->tail);
    growth_free(&file->growth);
    free(file);
}

void perf_map_files_free(struct perf_map_files *files)
{
    map_free(&files->by_identity);
}

static bool add_bytes(struct buffer *buffer, int fd, uint64_t from, uint64_t to)
{
    vec_reserve(buffer, to - from);
    if (pread(fd, buffer->items + buffer->len, to - from, (off_t)from) != (ssize_t)(to - from))
        return false;
    buffer->len += to - from;
    return true;
}

static bool has_only_grown(const struct perf_map_file *file, int fd)
{
    AUTO(buffer_free) struct buffer now = { 0 };
    uint64_t size = growth_size(&file->growth);
    return !file->tail.len || (add_bytes(&now, fd, size - file->tail.len, size) &&
                               memcmp(now.items, file->tail.items, now.len) == 0);
}

static void read_new_bytes(struct perf_map_file *file, int fd, uint64_t old_size, uint64_t size)
{
    file->tail.len = 0;
    if (add_bytes(&file->tail, fd, size - MIN(size, TAIL_BYTES), size))
        file->is_buffered |=
            size % PERF_MAP_BLOCK_BYTES == 0 && file->tail.items[file->tail.len - 1] != '\n';
    size_t *copied_bytes = &file->files->copied_bytes;
    if (file->copy.len == old_size && size <= MAX_COPY_BYTES &&
        *copied_bytes + size - old_size <= MAX_COPIED_BYTES &&
        add_bytes(&file->copy, fd, old_size, size))
        *copied_bytes += size - old_size;
    else
        drop_copy(file);
}

struct perf_map_file *perf_map_files_look(struct perf_map_files *files, int fd, int64_t absent_ns)
{
    int64_t before_ns = clock_monotonic_ns();
    struct stat status = { 0 };
    fstat(fd, &status);
    uint64_t identity = hash_u64(status.st_dev) + status.st_ino;
    struct map_entry *entry = map_insert(&files->by_identity, identity, NULL);
    struct perf_map_file *old = entry->pointer, *file = old;
    if (!old || !has_only_grown(old, fd)) {
        entry->pointer = file = alloc_one(struct perf_map_file);
        *file =
            (struct perf_map_file){ files, .identity = identity, .growth.looked_ns = absent_ns };
    }
    if (old && old != file) {
        old->is_replaced = file->is_rewrite = true;
        file->growth.looked_ns = growth_last(&old->growth)->written_ns;
    }
    uint64_t old_size = growth_size(&file->growth);
    /* An empty rewrite says nothing of when its code came. */
    if (status.st_size || !file->is_rewrite)
        growth_note(&file->growth, &status, before_ns);
    if ((uint64_t)status.st_size > old_size)
        read_new_bytes(file, fd, old_size, (uint64_t)status.st_size);
    file->references++;
    return file;
}

struct time_span perf_map_file_date(const struct perf_map_file *file, uint64_t end_offset)
{
    const struct growth_step *step = growth_step_to(&file->growth, end_offset);
    bool is_first = step == file->growth.steps.items;
    if (file->is_buffered)
        return (struct time_span){ is_first ? INT64_MIN : step[-1].written_ns, step->present_ns };
    if (end_offset == step->size && !(is_first && file->is_rewrite))
        return (struct time_span){ step->written_ns, step->present_ns };
    return (struct time_span){ step->absent_ns, step->present_ns };
}
