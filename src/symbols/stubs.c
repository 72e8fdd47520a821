/* A stub is named after the relocation of the pointer that it jumps through. */
#include "symbols/stubs.h"

#include "base/text.h"
#include "binary/fde_index.h"
#include "unwind/arch.h"

enum {
    MAX_READINGS = 2,
    MAX_SEARCHED_RELOCATIONS = 1 << 19,
};

static const GElf_Shdr *plt_section_at(const struct binary *binary, uint64_t vaddr)
{
    const GElf_Shdr *section;
    for (size_t i = 0; (section = binary_section_at(binary, i)); i++) {
        if (vaddr - section->sh_addr >= section->sh_size || !(section->sh_flags & SHF_EXECINSTR))
            continue;
        const char *name = binary_section_name(binary, section);
        return text_starts_with(name, ".plt") || strcmp(name, ".iplt") == 0 ? section : NULL;
    }
    return NULL;
}

static Elf64_Rela relocation_at(struct cursor table, size_t index)
{
    Elf64_Rela relocation;
    table = cursor_at(table, index * sizeof(relocation));
    cursor_read(&table, &relocation, sizeof(relocation));
    return relocation;
}

static bool search_relocations(struct cursor table, uint64_t slot_vaddr, struct budget *budget,
                               Elf64_Rela *found)
{
    /* From the end, since the many relative ones come first. */
    size_t count = table.left / sizeof(*found);
    for (size_t i = 1; i <= count && i <= MAX_SEARCHED_RELOCATIONS && budget_allows(budget, 1);
         i++) {
        *found = relocation_at(table, count - i);
        if (found->r_offset == slot_vaddr)
            return true;
    }
    return false;
}

/* The relocation that says where the stub leads. */
static bool find_relocation(const struct binary *binary, const struct stub_code *code,
                            struct budget *budget, Elf64_Rela *found)
{
    struct cursor table = binary_section(binary, ".rela.plt", NULL);
    if (code->has_index) {
        *found = relocation_at(table, code->relocation_index);
        return found->r_offset != 0;
    }
    return search_relocations(table, code->slot_vaddr, budget, found) ||
           search_relocations(binary_section(binary, ".rela.dyn", NULL), code->slot_vaddr, budget,
                              found);
}

bool plt_find_stub(const struct binary *binary, uint64_t vaddr, struct budget *budget,
                   struct plt_stub *stub)
{
    const GElf_Shdr *section = plt_section_at(binary, vaddr);
    if (!section || binary_header(binary)->e_machine != ARCH_ELF_MACHINE)
        return false;
    *stub = (struct plt_stub){ .start_vaddr = section->sh_addr };
    struct stub_code readings[MAX_READINGS];
    size_t count = arch_read_stub(binary, section->sh_addr, vaddr, readings, MAX_READINGS);
    for (size_t i = 0; i < count; i++) {
        Elf64_Rela relocation;
        if (!find_relocation(binary, &readings[i], budget, &relocation))
            continue;
        stub->start_vaddr = readings[i].start_vaddr;
        if (ELF64_R_SYM(relocation.r_info))
            stub->target = symtab_dynamic_name(binary, ELF64_R_SYM(relocation.r_info));
        else
            stub->resolver_vaddr = (uint64_t)relocation.r_addend;
        break;
    }
    return true;
}

uint64_t vdso_entry_of(struct binary *vdso, uint64_t vaddr)
{
    struct fde_range inner;
    if (!fde_index_find(vdso, vaddr, &inner))
        return vaddr;
    uint64_t entry_vaddr = vaddr;
    for (struct cursor in = binary_section(vdso, ".dynsym", NULL); in.left;) {
        Elf64_Sym symbol;
        cursor_read(&in, &symbol, sizeof(symbol));
        if (ELF64_ST_TYPE(symbol.st_info) != STT_FUNC)
            continue;
        if (symbol.st_value == inner.start_vaddr)
            return vaddr;
        if (arch_jump_target(vdso, symbol.st_value) == inner.start_vaddr)
            entry_vaddr = symbol.st_value;
    }
    return entry_vaddr;
}
