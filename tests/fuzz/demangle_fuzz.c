/* Demangles any symbol. */
#include "symbols/demangle.h"
#include "symbols/demangle_plain.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct buffer name = { 0 };
    struct budget budget = budget_of(NS_PER_SECOND);
    /* Its file has the evidence for every language. */
    struct demangle_plain languages = {
        .budget = &budget, .has_gnat = true, .has_gfortran = true, .has_gccgo = true
    };
    interner_add_text(&languages.ada_units, "a");
    interner_add_text(&languages.ocaml_units, "camlA");
    demangle_plain_add_function(&languages, &name, (const char *)data, size);
    demangle_plain_free(&languages);
    if (name.len > DEMANGLE_MAX_NAME_BYTES)
        abort();
    buffer_free(&name);
    return 0;
}
