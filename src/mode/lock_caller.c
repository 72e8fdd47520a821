/*
 * Goes by the code that entered the kernel. Another library's futex goes through syscall(), or
 * through an instruction in that library.
 */
#include "mode/lock_caller.h"

#include "base/alloc.h"
#include "base/text.h"
#include "binary/symtab.h"

/* Of CPU time, for all of a file's calls in one profile. It is spent while samples wait. */
#define FILE_BUDGET_NS (300 * NS_PER_MS)

/* "" if it has none. The caller frees it. */
static char *function_at(struct binary *binary, uint64_t vaddr, struct budget *budget)
{
    AUTO(symbol_search_freep)
    struct symbol_search *search =
        symbol_search_new(binary, (struct vaddr_list){ &vaddr, 1 }, budget);
    symbol_search_add(search, binary);
    const struct symbol *symbol = symbol_search_result(search, 0);
    return symbol ? alloc_printf("%.*s", (int)symbol->name_size, symbol->name) : alloc_string("");
}

static bool is_libc_code(struct binary *binary, uint64_t vaddr, struct budget *budget)
{
    const char *soname = symtab_soname(binary);
    bool is_libc = text_starts_with(soname, "libc.") || text_starts_with(soname, "libpthread.");
    bool is_static =
        !*soname && binary_header(binary)->e_entry && !binary_find_segment(binary, PT_INTERP);
    if (!is_libc && !is_static)
        return false;
    AUTO_FREE char *name = function_at(binary, vaddr, budget);
    if (budget->is_spent)
        return false;
    if (is_libc)
        return strcmp(name, "syscall") != 0;
    /* Within a static program, only names tell the library's code from the rest. */
    return !*name || text_starts_with(name, "__") || text_starts_with(name, "pthread_") ||
           strcmp(name, "sccp") == 0;
}

static bool judge_site(struct lock_callers *callers, const struct tally *tally,
                       const struct site *site)
{
    const struct origin *origin = map_pointer(&tally->origins, site->origin);
    struct map_entry *spent_ns = map_insert(&callers->spent_ns, site->origin, NULL);
    if (!origin || !origin->binary || spent_ns->value >= FILE_BUDGET_NS)
        return false;
    int64_t before_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID);
    struct budget budget = budget_of(FILE_BUDGET_NS - (int64_t)spent_ns->value);
    bool is_libc = is_libc_code(origin->binary, site->addr, &budget);
    spent_ns->value += (uint64_t)(clock_read_ns(CLOCK_THREAD_CPUTIME_ID) - before_ns);
    return is_libc;
}

void lock_callers_free(struct lock_callers *callers)
{
    map_free(&callers->answers);
    map_free(&callers->spent_ns);
}

bool lock_caller_is_libc(struct lock_callers *callers, const struct tally *tally, uint32_t stack)
{
    struct stack sites = tally_stack(tally, stack);
    const uint32_t *id = sites.frames, *end = id + sites.len;
    while (id < end && tally_site(tally, *id)->kind == SITE_KERNEL)
        id++;
    if (id == end || tally_site(tally, *id)->kind != SITE_CODE)
        return false;
    bool is_new;
    struct map_entry *answer = map_insert(&callers->answers, *id, &is_new);
    if (is_new)
        answer->value = judge_site(callers, tally, tally_site(tally, *id));
    return answer->value;
}
