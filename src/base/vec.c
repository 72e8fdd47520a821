/* Grows a vector's storage. */
#include "base/vec.h"

#include "base/alloc.h"

void *vec_grow(void *items, size_t *cap, size_t wanted, size_t item_size)
{
    size_t doubled = *cap ? *cap * 2 : 8;
    *cap = doubled > wanted ? doubled : wanted;
    return alloc_resize(items, *cap, item_size);
}
