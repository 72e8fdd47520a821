/* The input is one ELF file: its headers, symbols, stubs and DWARF. */
#include "naming.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    name_addresses(data, size, &(struct debug_places){ 0 });
    return 0;
}
