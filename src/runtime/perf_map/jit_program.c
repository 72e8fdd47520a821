/* Finds a program's perf map, and refuses files that could be another's. */
#include "runtime/perf_map/jit_program.h"

#include <sys/param.h>

#include "base/alloc.h"
#include "base/scope.h"

enum {
    MAX_MAP_BYTES = 1 << 30,
    MAX_MAPS = 4,
    MAX_DUMPS = 16,
    MAX_FOREBEARS = 16,
};

struct jit_program *jit_program_new(struct perf_map_files *files)
{
    struct jit_program *program = alloc_one(struct jit_program);
    *program = (struct jit_program){
        .ended_ns = INT64_MAX, .references = 1, .files = files, .map_absent_ns = INT64_MIN
    };
    return program;
}

void jit_program_unref(struct jit_program *program)
{
    if (!program || --program->references)
        return;
    jit_program_unref(program->parent);
    root_unref(program->root);
    vec_for_each(map, &program->maps)
        perf_map_file_unref(*map);
    vec_for_each(held, &program->dumps)
        jitdump_unref(held->dump);
    vec_free(&program->maps);
    vec_free(&program->dumps);
    vec_free(&program->renewals);
    map_free(&program->compared_pages);
    free(program->dump_refusal);
    free(program);
}

void jit_program_set_parent(struct jit_program *program, struct jit_program *parent)
{
    size_t forebears = 0;
    for (const struct jit_program *above = parent->parent; above; above = above->parent)
        forebears++;
    if (forebears >= MAX_FOREBEARS)
        return;
    program->parent = jit_program_ref(parent);
    /* A child may go on writing to them. */
    vec_for_each(held, &parent->dumps) {
        held->dump->references++;
        heirs_add(&held->dump->heirs, program->born.from_ns);
        vec_push(&program->dumps, { held->dump, .is_inherited = true });
    }
}

/* Anyone can write to /tmp. */
static bool is_anothers(const struct jit_program *program, const struct stat *status)
{
    return status->st_uid != 0 && (!program->root || status->st_uid != root_user(program->root));
}

static bool holds_dump(const struct jit_program *program, const struct stat *status)
{
    vec_for_each(held, &program->dumps) {
        struct stat known;
        jitdump_update(held->dump, &(struct budget){ .is_spent = true });
        if (!held->dump->is_replaced && fstat(held->dump->fd, &known) == 0 &&
            known.st_dev == status->st_dev && known.st_ino == status->st_ino)
            return true;
    }
    return false;
}

void jit_program_add_dump(struct jit_program *program, int fd, const char *path,
                          struct jitdump_clock clock, bool is_inherited)
{
    AUTO_CLOSE int owned = fd;
    struct stat status;
    if (fstat(fd, &status) < 0 || holds_dump(program, &status))
        return;
    const char *refusal = is_anothers(program, &status)     ? "belongs to another user"
                          : program->dumps.len >= MAX_DUMPS ? "is one of too many"
                                                            : NULL;
    if (refusal) {
        free(program->dump_refusal);
        program->dump_refusal = alloc_printf("%s %s", path, refusal);
        return;
    }
    struct jitdump *dump = jitdump_new(take_fd(&owned), path, clock);
    if (is_inherited)
        heirs_add(&dump->heirs, program->born.from_ns);
    vec_push(&program->dumps, { dump, is_inherited });
}

static void identify_as_heir(const struct jit_program *program)
{
    vec_for_each(held, &program->dumps)
        if (held->is_inherited)
            heirs_identify(&held->dump->heirs, program->own_pid, program->ended_ns);
}

void jit_program_end(struct jit_program *program, int64_t time_ns, bool by_exec)
{
    program->ended_ns = time_ns;
    program->has_executed = by_exec;
    identify_as_heir(program);
    vec_for_each(held, &program->dumps)
        if (held->is_inherited)
            heirs_remove(&held->dump->heirs, time_ns);
}

char *jit_program_map_path(const struct jit_program *program)
{
    return alloc_printf("/tmp/perf-%u.map", program->own_pid);
}

static const char *reason_to_refuse(const struct jit_program *program, int fd)
{
    struct stat status;
    if (fd < 0 || fstat(fd, &status) < 0)
        return errno == EINVAL ? "is not a regular file" : "is not readable by its user";
    if (is_anothers(program, &status))
        return "belongs to another user";
    return status.st_size > MAX_MAP_BYTES ? "is larger than 1 GiB" : NULL;
}

/* Takes over the reference. Returns false if the file is not kept. */
static bool keep_map(struct jit_program *program, struct perf_map_file *map)
{
    bool is_known = program->maps.len && program->maps.items[program->maps.len - 1] == map;
    bool is_full = program->maps.len >= MAX_MAPS;
    if (is_known || (is_full && program->ended_ns != INT64_MAX)) {
        perf_map_file_unref(map);
        return is_known;
    }
    if (is_full) {
        perf_map_file_unref(program->maps.items[0]);
        vec_drop_first(&program->maps, 1);
    }
    vec_push(&program->maps, map);
    return true;
}

int jit_program_look(struct jit_program *program, struct budget *budget)
{
    int64_t before_ns = program->looked_ns = clock_monotonic_ns();
    vec_for_each(held, &program->dumps)
        jitdump_update(held->dump, budget);
    if (program->ended_ns == INT64_MAX)
        identify_as_heir(program);
    if (!program->root || !program->own_pid)
        return -1;
    AUTO_FREE char *path = jit_program_map_path(program);
    AUTO_CLOSE int fd = root_open_no_link(program->root, path);
    if (fd < 0 && errno == ENOENT) {
        program->map_absent_ns = before_ns;
        program->map_refusal = NULL;
        return -1;
    }
    program->map_refusal = reason_to_refuse(program, fd);
    if (program->map_refusal ||
        !keep_map(program, perf_map_files_look(program->files, fd, program->map_absent_ns)))
        return -1;
    return take_fd(&fd);
}

int64_t jit_program_same_time(const struct jit_program *program, int64_t time_ns)
{
    /* A record can be written long after its time. */
    if (program->dumps.len)
        return time_ns;
    int64_t changed_ns = program->born.until_ns;
    if (program->renewals.len)
        changed_ns = MAX(changed_ns, program->renewals.items[program->renewals.len - 1].time_ns);
    vec_for_each(map, &program->maps) {
        const struct growth_step *last = growth_last(&(*map)->growth);
        if (last && last->present_ns > changed_ns)
            changed_ns = last->present_ns;
    }
    return changed_ns < time_ns ? changed_ns : time_ns;
}
