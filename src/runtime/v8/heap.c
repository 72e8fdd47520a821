/* A collector changes every pointer to an object before it uses the old place again. */
#include "runtime/v8/heap.h"

enum {
    MAX_LINKS = 1 << 14,
    MAX_BYTE_ARRAY_SIZE = 4 << 20,
    MAX_STRING_DEPTH = 64,
    ARRAY_LENGTH = 8,
};

void heap_free(struct heap *heap)
{
    vec_free(&heap->links);
    map_free(&heap->types);
}

void heap_begin(struct heap *heap)
{
    heap->has_failed = false;
    heap->read_size = heap->links.len = 0;
    page_cache_refresh(&heap->reader->pages);
}

static uint64_t read_word(struct heap *heap, uint64_t addr)
{
    uint64_t word;
    heap_read(heap, addr, &word, sizeof(word));
    return word;
}

bool heap_confirm(struct heap *heap)
{
    page_cache_refresh(&heap->reader->pages);
    vec_for_each(link, &heap->links)
        if (read_word(heap, link->addr) != link->value)
            return false;
    return !heap->has_failed;
}

bool heap_read(struct heap *heap, uint64_t addr, void *bytes, size_t size)
{
    heap->read_size += size;
    heap->has_failed |= heap->read_size > HEAP_MAX_READ_SIZE;
    if (heap->has_failed)
        memset(bytes, 0, size);
    else
        heap->has_failed = !target_read(heap->reader, heap->memory, addr, bytes, size);
    return !heap->has_failed;
}

uint32_t heap_u32(struct heap *heap, uint64_t object, uint64_t offset)
{
    uint32_t value;
    heap_read(heap, object - 1 + offset, &value, sizeof(value));
    return value;
}

int32_t heap_integer(struct heap *heap, uint64_t object, uint64_t offset)
{
    return (int32_t)heap_u32(heap, object, offset + sizeof(uint32_t));
}

uint64_t heap_follow(struct heap *heap, uint64_t object, uint64_t offset)
{
    struct heap_link link = { object - 1 + offset, read_word(heap, object - 1 + offset) };
    heap->has_failed |= heap->links.len == MAX_LINKS;
    if (!heap->has_failed)
        vec_push(&heap->links, link);
    return link.value;
}

uint32_t heap_type_of_map(struct heap *heap, uint64_t map)
{
    if (!v8_is_pointer(map))
        return HEAP_NO_TYPE;
    const struct map_entry *known = map_find(&heap->types, map);
    if (known)
        return (uint32_t)known->value;
    uint16_t type;
    if (!target_read(heap->reader, heap->memory, map - 1 + V8_MAP_TYPE, &type, sizeof(type)))
        return HEAP_NO_TYPE;
    map_insert(&heap->types, map, NULL)->value = type;
    return type;
}

uint32_t heap_type(struct heap *heap, uint64_t object)
{
    if (!v8_is_pointer(object))
        return HEAP_NO_TYPE;
    uint32_t type = heap_type_of_map(heap, heap_follow(heap, object, 0));
    heap->has_failed |= type == HEAP_NO_TYPE;
    return type;
}

int64_t heap_array_length(struct heap *heap, uint64_t array, uint32_t limit)
{
    uint32_t type = heap_type(heap, array);
    if (type == HEAP_NO_TYPE || type < V8_FIRST_OTHER_TYPE)
        return -1;
    uint64_t word = read_word(heap, array - 1 + ARRAY_LENGTH);
    return (uint32_t)word || word >> 32 > limit ? -1 : (int64_t)(word >> 32);
}

bool heap_read_bytes(struct heap *heap, uint64_t array, struct buffer *bytes)
{
    int64_t size = heap_array_length(heap, array, MAX_BYTE_ARRAY_SIZE);
    vec_resize(bytes, size < 0 ? 0 : (size_t)size);
    return size == 0 ||
           (size > 0 && heap_read(heap, array - 1 + HEAP_ARRAY_START, bytes->items, bytes->len));
}

uint32_t heap_string_length(struct heap *heap, uint64_t string)
{
    return heap_type(heap, string) < V8_FIRST_OTHER_TYPE ? heap_u32(heap, string, V8_STRING_LENGTH)
                                                         : 0;
}

static bool descend(struct heap *heap, struct v8_run *run)
{
    uint32_t type = heap_type(heap, run->string), form = type & V8_STRING_FORM;
    if (type >= V8_FIRST_OTHER_TYPE)
        return false;
    __u64 words[V8_STRING_SIZE / sizeof(__u64)] = { 0, read_word(heap, run->string + 7) };
    if (form != V8_STRING_FLAT)
        words[2] = heap_follow(heap, run->string, V8_STRING_BODY);
    if (form != V8_STRING_FLAT && form != V8_STRING_THIN)
        words[3] = heap_follow(heap, run->string, V8_STRING_BODY + sizeof(__u64));
    return v8_run_descend(run, type, words,
                          form == V8_STRING_JOINED ? heap_string_length(heap, words[2]) : 0);
}

uint32_t heap_read_string(struct heap *heap, uint64_t string, uint32_t index, uint16_t *units,
                          uint32_t count)
{
    struct v8_run run = { string, index, count };
    for (int depth = 0; !run.addr; depth++)
        if (depth == MAX_STRING_DEPTH || !descend(heap, &run))
            return 0;
    if (!heap_read(heap, run.addr, units, (size_t)run.count << run.is_wide))
        return 0;
    for (uint32_t i = run.count; !run.is_wide && i-- > 0;)
        units[i] = ((const uint8_t *)units)[i];
    return run.count;
}
