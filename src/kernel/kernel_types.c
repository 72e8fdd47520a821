/* Indexes the kernel's BTF where it is mapped. libbpf would first copy all of its 5 MB. */
#include "kernel/kernel_types.h"

#include <bpf/btf.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "base/alloc.h"
#include "base/cursor.h"
#include "base/vec.h"

struct kernel_types {
    VEC(const struct btf_type *) list;
    struct cursor names;
    struct cursor mapping; /* empty where the file cannot be mapped */
    struct btf *parsed;    /* libbpf's copy, or NULL if the mapping serves */
};

/* How many bytes follow a type of each kind: once, and for each of its members. */
static const struct {
    uint8_t once, each;
} tails[BTF_KIND_ENUM64 + 1] = {
    [BTF_KIND_INT] = { 4, 0 },     [BTF_KIND_ARRAY] = { 12, 0 },   [BTF_KIND_STRUCT] = { 0, 12 },
    [BTF_KIND_UNION] = { 0, 12 },  [BTF_KIND_ENUM] = { 0, 8 },     [BTF_KIND_FUNC_PROTO] = { 0, 8 },
    [BTF_KIND_VAR] = { 4, 0 },     [BTF_KIND_DATASEC] = { 0, 12 }, [BTF_KIND_DECL_TAG] = { 4, 0 },
    [BTF_KIND_ENUM64] = { 0, 12 },
};

/* The kernel allows this since 6.16. */
static struct cursor map_file(void)
{
    AUTO_CLOSE int fd = open(KERNEL_TYPES_PATH, O_RDONLY | O_CLOEXEC);
    struct stat status;
    void *bytes = fd < 0 || fstat(fd, &status) < 0
                      ? MAP_FAILED
                      : mmap(NULL, (size_t)status.st_size, PROT_READ, MAP_PRIVATE, fd, 0);
    return bytes == MAP_FAILED ? (struct cursor){ .failed = true }
                               : cursor_over(bytes, (size_t)status.st_size);
}

static bool index_mapping(struct kernel_types *types)
{
    struct cursor in = types->mapping;
    struct btf_header header;
    cursor_read(&in, &header, sizeof(header));
    struct cursor body = cursor_at(types->mapping, header.hdr_len);
    in = cursor_at(body, header.str_off);
    types->names = cursor_take(&in, header.str_len);
    if (header.magic != BTF_MAGIC || !types->names.left || types->names.next[types->names.left - 1])
        return false;
    in = cursor_at(body, header.type_off);
    for (in = cursor_take(&in, header.type_len); in.left;) {
        const struct btf_type *type = (const void *)cursor_take(&in, sizeof(*type)).next;
        if (in.failed || btf_kind(type) >= ARRAY_LEN(tails))
            return false;
        cursor_skip(&in, tails[btf_kind(type)].once + tails[btf_kind(type)].each * btf_vlen(type));
        vec_push(&types->list, type);
    }
    return !in.failed;
}

/* For a kernel that is too old to map the file, or so new that it has other kinds of types. */
static bool index_by_libbpf(struct kernel_types *types)
{
    types->parsed = btf__parse_raw(KERNEL_TYPES_PATH);
    types->list.len = 0;
    for (uint32_t id = 1; types->parsed && id < btf__type_cnt(types->parsed); id++)
        vec_push(&types->list, btf__type_by_id(types->parsed, id));
    return types->parsed;
}

struct kernel_types *kernel_types_load(void)
{
    struct kernel_types *types = alloc_one(struct kernel_types);
    types->mapping = map_file();
    if (index_mapping(types) || index_by_libbpf(types))
        return types;
    int cause = errno;
    kernel_types_free(types);
    errno = cause;
    return NULL;
}

void kernel_types_free(struct kernel_types *types)
{
    if (!types)
        return;
    if (types->mapping.left)
        munmap((void *)types->mapping.next, types->mapping.left);
    btf__free(types->parsed);
    vec_free(&types->list);
    free(types);
}

const struct btf_type *kernel_types_at(const struct kernel_types *types, uint32_t id)
{
    return id && id <= types->list.len ? types->list.items[id - 1] : NULL;
}

const char *kernel_types_name(const struct kernel_types *types, uint32_t name_offset)
{
    if (types->parsed)
        return btf__name_by_offset(types->parsed, name_offset) ?: "";
    return name_offset < types->names.left ? (const char *)types->names.next + name_offset : "";
}

static bool has_type(const struct kernel_types *types, uint16_t kind, const char *name)
{
    vec_for_each(type, &types->list)
        if (btf_kind(*type) == kind &&
            strcmp(kernel_types_name(types, (*type)->name_off), name) == 0)
            return true;
    return false;
}

bool kernel_types_has_function(const struct kernel_types *types, const char *name)
{
    return has_type(types, BTF_KIND_FUNC, name);
}

bool kernel_types_has_tracepoint(const struct kernel_types *types, const char *name)
{
    AUTO_FREE char *handler_type = alloc_printf("btf_trace_%s", name);
    return has_type(types, BTF_KIND_TYPEDEF, handler_type);
}
