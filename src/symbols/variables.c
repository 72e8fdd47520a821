/* Searches the symbol tables for each new variable, within one budget for each file. */
#include "symbols/variables.h"

#include <inttypes.h>

#include "base/alloc.h"
#include "base/text.h"
#include "binary/symtab.h"
#include "symbols/demangle.h"

/* Of CPU time. It is spent while samples wait in the rings. */
#define FILE_BUDGET_NS (300 * NS_PER_MS)

enum {
    /* That of the largest lock, which keeps one name whichever of its futexes is awaited. */
    MAX_SMALL_SIZE = 56,
};

struct variable {
    uint64_t start_vaddr, end_vaddr;
    char *name;
};

/* Kept with the file. */
struct variables {
    VEC(struct variable) found;
    int64_t spent_ns;
};

static void release(void *data)
{
    struct variables *variables = data;
    vec_for_each(variable, &variables->found)
        free(variable->name);
    vec_free(&variables->found);
    free(variables);
}

static const struct binary_key variables_key = { release };

bool variables_cover(const struct binary *binary, uint64_t vaddr)
{
    GElf_Phdr segment;
    for (int i = 0; gelf_getphdr(binary_elf(binary), i, &segment); i++)
        if (segment.p_type == PT_LOAD && segment.p_flags & PF_W &&
            vaddr - segment.p_vaddr < segment.p_memsz)
            return true;
    return false;
}

static const struct variable *search(struct variables *variables, struct binary *binary,
                                     uint64_t vaddr, const struct debug_places *places)
{
    struct budget budget = budget_of(FILE_BUDGET_NS - variables->spent_ns);
    AUTO(binary_freep) struct binary *debug_file = NULL;
    struct symbol symbol = symtab_find_variable(binary, vaddr, &budget);
    if (!symbol.name) {
        struct debug_places local = *places;
        local.download = NULL;
        struct debug_search debug_search = { &local, &budget };
        debug_file = debug_file_find(&debug_search, binary);
        free(debug_search.refused_path);
    }
    if (debug_file)
        symbol = symtab_find_variable(debug_file, vaddr, &budget);
    AUTO(buffer_free) struct buffer name = { 0 };
    if (symbol.name)
        demangle_function(&name, symbol.name, symbol.name_size, &budget);
    variables->spent_ns =
        FILE_BUDGET_NS - (budget.end_cpu_ns - clock_read_ns(CLOCK_THREAD_CPUTIME_ID));
    if (!name.len)
        return NULL;
    vec_push(&variables->found,
             { symbol.start_vaddr, symbol.end_vaddr, alloc_string(buffer_text(&name)) });
    return &variables->found.items[variables->found.len - 1];
}

static const struct variable *find(struct binary *binary, uint64_t vaddr,
                                   const struct debug_places *places)
{
    struct variables *variables =
        binary_attachment(binary, &variables_key)
            ?: binary_attach(binary, &variables_key, alloc_one(struct variables));
    vec_for_each(variable, &variables->found)
        if (vaddr >= variable->start_vaddr && vaddr < variable->end_vaddr)
            return variable;
    return variables->spent_ns < FILE_BUDGET_NS && binary_is_intact(binary)
               ? search(variables, binary, vaddr, places)
               : NULL;
}

void variables_add_name(struct binary *binary, uint64_t vaddr, const struct debug_places *places,
                        struct buffer *out)
{
    const struct variable *variable = find(binary, vaddr, places);
    if (!variable) {
        buffer_printf(out, "[%s+0x%" PRIx64 "]", text_basename(binary_path(binary)), vaddr);
        return;
    }
    buffer_printf(out, "%s", variable->name);
    if (vaddr > variable->start_vaddr &&
        variable->end_vaddr - variable->start_vaddr > MAX_SMALL_SIZE)
        buffer_printf(out, "+0x%" PRIx64, vaddr - variable->start_vaddr);
}
