/* Takes them from a runtime's tables, and from the symbol tables of the file or its debug file. */
#include "symbols/functions.h"

#include "binary/dwarf_inlined.h"
#include "binary/symtab.h"
#include "symbols/demangle.h"
#include "symbols/demangle_plain.h"

struct listing {
    const struct function_request *request;
    function_visitor *visit;
    void *context;
    const struct symbol_hooks *hooks; /* of the runtime that has tables in the file, or NULL */
    struct demangle_plain languages;
    struct buffer name, symbol;
};

static void listing_free(struct listing *listing)
{
    demangle_plain_free(&listing->languages);
    buffer_free(&listing->name);
    buffer_free(&listing->symbol);
}

static void visit_named(struct listing *listing, struct listed_function function,
                        const char *symbol, size_t size)
{
    listing->name.len = listing->symbol.len = 0;
    buffer_add(&listing->symbol, symbol, size);
    demangle_plain_add_function(&listing->languages, &listing->name, symbol, size);
    function.name = buffer_text(&listing->name);
    function.symbol = buffer_text(&listing->symbol);
    listing->visit(listing->context, &function);
}

static bool has_runtime_name(const struct listing *listing, uint64_t vaddr)
{
    struct code_location location;
    struct location_query query = { vaddr, .locations = &location, .capacity = 1 };
    return listing->hooks && listing->hooks->locate(listing->request->binary, &query);
}

static void visit_symbol(void *context, const struct symbol *symbol, int type)
{
    struct listing *listing = context;
    if (demangle_is_part(symbol->name, symbol->name_size) ||
        has_runtime_name(listing, symbol->start_vaddr))
        return;
    struct listed_function function = { .vaddr = symbol->start_vaddr,
                                        .size = symbol->end_vaddr - symbol->start_vaddr,
                                        .is_resolver = type == STT_GNU_IFUNC };
    visit_named(listing, function, symbol->name, symbol->name_size);
}

void functions_visit(const struct function_request *request, function_visitor *visit, void *context)
{
    struct binary *binary = request->binary;
    AUTO(binary_freep) struct binary *more = NULL;
    if (!binary_find_section_of_type(binary, SHT_SYMTAB)) {
        struct debug_search search = { request->places, request->budget };
        more = debug_file_find(&search, binary) ?: debug_file_unpack_mini(binary);
        free(search.refused_path);
    }
    AUTO(listing_free)
    struct listing listing = { request, visit, context,
                               .languages = { { binary, more }, request->budget } };
    for (size_t i = 0; i < request->runtimes.len; i++) {
        const struct symbol_hooks *hooks = request->runtimes.hooks[i];
        if (hooks->list_functions && hooks->has_tables(binary)) {
            hooks->list_functions(binary, request->budget, visit, context);
            listing.hooks = hooks;
        }
    }
    symtab_visit_functions(binary, request->budget, visit_symbol, &listing);
    if (more)
        symtab_visit_functions(more, request->budget, visit_symbol, &listing);
    binary_drop_pages(binary);
}

static void visit_inlined(void *listing, const char *name, size_t size)
{
    visit_named(listing, (struct listed_function){ 0 }, name, size);
}

void functions_visit_inlined(const struct function_request *request, function_visitor *visit,
                             void *context)
{
    AUTO(listing_free)
    struct listing listing = { request, visit, context,
                               .languages = { { request->binary }, request->budget } };
    dwarf_visit_inlined(request->binary, request->budget, visit_inlined, &listing);
}

bool functions_are_of_interpreter(const struct function_request *request)
{
    for (size_t i = 0; i < request->runtimes.len; i++)
        if (request->runtimes.hooks[i]->is_interpreter &&
            request->runtimes.hooks[i]->is_interpreter(request->binary))
            return true;
    return false;
}
