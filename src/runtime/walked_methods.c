/* Asks the language once for each place of a call. */
#include "runtime/walked_methods.h"

enum {
    MAX_METHOD_SIZE = 64 << 10,
    MAX_VERDICTS = 1 << 16,
};

void walked_methods_free(struct walked_methods *methods)
{
    map_free(&methods->verdicts);
}

bool walked_methods_is_call(struct walked_methods *methods, const struct unwound_frame *caller)
{
    struct binary *binary = caller->range->binary;
    if (!binary || caller->is_exact || !methods->language->calls_method)
        return false;
    if (methods->verdicts.len == MAX_VERDICTS)
        walked_methods_free(methods);
    uint64_t return_vaddr = caller->addr + 1 - caller->range->bias;
    bool is_new;
    struct map_entry *verdict =
        map_insert(&methods->verdicts, (uint64_t)binary_id(binary) << 32 ^ return_vaddr, &is_new);
    if (is_new)
        verdict->value = methods->language->calls_method(binary, return_vaddr);
    return verdict->value;
}

bool frame_is_in_function(const struct unwound_frame *frame, uint64_t function_addr)
{
    const struct code_range *range = frame->range;
    struct fde_range function;
    return frame->addr - function_addr < MAX_METHOD_SIZE && range && range->binary &&
           fde_index_find(range->binary, frame->addr - range->bias, &function) &&
           function.start_vaddr == function_addr - range->bias;
}
