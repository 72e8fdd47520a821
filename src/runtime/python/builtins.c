/* Scans the interpreter's data for rows that are shaped like a PyMethodDef. */
#include "runtime/python/builtins.h"

#include <ctype.h>

#include "base/alloc.h"
#include "base/interner.h"
#include "base/map.h"
#include "base/scope.h"

#include "arch_abi.h"

enum {
    MAX_DATA_SIZE = 64 << 20,
    MAX_NAME_SIZE = 64,
    BINDING_FLAGS = 0x70, /* METH_CLASS, METH_STATIC and METH_COEXIST */
};

struct method_def {
    uint64_t name, function, flags, doc;
};

struct python_builtins {
    struct interner names;
    struct map name_by_vaddr;
};

/* The combinations of METH_VARARGS, METH_FASTCALL and the others that CPython accepts. */
static bool is_calling_convention(uint64_t flags)
{
    flags &= ~(uint64_t)BINDING_FLAGS;
    return flags == 0x1 || flags == 0x3 || flags == 0x4 || flags == 0x8 || flags == 0x80 ||
           flags == 0x82 || flags == 0x282;
}

/* The length of the identifier that `in` starts with and a NUL ends, or 0. */
static size_t identifier_length(struct cursor in)
{
    for (size_t length = 0; length < in.left && length < MAX_NAME_SIZE; length++) {
        if (!isalnum(in.next[length]) && in.next[length] != '_')
            return in.next[length] ? 0 : length;
    }
    return 0;
}

static void add_method(struct python_builtins *builtins, const struct binary *binary,
                       const struct method_def *method)
{
    struct cursor name = binary_bytes_at(binary, method->name);
    size_t length = identifier_length(name);
    if (!length || !method->function)
        return;
    uint32_t id = interner_add(&builtins->names, name.next, length);
    bool added;
    struct map_entry *entry = map_insert(&builtins->name_by_vaddr, method->function, &added);
    entry->value = added || entry->value == id ? id : interner_add_text(&builtins->names, "");
}

/* A linker may leave a pointer's value to its relocation alone. */
static void relocate(const struct binary *binary, uint64_t vaddr, uint8_t *data, size_t size)
{
    struct cursor in = binary_section(binary, ".rela.dyn", NULL);
    while (in.left >= sizeof(Elf64_Rela)) {
        Elf64_Rela entry;
        cursor_read(&in, &entry, sizeof(entry));
        uint64_t offset = entry.r_offset - vaddr;
        if (ELF64_R_TYPE(entry.r_info) == ARCH_RELATIVE_RELOCATION && offset < size &&
            size - offset >= sizeof(entry.r_addend))
            memcpy(data + offset, &entry.r_addend, sizeof(entry.r_addend));
    }
}

static void scan_section(struct python_builtins *builtins, const struct binary *binary,
                         const char *name)
{
    uint64_t vaddr;
    struct cursor in = binary_section(binary, name, &vaddr);
    if (!in.left || in.left > MAX_DATA_SIZE)
        return;
    AUTO_FREE uint8_t *data = alloc_copy(in.next, in.left);
    relocate(binary, vaddr, data, in.left);
    for (size_t at = 0; at + sizeof(struct method_def) <= in.left; at += sizeof(uint64_t)) {
        struct method_def method;
        memcpy(&method, data + at, sizeof(method));
        if (is_calling_convention(method.flags))
            add_method(builtins, binary, &method);
    }
}

struct python_builtins *python_builtins_new(const struct binary *binary)
{
    struct python_builtins *builtins = alloc_one(struct python_builtins);
    scan_section(builtins, binary, ".data");
    scan_section(builtins, binary, ".data.rel.ro");
    return builtins;
}

void python_builtins_free(struct python_builtins *builtins)
{
    if (!builtins)
        return;
    interner_free(&builtins->names);
    map_free(&builtins->name_by_vaddr);
    free(builtins);
}

const char *python_builtins_name(const struct python_builtins *builtins, uint64_t vaddr)
{
    const struct map_entry *entry = map_find(&builtins->name_by_vaddr, vaddr);
    return entry ? interner_bytes(&builtins->names, (uint32_t)entry->value) : NULL;
}
