/* Passes once over a symbol table, and keeps the best symbol for each address. */
#include "binary/symtab.h"

#include "base/alloc.h"
#include "base/vec.h"
#include "binary/fde_index.h"

enum {
    VERSION_IS_HIDDEN = 0x8000,
    MAX_TABLE_BYTES = 256 << 20,
    MAX_HASH_TABLE_BYTES = 16 << 20,
    SYMBOLS_PER_DROP = 1 << 17, /* the pages read count as our memory until they are dropped */
};

struct table {
    struct cursor symbols, strings, versions;
    bool is_wide;
    bool is_full; /* it lists local functions too */
};

struct candidates {
    struct symbol covering;
    /* The last symbol to start after the address before this one. Hand-written code has no size. */
    struct symbol preceding;
    bool preceding_is_sizeless, preceding_is_from_full_table;
    struct symbol result;
};

struct symbol_search {
    struct binary *code;
    struct vaddr_list vaddrs;
    struct budget *budget;
    struct candidates *candidates;
};

static uint64_t dynamic_value(const struct binary *binary, int64_t tag)
{
    const GElf_Phdr *segment = binary_find_segment(binary, PT_DYNAMIC);
    if (!segment)
        return 0;
    struct cursor in = binary_bytes_at(binary, segment->p_vaddr);
    Elf64_Dyn entry;
    do
        cursor_read(&in, &entry, sizeof(entry));
    while (entry.d_tag != DT_NULL && entry.d_tag != tag);
    return entry.d_tag == tag ? entry.d_un.d_val : 0;
}

static struct cursor dynamic_bytes(const struct binary *binary, int64_t tag)
{
    uint64_t vaddr = dynamic_value(binary, tag);
    return vaddr ? binary_bytes_at(binary, vaddr) : (struct cursor){ .failed = true };
}

/* Only the hash tables give the count. In GNU's, the highest bucket's chain ends the table. */
static uint64_t count_dynamic_symbols(const struct binary *binary)
{
    struct cursor in = cursor_at(dynamic_bytes(binary, DT_HASH), 4);
    if (!in.failed)
        return cursor_u32(&in);
    in = dynamic_bytes(binary, DT_GNU_HASH);
    if (in.left > MAX_HASH_TABLE_BYTES)
        in.left = MAX_HASH_TABLE_BYTES;
    uint64_t bucket_count = cursor_u32(&in), first_hashed = cursor_u32(&in), last = 0;
    uint64_t filter_words = cursor_u32(&in);
    cursor_skip(&in, 4 + filter_words * 8);
    for (struct cursor buckets = cursor_take(&in, bucket_count * 4); buckets.left;) {
        uint32_t first = cursor_u32(&buckets);
        last = first > last ? first : last;
    }
    if (last < first_hashed)
        return 0;
    cursor_skip(&in, (last - first_hashed) * 4);
    while (!(cursor_u32(&in) & 1) && !in.failed)
        last++;
    return in.failed ? 0 : last + 1;
}

static struct table open_table(const struct binary *binary, uint32_t type)
{
    struct table table = {
        .is_wide = binary_header(binary)->e_ident[EI_CLASS] == ELFCLASS64,
        .is_full = type == SHT_SYMTAB,
    };
    const GElf_Shdr *section = binary_find_section_of_type(binary, type);
    if (section) {
        table.symbols = binary_section_bytes(binary, section);
        table.strings = binary_section_bytes(binary, binary_section_at(binary, section->sh_link));
        if (type == SHT_DYNSYM)
            table.versions =
                binary_section_bytes(binary, binary_find_section_of_type(binary, SHT_GNU_versym));
    } else if (type == SHT_DYNSYM && table.is_wide && !binary_section_at(binary, 1)) {
        struct cursor symbols = dynamic_bytes(binary, DT_SYMTAB);
        table.symbols = cursor_take(&symbols, count_dynamic_symbols(binary) * sizeof(Elf64_Sym));
        table.strings = dynamic_bytes(binary, DT_STRTAB);
        table.versions = dynamic_bytes(binary, DT_VERSYM);
    }
    return table;
}

static Elf64_Sym read_entry(const struct table *table, struct cursor *in)
{
    Elf64_Sym wide;
    if (table->is_wide) {
        cursor_read(in, &wide, sizeof(wide));
        return wide;
    }
    Elf32_Sym narrow;
    cursor_read(in, &narrow, sizeof(narrow));
    return (Elf64_Sym){ narrow.st_name,  narrow.st_info,  narrow.st_other,
                        narrow.st_shndx, narrow.st_value, narrow.st_size };
}

/* Reading a name touches a page of the strings, so this waits until the symbol matters. */
static struct symbol describe(const struct table *table, const Elf64_Sym *entry, size_t index)
{
    struct cursor text = cursor_at(table->strings, entry->st_name);
    if (!text.left)
        return (struct symbol){ 0 };
    const char *name = (const char *)text.next;
    size_t size =
        strnlen(name, text.left < SYMBOL_MAX_NAME_BYTES ? text.left : SYMBOL_MAX_NAME_BYTES);
    const char *at = memchr(name, '@', size);
    struct cursor version = cursor_at(table->versions, index * 2);
    bool is_exported = ELF64_ST_VISIBILITY(entry->st_other) != STV_HIDDEN;
    return (struct symbol){
        .name = name,
        .name_size = (uint32_t)(at ? (size_t)(at - name) : size),
        .binding = is_exported ? ELF64_ST_BIND(entry->st_info) : STB_LOCAL,
        .is_obsolete = (cursor_u16(&version) & VERSION_IS_HIDDEN) ||
                       (at && at + 1 < name + size && at[1] != '@'),
        .start_vaddr = entry->st_value,
        .end_vaddr = entry->st_value + entry->st_size,
    };
}

static size_t leading_underscores(const struct symbol *symbol)
{
    size_t count = 0;
    while (count < symbol->name_size && symbol->name[count] == '_')
        count++;
    return count;
}

/* Below zero if `a` is the alias that a programmer would write. It is a total order. */
static int compare_aliases(const struct symbol *a, const struct symbol *b, bool is_vdso)
{
    /* The vDSO's plain names would pass for the C library's wrappers, which call it. */
    int order = is_vdso ? COMPARE(a->binding == STB_WEAK, b->binding == STB_WEAK) : 0;
    if (!order)
        order = COMPARE(a->binding == STB_LOCAL, b->binding == STB_LOCAL);
    if (!order)
        order = COMPARE(leading_underscores(a), leading_underscores(b));
    if (!order)
        order = COMPARE(a->is_obsolete, b->is_obsolete);
    if (!order)
        order = COMPARE(a->binding == STB_WEAK, b->binding == STB_WEAK);
    if (!order)
        order = COMPARE(a->name_size, b->name_size);
    return order ? order : memcmp(a->name, b->name, a->name_size);
}

static bool is_better(const struct symbol_search *search, const struct symbol *symbol,
                      const struct symbol *best)
{
    if (!best->name || symbol->start_vaddr != best->start_vaddr)
        return !best->name || symbol->start_vaddr > best->start_vaddr;
    budget_allows(search->budget, symbol->name_size);
    return compare_aliases(symbol, best, binary_is_vdso(search->code)) < 0;
}

static bool names_code(const struct binary *file, const Elf64_Sym *entry)
{
    int type = ELF64_ST_TYPE(entry->st_info);
    if (entry->st_shndx == SHN_UNDEF || entry->st_shndx == SHN_ABS || !entry->st_name)
        return false;
    if (type != STT_NOTYPE)
        return type == STT_FUNC || type == STT_GNU_IFUNC;
    const GElf_Shdr *section = binary_section_at(file, entry->st_shndx);
    return section && (section->sh_flags & SHF_EXECINSTR);
}

static void offer_sized(struct symbol_search *search, const struct symbol *symbol, size_t first)
{
    for (size_t i = first; i < search->vaddrs.len && search->vaddrs.items[i] < symbol->end_vaddr &&
                           budget_allows(search->budget, 1);
         i++)
        if (is_better(search, symbol, &search->candidates[i].covering))
            search->candidates[i].covering = *symbol;
}

static void offer(struct symbol_search *search, const struct binary *file,
                  const struct table *table, const Elf64_Sym *entry, size_t index)
{
    size_t first = vaddr_list_seek(search->vaddrs, entry->st_value);
    if (first == search->vaddrs.len)
        return;
    struct candidates *nearest = &search->candidates[first];
    if (entry->st_size && entry->st_value >= nearest->preceding.start_vaddr) {
        nearest->preceding = (struct symbol){ .start_vaddr = entry->st_value };
        nearest->preceding_is_sizeless = false;
    }
    if (entry->st_size ? search->vaddrs.items[first] - entry->st_value >= entry->st_size
                       : entry->st_value < nearest->preceding.start_vaddr)
        return;

    struct symbol symbol = describe(table, entry, index);
    budget_allows(search->budget, symbol.name_size);
    if (!symbol.name_size)
        return;
    if (entry->st_size) {
        offer_sized(search, &symbol, first);
        return;
    }
    const GElf_Shdr *section = binary_section_at(file, entry->st_shndx);
    bool is_local_label = symbol.name[0] == '.' || symbol.name[0] == '$';
    bool marks_sized_function =
        !nearest->preceding_is_sizeless && nearest->preceding.start_vaddr == symbol.start_vaddr;
    if (is_local_label || marks_sized_function || !is_better(search, &symbol, &nearest->preceding))
        return;
    symbol.end_vaddr = section ? section->sh_addr + section->sh_size : UINT64_MAX;
    nearest->preceding = symbol;
    nearest->preceding_is_sizeless = true;
    nearest->preceding_is_from_full_table = table->is_full;
}

/* A symbol without a size must not lend its name to a stripped neighbour. */
static bool reaches(const struct symbol_search *search, const struct candidates *last,
                    uint64_t vaddr)
{
    const struct symbol *symbol = &last->preceding;
    if (!last->preceding_is_sizeless || vaddr >= symbol->end_vaddr)
        return false;
    struct fde_range range;
    if (fde_index_find(search->code, vaddr, &range))
        return range.start_vaddr <= symbol->start_vaddr;
    return last->preceding_is_from_full_table &&
           !fde_index_find(search->code, symbol->start_vaddr, &range);
}

static void settle(struct symbol_search *search)
{
    const struct candidates *last = search->candidates;
    for (size_t i = 0; i < search->vaddrs.len; i++) {
        struct candidates *here = &search->candidates[i];
        if (here->preceding.start_vaddr)
            last = here;
        here->result = here->covering;
        /* After half a table, the nearest symbol seen need not be the nearest there is. */
        if (!here->result.name && !search->budget->is_spent &&
            reaches(search, last, search->vaddrs.items[i]))
            here->result = last->preceding;
    }
}

typedef void entry_visitor(void *context, const struct binary *file, const struct table *table,
                           const Elf64_Sym *entry, size_t index);

/* Inlined, since it runs for millions of symbols. */
static inline __attribute__((always_inline)) void
visit_entries(const struct binary *file, struct budget *budget, entry_visitor *visit, void *context)
{
    /* A .symtab can have lost its global symbols, and MiniDebugInfo never has them. */
    static const uint32_t types[] = { SHT_SYMTAB, SHT_DYNSYM };
    for (size_t i = 0; i < ARRAY_LEN(types); i++) {
        struct table table = open_table(file, types[i]);
        struct cursor in = table.symbols;
        if (!budget_holds(budget, in.left, MAX_TABLE_BYTES))
            continue;
        for (size_t index = 0; in.left && budget_allows(budget, 4); index++) {
            Elf64_Sym entry = read_entry(&table, &in);
            if (index % SYMBOLS_PER_DROP == SYMBOLS_PER_DROP - 1)
                binary_drop_pages(file);
            visit(context, file, &table, &entry, index);
        }
    }
}

static void offer_if_code(void *search, const struct binary *file, const struct table *table,
                          const Elf64_Sym *entry, size_t index)
{
    if (names_code(file, entry))
        offer(search, file, table, entry, index);
}

void symbol_search_add(struct symbol_search *search, const struct binary *file)
{
    visit_entries(file, search->budget, offer_if_code, search);
    settle(search);
}

struct name_visit {
    symbol_visitor *visit;
    void *context;
    struct budget *budget;
    char name[SYMBOL_MAX_NAME_BYTES + 1];
};

static void visit_name(void *context, const struct binary *file, const struct table *table,
                       const Elf64_Sym *entry, size_t index)
{
    struct name_visit *visit = context;
    struct symbol symbol = describe(table, entry, index);
    if (!symbol.name_size || !budget_allows(visit->budget, symbol.name_size))
        return;
    memcpy(visit->name, symbol.name, symbol.name_size);
    visit->name[symbol.name_size] = '\0';
    visit->visit(visit->context, visit->name, symbol.name_size, ELF64_ST_TYPE(entry->st_info));
}

void symtab_visit_names(const struct binary *file, struct budget *budget, symbol_visitor *visit,
                        void *context)
{
    visit_entries(file, budget, visit_name, &(struct name_visit){ visit, context, budget });
}

struct variable_search {
    uint64_t vaddr;
    struct symbol best;
};

static void offer_if_variable(void *context, const struct binary *file, const struct table *table,
                              const Elf64_Sym *entry, size_t index)
{
    struct variable_search *search = context;
    if (ELF64_ST_TYPE(entry->st_info) != STT_OBJECT || entry->st_shndx == SHN_UNDEF ||
        search->vaddr - entry->st_value >= entry->st_size)
        return;
    struct symbol symbol = describe(table, entry, index);
    if (symbol.name_size &&
        (!search->best.name || compare_aliases(&symbol, &search->best, false) < 0))
        search->best = symbol;
}

struct symbol symtab_find_variable(const struct binary *file, uint64_t vaddr, struct budget *budget)
{
    struct variable_search search = { vaddr };
    visit_entries(file, budget, offer_if_variable, &search);
    return search.best;
}

struct function_visit {
    function_symbol_visitor *visit;
    void *context;
    struct budget *budget;
};

static void visit_function(void *context, const struct binary *file, const struct table *table,
                           const Elf64_Sym *entry, size_t index)
{
    const struct function_visit *visit = context;
    if (!entry->st_size || !names_code(file, entry))
        return;
    struct symbol symbol = describe(table, entry, index);
    if (symbol.name_size && budget_allows(visit->budget, 64 + symbol.name_size))
        visit->visit(visit->context, &symbol, ELF64_ST_TYPE(entry->st_info));
}

void symtab_visit_functions(const struct binary *file, struct budget *budget,
                            function_symbol_visitor *visit, void *context)
{
    visit_entries(file, budget, visit_function, &(struct function_visit){ visit, context, budget });
}

struct symbol_search *symbol_search_new(struct binary *code, struct vaddr_list vaddrs,
                                        struct budget *budget)
{
    struct symbol_search *search = alloc_one(struct symbol_search);
    *search = (struct symbol_search){ code, vaddrs, budget,
                                      alloc_zeroed(vaddrs.len, sizeof(struct candidates)) };
    return search;
}

void symbol_search_free(struct symbol_search *search)
{
    if (search)
        free(search->candidates);
    free(search);
}

const struct symbol *symbol_search_result(const struct symbol_search *search, size_t index)
{
    const struct symbol *symbol = &search->candidates[index].result;
    return symbol->name ? symbol : NULL;
}

struct symbol symtab_dynamic_name(const struct binary *binary, size_t index)
{
    struct table table = open_table(binary, SHT_DYNSYM);
    struct cursor in = cursor_at(table.symbols, index * sizeof(Elf64_Sym));
    Elf64_Sym entry = read_entry(&table, &in);
    return in.failed ? (struct symbol){ 0 } : describe(&table, &entry, index);
}

const char *symtab_soname(const struct binary *binary)
{
    struct cursor in =
        cursor_at(dynamic_bytes(binary, DT_STRTAB), dynamic_value(binary, DT_SONAME));
    return cursor_string(&in);
}
