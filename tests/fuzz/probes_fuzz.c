/* The input is an ELF file, whose USDT notes are read and whose functions are planned for probes.
 */
#include "base/alloc.h"
#include "kernel/probe_sites.h"
#include "runtime/runtimes.h"
#include "symbols/functions.h"
#include "unwind/arch_probes.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void visit_note(void *binary, const struct usdt_note *note)
{
    AUTO(vec_release) vec_probe_site sites = { 0 };
    struct usdt_spec spec;
    probe_sites_add_usdt(&sites, binary, note, 0);
    usdt_read_arguments(note->arguments, &spec);
}

static void visit_function(void *binary, const struct listed_function *function)
{
    AUTO(vec_release) vec_entry_probe probes = { 0 };
    AUTO(vec_release) vec_u64 vaddrs = { 0 };
    arch_plan_entry_probes(binary, function->vaddr, function->size, &probes);
    arch_list_taken_addresses(binary, function->vaddr, function->size, &vaddrs);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct error err;
    AUTO(binary_freep)
    struct binary *binary = binary_open_memory(alloc_copy(data, size), size, "/fuzz", &err);
    if (!binary)
        return 0;
    usdt_visit(binary, visit_note, binary);
    struct budget budget = budget_of(NS_PER_SECOND / 2);
    struct function_request request = { binary, &(struct debug_places){ 0 },
                                        runtimes_for_symbolizer(), &budget };
    functions_visit(&request, visit_function, binary);
    functions_visit_inlined(&request, visit_function, binary);
    return 0;
}
