/* Searches the symbol tables, by their hash where there is one. */
#include "binary/exports.h"

#include <limits.h>

#include "base/text.h"

struct symbol_table {
    struct cursor entries, names;
};

static struct symbol_table symbol_table_of(const struct binary *binary, uint32_t type)
{
    const GElf_Shdr *section = binary_find_section_of_type(binary, type);
    return (struct symbol_table){
        binary_section_bytes(binary, section),
        binary_section_bytes(binary, section ? binary_section_at(binary, section->sh_link) : NULL),
    };
}

static bool has_name(const struct symbol_table *table, const Elf64_Sym *symbol, const char *name)
{
    struct cursor text = cursor_at(table->names, symbol->st_name);
    size_t size = strlen(name) + 1;
    return text.left >= size && memcmp(text.next, name, size) == 0;
}

static bool defines(const struct symbol_table *table, uint64_t index, const char *name,
                    struct binary_symbol *found)
{
    Elf64_Sym symbol;
    struct cursor entry = cursor_at(table->entries, index * sizeof(symbol));
    cursor_read(&entry, &symbol, sizeof(symbol));
    if (symbol.st_shndx == SHN_UNDEF || !has_name(table, &symbol, name))
        return false;
    *found = (struct binary_symbol){ symbol.st_value, symbol.st_size };
    return true;
}

static bool search(const struct symbol_table *table, const char *name, struct binary_symbol *found)
{
    for (size_t i = 0; i < table->entries.left / sizeof(Elf64_Sym); i++) {
        if (defines(table, i, name, found))
            return true;
    }
    return false;
}

static bool search_by_hash(const struct symbol_table *table, struct cursor in, const char *name,
                           struct binary_symbol *found)
{
    uint32_t hash = 5381;
    for (const char *c = name; *c; c++)
        hash = hash * 33 + (uint8_t)*c;
    uint64_t bucket_count = cursor_u32(&in), first_index = cursor_u32(&in);
    uint64_t filter_words = cursor_u32(&in);
    cursor_skip(&in, sizeof(uint32_t) + filter_words * sizeof(uint64_t));
    if (!bucket_count)
        return false;
    struct cursor bucket = cursor_at(in, hash % bucket_count * sizeof(uint32_t));
    uint64_t index = cursor_u32(&bucket);
    if (index < first_index)
        return false;

    struct cursor chain = cursor_at(in, (bucket_count + index - first_index) * sizeof(uint32_t));
    for (; chain.left; index++) {
        uint32_t link = cursor_u32(&chain);
        if ((link | 1) == (hash | 1) && defines(table, index, name, found))
            return true;
        if (link & 1)
            break;
    }
    return false;
}

bool binary_find_export(const struct binary *binary, const char *name, struct binary_symbol *found)
{
    struct symbol_table table = symbol_table_of(binary, SHT_DYNSYM);
    const GElf_Shdr *hashes = binary_find_section_of_type(binary, SHT_GNU_HASH);
    return hashes ? search_by_hash(&table, binary_section_bytes(binary, hashes), name, found)
                  : search(&table, name, found);
}

bool binary_find_local(const struct binary *binary, const char *name, struct binary_symbol *found)
{
    struct symbol_table table = symbol_table_of(binary, SHT_SYMTAB);
    return search(&table, name, found);
}

bool binary_imports_any(const struct binary *binary, const char *const *names, size_t count)
{
    struct symbol_table table = symbol_table_of(binary, SHT_DYNSYM);
    for (struct cursor in = table.entries; in.left >= sizeof(Elf64_Sym);) {
        Elf64_Sym symbol;
        cursor_read(&in, &symbol, sizeof(symbol));
        for (size_t i = 0; i < count && symbol.st_shndx == SHN_UNDEF; i++)
            if (has_name(&table, &symbol, names[i]))
                return true;
    }
    return false;
}

static bool next_dynamic_entry(struct cursor *in, Elf64_Dyn *entry)
{
    cursor_read(in, entry, sizeof(*entry));
    return entry->d_tag != DT_NULL;
}

bool binary_needs_library(const struct binary *binary, const char *prefix)
{
    struct cursor names = symbol_table_of(binary, SHT_DYNSYM).names;
    struct cursor in =
        binary_section_bytes(binary, binary_find_section_of_type(binary, SHT_DYNAMIC));
    for (Elf64_Dyn entry; next_dynamic_entry(&in, &entry);) {
        if (entry.d_tag != DT_NEEDED)
            continue;
        struct cursor name = cursor_at(names, entry.d_un.d_val);
        /* A file that is all one name must not cost its size for each entry. */
        name = cursor_take(&name, name.left < PATH_MAX ? name.left : PATH_MAX);
        if (text_starts_with(text_basename(cursor_string(&name)), prefix))
            return true;
    }
    return false;
}

uint64_t binary_dynamic_slot(const struct binary *binary, int64_t tag)
{
    const GElf_Shdr *section = binary_find_section_of_type(binary, SHT_DYNAMIC);
    if (!section)
        return 0;
    struct cursor in = binary_section_bytes(binary, section);
    uint64_t vaddr = section->sh_addr;
    for (Elf64_Dyn entry; next_dynamic_entry(&in, &entry); vaddr += sizeof(entry)) {
        if (entry.d_tag == tag)
            return vaddr + offsetof(Elf64_Dyn, d_un);
    }
    return 0;
}
