/* The slot's relocation names the function. */
#include "binary/stub_target.h"

#include "base/alloc.h"
#include "base/scope.h"
#include "binary/exports.h"
#include "binary/symtab.h"

enum {
    MAX_RELOCATIONS = 4096,
};

uint64_t stub_own_target(const struct binary *binary, uint64_t slot_vaddr)
{
    struct cursor table = binary_section(binary, ".rela.plt", NULL);
    for (int i = 0; i < MAX_RELOCATIONS && table.left >= sizeof(Elf64_Rela); i++) {
        Elf64_Rela relocation;
        cursor_read(&table, &relocation, sizeof(relocation));
        if (relocation.r_offset != slot_vaddr)
            continue;
        struct symbol symbol = symtab_dynamic_name(binary, ELF64_R_SYM(relocation.r_info));
        AUTO_FREE char *name = alloc_printf("%.*s", (int)symbol.name_size, symbol.name ?: "");
        struct binary_symbol found;
        return symbol.name_size && binary_find_export(binary, name, &found) ? found.vaddr : 0;
    }
    return 0;
}
