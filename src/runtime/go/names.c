/* The names come from .gopclntab. The notice tells the worst of what failed. */
#include "runtime/go/names.h"

#include "base/alloc.h"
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
