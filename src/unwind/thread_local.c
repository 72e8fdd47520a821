/* A library has a slot for each variable, which a relocation names. A program may do without. */
#include "unwind/thread_local.h"

#include "arch_abi.h"
#include "base/vec.h"
#include "binary/exports.h"

static bool is_variable(const struct binary *binary, const GElf_Shdr *relocations, uint64_t index,
                        const char *wanted)
{
    const GElf_Shdr *table = binary_section_at(binary, relocations->sh_link);
    if (!wanted || !table)
        return !wanted && index == STN_UNDEF;
    struct cursor symbol =
        cursor_at(binary_section_bytes(binary, table), index * sizeof(Elf64_Sym));
    struct cursor names = binary_section_bytes(binary, binary_section_at(binary, table->sh_link));
    struct cursor name = cursor_at(names, cursor_u32(&symbol));
    return strcmp(cursor_string(&name), wanted) == 0;
}

static bool find_slot(const struct binary *binary, const char *name, struct tls_place *place)
{
    static const char *const sections[] = { ".rela.dyn", ".rela.plt" };
    for (size_t i = 0; i < ARRAY_LEN(sections); i++) {
        const GElf_Shdr *section = binary_find_section(binary, sections[i]);
        for (struct cursor in = binary_section_bytes(binary, section); in.left;) {
            Elf64_Rela entry;
            cursor_read(&in, &entry, sizeof(entry));
            uint64_t type = ELF64_R_TYPE(entry.r_info);
            place->addr = entry.r_offset;
            place->model = type == ARCH_TLS_OFFSET_RELOCATION       ? TLS_OFFSET
                           : type == ARCH_TLS_MODULE_RELOCATION     ? TLS_MODULE
                           : type == ARCH_TLS_DESCRIPTOR_RELOCATION ? TLS_DESCRIPTOR
                                                                    : TLS_CONSTANT;
            if (place->model == TLS_CONSTANT ||
                !is_variable(binary, section, ELF64_R_SYM(entry.r_info), name))
                continue;
            struct cursor offset = binary_bytes_at(binary, entry.r_offset + sizeof(uint64_t));
            if (!name)
                place->block_offset =
                    place->model == TLS_MODULE ? cursor_u64(&offset) : (uint64_t)entry.r_addend;
            return true;
        }
    }
    return false;
}

bool tls_find_place(const struct binary *binary, const char *name, struct tls_place *place)
{
    const GElf_Phdr *block = binary_find_segment(binary, PT_TLS);
    struct binary_symbol symbol = { 0 };
    if (!block || (name && !binary_find_export(binary, name, &symbol)))
        return false;
    place->block_offset = symbol.vaddr;
    place->is_musl =
        binary_needs_library(binary, "libc.") && !binary_needs_library(binary, "libc.so.6");
    if (find_slot(binary, name, place))
        return true;
    place->model = TLS_CONSTANT;
    place->addr =
        symbol.vaddr + ARCH_MAIN_TLS_OFFSET(block->p_vaddr, block->p_memsz, block->p_align ?: 1);
    return binary_header(binary)->e_type == ET_EXEC || binary_debug_slot(binary);
}
