/* Decodes the few x86-64 instructions that GNU ld, gold, lld and mold build stubs from. */
#include "binary/stubs.h"

#include "base/text.h"
#include "binary/fde_index.h"

#define ENDBR64 "\xf3\x0f\x1e\xfa"
#define MOVE_TO_R11D "\x41\xbb"
#define BND_PREFIX "\xf2"
#define JUMP_THROUGH_SLOT "\xff\x25"
#define PUSH "\x68"
#define JUMP "\xe9"
#define JUMP_SHORT "\xeb"

enum {
    STUB_BYTES = 16,
    SHORT_STUB_BYTES = 8,
    MAX_SEARCHED_RELOCATIONS = 1 << 19,
};

static bool skip_opcode(struct cursor *code, const char *opcode)
{
    size_t size = strlen(opcode);
    if (code->left < size || memcmp(code->next, opcode, size) != 0)
        return false;
    cursor_skip(code, size);
    return true;
}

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

static bool find_relocation(const struct binary *binary, uint64_t slot_vaddr, struct budget *budget,
                            Elf64_Rela *found)
{
    return search_relocations(binary_section(binary, ".rela.plt", NULL), slot_vaddr, budget,
                              found) ||
           search_relocations(binary_section(binary, ".rela.dyn", NULL), slot_vaddr, budget, found);
}

/* The relocation that says where the stub at this address leads, if a stub starts there. */
static bool decode_stub(const struct binary *binary, uint64_t vaddr, struct budget *budget,
                        Elf64_Rela *relocation)
{
    struct cursor start = binary_bytes_at(binary, vaddr), code = start;
    bool has_landing_pad = skip_opcode(&code, ENDBR64);
    if (has_landing_pad && skip_opcode(&code, PUSH)) { /* the lazy half of a stub in .plt.sec */
        *relocation = relocation_at(binary_section(binary, ".rela.plt", NULL), cursor_u32(&code));
        return relocation->r_offset != 0;
    }
    if (skip_opcode(&code, MOVE_TO_R11D))
        cursor_u32(&code);
    skip_opcode(&code, BND_PREFIX);
    if (!skip_opcode(&code, JUMP_THROUGH_SLOT))
        return false;
    int32_t distance = (int32_t)cursor_u32(&code);
    uint64_t next_vaddr = vaddr + (start.left - code.left);
    return find_relocation(binary, next_vaddr + (uint64_t)distance, budget, relocation);
}

bool plt_find_stub(const struct binary *binary, uint64_t vaddr, struct budget *budget,
                   struct plt_stub *stub)
{
    const GElf_Shdr *section = plt_section_at(binary, vaddr);
    if (!section || binary_header(binary)->e_machine != EM_X86_64)
        return false;
    *stub = (struct plt_stub){ .start_vaddr = section->sh_addr };
    /* Linkers do not all state the size of a stub. */
    for (uint64_t size = SHORT_STUB_BYTES; size <= STUB_BYTES; size *= 2) {
        uint64_t start_vaddr = vaddr - (vaddr - section->sh_addr) % size;
        Elf64_Rela relocation;
        if (!decode_stub(binary, start_vaddr, budget, &relocation))
            continue;
        stub->start_vaddr = start_vaddr;
        if (ELF64_R_SYM(relocation.r_info))
            stub->target = symtab_dynamic_name(binary, ELF64_R_SYM(relocation.r_info));
        else
            stub->resolver_vaddr = (uint64_t)relocation.r_addend;
        break;
    }
    return true;
}

/* Where the code at `vaddr` jumps at once, or 0. */
static uint64_t jump_target(const struct binary *binary, uint64_t vaddr)
{
    struct cursor start = binary_bytes_at(binary, vaddr), code = start;
    skip_opcode(&code, ENDBR64);
    int64_t distance;
    if (skip_opcode(&code, JUMP))
        distance = (int32_t)cursor_u32(&code);
    else if (skip_opcode(&code, JUMP_SHORT))
        distance = (int64_t)(cursor_u8(&code) ^ 0x80) - 0x80;
    else
        return 0;
    return vaddr + (start.left - code.left) + (uint64_t)distance;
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
        if (jump_target(vdso, symbol.st_value) == inner.start_vaddr)
            entry_vaddr = symbol.st_value;
    }
    return entry_vaddr;
}
