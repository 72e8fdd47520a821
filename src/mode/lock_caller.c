/*
 * Goes by the code that entered the kernel. Another library's futex goes through syscall(), or
 * through an instruction in that library.
 */
#include "mode/lock_caller.h"

#include "base/alloc.h"
#include "base/text.h"
#include "binary/symtab.h"

#define SEARCH_BUDGET_NS (100 * NS_PER_MS)

/* "" if it has none. The caller frees it. */
static char *function_at(struct binary *binary, uint64_t vaddr)
{
    struct budget budget = budget_of(SEARCH_BUDGET_NS);
    AUTO(symbol_search_freep)
    struct symbol_search *search =
        symbol_search_new(binary, (struct vaddr_list){ &vaddr, 1 }, &budget);
    symbol_search_add(search, binary);
    const struct symbol *symbol = symbol_search_result(search, 0);
    return symbol ? alloc_printf("%.*s", (int)symbol->name_size, symbol->name) : alloc_string("");
}

static bool is_libc_code(struct binary *binary, uint64_t vaddr)
{
    const char *soname = symtab_soname(binary);
    bool is_libc = text_starts_with(soname, "libc.") || text_starts_with(soname, "libpthread.");
    bool is_static =
        !*soname && binary_header(binary)->e_entry && !binary_find_segment(binary, PT_INTERP);
    if (!is_libc && !is_static)
        return false;
    AUTO_FREE char *name = function_at(binary, vaddr);
    if (is_libc)
        return strcmp(name, "syscall") != 0;
    /* Within a static program, only names tell the library's code from the rest. */
    return !*name || text_starts_with(name, "__") || text_starts_with(name, "pthread_") ||
           strcmp(name, "sccp") == 0;
}

bool lock_caller_is_libc(struct map *answers, const struct tally *tally, uint32_t stack)
{
    const uint32_t *id = interner_bytes(&tally->stacks, stack);
    const uint32_t *end = id + interner_size(&tally->stacks, stack) / sizeof(*id);
    while (id < end && tally_site(tally, *id)->kind == SITE_KERNEL)
        id++;
    if (id == end || tally_site(tally, *id)->kind != SITE_CODE)
        return false;
    bool is_new;
    struct map_entry *answer = map_insert(answers, *id, &is_new);
    if (is_new) {
        const struct site *site = tally_site(tally, *id);
        const struct origin *origin = map_pointer(&tally->origins, site->origin);
        answer->value = origin && origin->binary && is_libc_code(origin->binary, site->addr);
    }
    return answer->value;
}
