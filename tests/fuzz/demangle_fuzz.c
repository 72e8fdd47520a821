/* Demangles any symbol. */
#include "symbols/demangle.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct buffer name = { 0 };
    struct budget budget = budget_of(NS_PER_SECOND);
    demangle_function(&name, (const char *)data, size, &budget);
    if (name.len > DEMANGLE_MAX_NAME_BYTES)
        abort();
    buffer_free(&name);
    return 0;
}
