/* The layouts are those of pcHeader and moduledata in Go's runtime/symtab.go. */
#include "runtime/go/module.h"

#include "base/vec.h"
#include "runtime/go/abi.h"
#include "runtime/go/version.h"

enum {
    MAX_SEARCHED_BYTES = 512 << 20,
    MAX_CANDIDATES = 64,
    /* Words of moduledata. It begins with pointers to the header and to the names. */
    MODULE_MIN_PC = 20,
    MODULE_MAX_PC = 21,
    MODULE_TEXT = 22,
    MODULE_FUNCDATA_1_18 = 38,
    MODULE_FUNCDATA_1_20 = 40,
    MODULE_FUNCDATA_1_27 = 43,
};

struct header {
    uint64_t vaddr, names_vaddr;
};

static bool read_header(const struct binary *binary, uint64_t vaddr, struct header *header,
                        struct go_module *module)
{
    const struct cursor table = binary_bytes_at(binary, vaddr);
    struct cursor in = table;
    uint32_t magic = cursor_u32(&in);
    /* Two zeros, the least size of an instruction, and that of a pointer. */
    if (cursor_u32(&in) != (0x08000000 | GO_CODE_UNIT << 16) ||
        (magic != 0xfffffffa && magic != 0xfffffff0 && magic != 0xfffffff1))
        return false;
    *module = (struct go_module){
        .layout = magic == 0xfffffffa   ? GO_1_16
                  : magic == 0xfffffff0 ? GO_1_18
                                        : GO_1_20,
    };
    uint64_t function_count = cursor_u64(&in);
    cursor_u64(&in); /* the count of files */
    if (module->layout >= GO_1_18)
        module->text_vaddr = cursor_u64(&in);
    uint64_t names_offset = cursor_u64(&in);
    *header = (struct header){ vaddr, vaddr + names_offset };
    module->names = cursor_at(table, names_offset);
    module->units = cursor_at(table, cursor_u64(&in));
    module->paths = cursor_at(table, cursor_u64(&in));
    module->values = cursor_at(table, cursor_u64(&in));
    module->functions = cursor_at(table, cursor_u64(&in));
    module->function_count = (uint32_t)function_count;
    return !in.failed && !module->names.failed && !module->values.failed && function_count &&
           function_count < module->functions.left / 8;
}

/* The next place where `pattern` stands in `haystack`, a part of the file, which is advanced. */
static bool search(const struct binary *binary, struct cursor *haystack, const void *pattern,
                   size_t size, uint64_t *vaddr)
{
    if (haystack->left > MAX_SEARCHED_BYTES)
        haystack->left = MAX_SEARCHED_BYTES;
    const uint8_t *found =
        haystack->left ? memmem(haystack->next, haystack->left, pattern, size) : NULL;
    if (!found)
        return false;
    cursor_skip(haystack, (size_t)(found - haystack->next) + 1);
    return binary_vaddr_of_offset(binary, (size_t)(found - binary_bytes(binary).next), vaddr);
}

static bool find_header(const struct binary *binary, struct header *header,
                        struct go_module *module)
{
    uint64_t vaddr;
    if (!binary_section(binary, ".gopclntab", &vaddr).failed ||
        !binary_section(binary, ".data.rel.ro.gopclntab", &vaddr).failed)
        return read_header(binary, vaddr, header, module);
    if (!go_built(binary))
        return false;

    /* An external linker merges the tables into another section. */
    static const uint8_t after_version[] = { 0xff, 0xff, 0xff, 0, 0, GO_CODE_UNIT, 8 };
    struct cursor rest = binary_section(binary, ".data.rel.ro", NULL);
    if (rest.failed)
        rest = binary_bytes(binary);
    for (int i = 0; i < MAX_CANDIDATES; i++)
        if (search(binary, &rest, after_version, sizeof(after_version), &vaddr) &&
            read_header(binary, vaddr - 1, header, module))
            return true;
    return false;
}

static struct cursor relocations(const struct binary *binary)
{
    struct cursor table = binary_section(binary, ".rela.dyn", NULL);
    return table.left <= MAX_SEARCHED_BYTES ? table : (struct cursor){ .failed = true };
}

/*
 * Of a pointer that the loader relocates, only the relocation is sure to have the value. lld leaves
 * the word itself as zero, and GNU ld for arm64 may add the offset to it twice.
 */
static uint64_t read_pointer(const struct binary *binary, uint64_t vaddr)
{
    struct cursor in = binary_bytes_at(binary, vaddr);
    uint64_t value = cursor_u64(&in);
    for (in = relocations(binary); in.left;) {
        Elf64_Rela relocation;
        cursor_read(&in, &relocation, sizeof(relocation));
        if (relocation.r_offset == vaddr &&
            (!value || ELF64_R_TYPE(relocation.r_info) == ARCH_RELATIVE_RELOCATION))
            return (uint64_t)relocation.r_addend;
    }
    return value;
}

static bool find_moduledata(const struct binary *binary, const struct header *header,
                            uint64_t *vaddr)
{
    if (!binary_section(binary, ".go.module", vaddr).failed)
        return true;
    const uint64_t first_words[] = { header->vaddr, header->names_vaddr };
    struct cursor data = binary_section(binary, ".noptrdata", NULL);
    if (data.failed)
        data = binary_bytes(binary);
    if (search(binary, &data, first_words, sizeof(first_words), vaddr))
        return true;

    int candidates = 0;
    for (struct cursor in = relocations(binary); in.left && candidates < MAX_CANDIDATES;) {
        Elf64_Rela relocation;
        cursor_read(&in, &relocation, sizeof(relocation));
        if ((uint64_t)relocation.r_addend != header->vaddr)
            continue;
        candidates++;
        *vaddr = relocation.r_offset;
        if (read_pointer(binary, *vaddr + 8) == header->names_vaddr)
            return true;
    }
    return false;
}

/* The runtime makes the same check when it starts. */
static bool spans_functions(const struct binary *binary, uint64_t vaddr,
                            const struct go_module *module)
{
    struct cursor first = module->functions;
    struct cursor end = cursor_at(first, (uint64_t)module->function_count * 8);
    return read_pointer(binary, vaddr + MODULE_MIN_PC * 8) ==
               module->text_vaddr + cursor_u32(&first) &&
           read_pointer(binary, vaddr + MODULE_MAX_PC * 8) == module->text_vaddr + cursor_u32(&end);
}

bool go_module_find(const struct binary *binary, struct go_module *module)
{
    struct header header;
    if (!find_header(binary, &header, module))
        return false;
    if (module->layout == GO_1_16)
        return true;
    uint64_t vaddr;
    if (!find_moduledata(binary, &header, &vaddr))
        return module->text_vaddr != 0;
    module->text_vaddr = read_pointer(binary, vaddr + MODULE_TEXT * 8);
    if (module->layout == GO_1_18) {
        module->funcdata_guesses[0] = read_pointer(binary, vaddr + MODULE_FUNCDATA_1_18 * 8);
    } else {
        module->funcdata_guesses[0] = read_pointer(binary, vaddr + MODULE_FUNCDATA_1_20 * 8);
        module->funcdata_guesses[1] = read_pointer(binary, vaddr + MODULE_FUNCDATA_1_27 * 8);
    }
    return module->text_vaddr && spans_functions(binary, vaddr, module);
}
