/* Copies a part of the kernel's BTF with its true offsets and sizes. Pointers lead nowhere in the
 * copy. */
#include "kernel/used_types.h"

#include <bpf/btf.h>
#include <bpf/libbpf.h>

#include "base/interner.h"
#include "base/map.h"
#include "base/scope.h"

struct extract {
    const struct kernel_types *kernel;
    struct btf *copy;
    struct interner struct_names, member_names;
    struct map copied; /* from the kernel's id to the copy's */
};

static void collect_names(struct extract *extract, const struct btf *local)
{
    for (uint32_t id = 1; id < btf__type_cnt(local); id++) {
        const struct btf_type *type = btf__type_by_id(local, id);
        if (!btf_is_composite(type))
            continue;
        /* "name___variant" is matched as "name". */
        const char *name = btf__name_by_offset(local, type->name_off);
        const char *variant = strstr(name, "___");
        if (*name)
            interner_add(&extract->struct_names, name,
                         variant ? (size_t)(variant - name) : strlen(name));
        for (int i = 0; i < btf_vlen(type); i++)
            interner_add_text(&extract->member_names,
                              btf__name_by_offset(local, btf_members(type)[i].name_off));
    }
    /* A member may lie within one that has no name. */
    interner_add_text(&extract->member_names, "");
}

static bool is_among(const struct interner *names, const char *name)
{
    uint32_t id;
    return interner_find(names, name, strlen(name), &id);
}

static int copy_type(struct extract *extract, uint32_t id);

static int copy_composite(struct extract *extract, const struct btf_type *type, const char *name)
{
    /* A struct's members must directly follow it, so their types come first. */
    const struct btf_member *members = btf_members(type);
    AUTO(vec_release) VEC(int) member_types = { 0 };
    for (int i = 0; i < btf_vlen(type); i++) {
        bool is_used = is_among(&extract->member_names,
                                kernel_types_name(extract->kernel, members[i].name_off));
        vec_push(&member_types, is_used ? copy_type(extract, members[i].type) : 0);
    }
    int id = btf_is_union(type) ? btf__add_union(extract->copy, name, type->size)
                                : btf__add_struct(extract->copy, name, type->size);
    for (uint32_t i = 0; i < member_types.len && id > 0; i++) {
        int result = member_types.items[i];
        if (result > 0)
            result = btf__add_field(
                extract->copy, kernel_types_name(extract->kernel, members[i].name_off), result,
                btf_member_bit_offset(type, i), btf_member_bitfield_size(type, i));
        if (result < 0)
            return result;
    }
    return id;
}

static int copy_array(struct extract *extract, const struct btf_array *array)
{
    int index = copy_type(extract, array->index_type), element = copy_type(extract, array->type);
    return index < 0 || element < 0 ? -EINVAL
                                    : btf__add_array(extract->copy, index, element, array->nelems);
}

/* Returns its id in the copy, 0 for a kind that BPF does not read, or a negative errno. Typedefs
 * and qualifiers are left out. */
static int copy_type(struct extract *extract, uint32_t id)
{
    const struct btf_type *type = kernel_types_at(extract->kernel, id);
    if (!type)
        return -EINVAL;
    if (btf_is_mod(type) || btf_is_typedef(type))
        return copy_type(extract, type->type);
    const struct map_entry *known = map_find(&extract->copied, id);
    if (known)
        return (int)known->value;

    const char *name = kernel_types_name(extract->kernel, type->name_off);
    int copy = 0;
    if (btf_is_composite(type))
        copy = copy_composite(extract, type, name);
    else if (btf_is_array(type))
        copy = copy_array(extract, btf_array(type));
    else if (btf_is_ptr(type))
        copy = btf__add_ptr(extract->copy, 0);
    else if (btf_is_int(type))
        copy = btf__add_int(extract->copy, name, type->size, btf_int_encoding(type));
    else if (btf_is_any_enum(type))
        copy = btf__add_enum(extract->copy, name, type->size);
    map_insert(&extract->copied, id, NULL)->value = (uint64_t)copy;
    return copy;
}

int used_types_write(const struct kernel_types *kernel, struct bpf_object *const *objects,
                     size_t count, int fd)
{
    struct extract extract = { .kernel = kernel, .copy = btf__new_empty() };
    if (!extract.copy)
        return -ENOMEM;
    for (size_t i = 0; i < count; i++)
        collect_names(&extract, bpf_object__btf(objects[i]));
    int result = 0;
    const struct btf_type *type;
    for (uint32_t id = 1; result >= 0 && (type = kernel_types_at(kernel, id)); id++) {
        if (btf_is_composite(type) &&
            is_among(&extract.struct_names, kernel_types_name(kernel, type->name_off)))
            result = copy_type(&extract, id);
    }
    uint32_t size;
    const void *bytes = btf__raw_data(extract.copy, &size);
    if (result >= 0)
        result = bytes && write(fd, bytes, size) == (ssize_t)size ? 0 : -errno;
    btf__free(extract.copy);
    interner_free(&extract.struct_names);
    interner_free(&extract.member_names);
    map_free(&extract.copied);
    return result;
}
