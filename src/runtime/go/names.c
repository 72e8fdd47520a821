/* The names come from .gopclntab. The notice tells the worst of what failed. */
#include "runtime/go/names.h"

#include "base/alloc.h"
#include "base/interner.h"
#include "base/scope.h"
#include "runtime/go/gopclntab.h"
#include "runtime/go/machine_code.h"
#include "runtime/go/version.h"

#include "arch_abi.h"

bool go_has_tables(struct binary *binary)
{
    return gopclntab_of(binary);
}

size_t go_locate(struct binary *binary, struct location_query *query)
{
    const struct gopclntab *table = gopclntab_of(binary);
    struct go_function function;
    if (!gopclntab_find(table, query->vaddr, &function))
        return 0;
    size_t count = 0;
    if (query->wants_source) {
        count = gopclntab_locate(table, &function, query->vaddr, query->locations, query->capacity);
        query->lacks_source = !count;
    }
    if (!count)
        query->locations[count++] = (struct code_location){ .function = function.name };
    return count;
}

void go_list_functions(struct binary *binary, struct budget *budget, function_visitor *visit,
                       void *context)
{
    const struct gopclntab *table = gopclntab_of(binary);
    AUTO(interner_free) struct interner written = { 0 };
    struct go_function function;
    /* An adapter between two calling conventions has the name of the function that it calls. */
    for (int adapters = 0; adapters < 2; adapters++) {
        for (uint32_t i = 0, id; gopclntab_function_at(table, i, &function); i++) {
            size_t size = strlen(function.name);
            if (!budget_allows(budget, 256 + size))
                return;
            if (!size || gopclntab_is_adapter(table, &function) != adapters ||
                (adapters && interner_find(&written, function.name, size, &id)))
                continue;
            if (!adapters)
                interner_add(&written, function.name, size);
            visit(context,
                  &(struct listed_function){ function.name, function.name, function.start_vaddr,
                                             function.end_vaddr - function.start_vaddr });
        }
    }
}

static const char *find_failure(struct binary *binary, bool has_bad_inlines)
{
    if (!gopclntab_of(binary))
        return "its function tables have an unknown layout, so names can be missing and stacks cut";
    if (has_bad_inlines)
        return "its tables of inlined calls have an unknown layout, so inlined code has no frames "
               "and no lines";
    if (!go_threads_are_readable(binary))
        return "its goroutines have an unknown layout, so stacks are cut where the runtime "
               "switches between them";
    return NULL;
}

char *go_notice(struct binary *binary, bool has_bad_inlines)
{
    if (binary_header(binary)->e_machine != ARCH_ELF_MACHINE || !go_built(binary))
        return NULL;
    const char *failure = find_failure(binary, has_bad_inlines);
    unsigned release = go_release(binary);
    if (release > GO_NEWEST_RELEASE)
        return alloc_printf("is from Go 1.%u, and hotwalk knows Go up to 1.%d; %s; update hotwalk",
                            release, GO_NEWEST_RELEASE,
                            failure ?: "its tables passed every check, and were used");
    if (!failure)
        return NULL;
    if (release && release < GO_OLDEST_RELEASE)
        return alloc_printf("is from Go 1.%u, and %s; build it with Go 1.%d or newer", release,
                            failure, GO_OLDEST_RELEASE);
    return alloc_printf("is a Go program, and %s; build it with an unmodified Go 1.%d to 1.%d, and "
                        "do not obfuscate it",
                        failure, GO_OLDEST_RELEASE, GO_NEWEST_RELEASE);
}
