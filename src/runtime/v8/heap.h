/* Reads objects from the heap of a process that goes on running, and collecting. */
#pragma once

#include "base/buffer.h"
#include "process/target_reader.h"
#include "runtime/v8/engine.h"

enum {
    HEAP_NO_TYPE = UINT16_MAX,
    HEAP_ARRAY_START = 16,
    /* From one heap_begin to the next. Many objects may point to one table, which grows as it is
     * decoded, and whose pages cost the reader nothing the second time. */
    HEAP_MAX_READ_SIZE = 16 << 20,
};

/* A word that was followed. */
struct heap_link {
    uint64_t addr, value;
};

/* It starts zeroed but for its first three members. */
struct heap {
    const struct engine *engine;
    struct target_reader *reader;
    struct target_memory *memory;

    bool has_failed; /* a read did, since heap_begin */
    uint64_t read_size;
    VEC(struct heap_link) links;
    struct map types; /* by the address of a map */
};

void heap_free(struct heap *heap);

/*
 * What is read between these two counts only if heap_confirm is true: then no object on the way to
 * it has moved in the meantime, so none has been mistaken for what came to lie in its place.
 */
void heap_begin(struct heap *heap);
bool heap_confirm(struct heap *heap);

/* Where a read fails it gives zeros. `object` is a tagged pointer. */
bool heap_read(struct heap *heap, uint64_t addr, void *bytes, size_t size);
uint32_t heap_u32(struct heap *heap, uint64_t object, uint64_t offset);
int32_t heap_integer(struct heap *heap, uint64_t object, uint64_t offset);
/* The pointer in a field, which heap_confirm will read again. */
uint64_t heap_follow(struct heap *heap, uint64_t object, uint64_t offset);

/* HEAP_NO_TYPE for what is no object, or was moved. */
uint32_t heap_type(struct heap *heap, uint64_t object);
/* The same from an object's first word, which may be a guess: a read that fails is no failure. */
uint32_t heap_type_of_map(struct heap *heap, uint64_t map);
/* The length of any array, in items. -1 if it is none, or has more than `limit`. */
int64_t heap_array_length(struct heap *heap, uint64_t array, uint32_t limit);
/* Replaces the buffer's contents with those of an array of bytes. */
bool heap_read_bytes(struct heap *heap, uint64_t array, struct buffer *bytes);

/* 0 for what is no string. */
uint32_t heap_string_length(struct heap *heap, uint64_t string);
/* Reads up to `count` UTF-16 units from `index` on. Returns how many, which is 0 on failure. */
uint32_t heap_read_string(struct heap *heap, uint64_t string, uint32_t index, uint16_t *units,
                          uint32_t count);
