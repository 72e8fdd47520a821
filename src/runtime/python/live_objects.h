/*
 * Reads the objects of a living interpreter from user space. Any of them may be hostile, or freed
 * meanwhile, so each is told by its type first, and an address of 0 stands for one that is not
 * there.
 */
#pragma once

#include "base/buffer.h"
#include "process/page_cache.h"
#include "runtime/python/abi.h"

enum python_kind {
    PYTHON_IS_OTHER,
    PYTHON_IS_STRING,
    PYTHON_IS_BYTES,
    PYTHON_IS_INT,
    PYTHON_IS_DICT,
    PYTHON_IS_LIST,
    PYTHON_IS_TUPLE,
    PYTHON_IS_SET,
    PYTHON_IS_CELL,
    PYTHON_IS_CODE,
    PYTHON_IS_FUNCTION,
    PYTHON_IS_CONTEXT,
    PYTHON_IS_GENERATOR,
    PYTHON_IS_COROUTINE, /* or an asynchronous generator */
    PYTHON_IS_WRAPPER,   /* an awaitable that passes all on to its first member */
    PYTHON_IS_FUTURE_ITERATOR,
    PYTHON_IS_FUTURE, /* these two are _asyncio's, or derived from them */
    PYTHON_IS_TASK,
};

struct python_objects {
    struct page_cache pages;
    const struct python_layout *layout;
    struct map kinds; /* by the address of a type */
};

/* The characters of a str, or the bytes of a bytes object, where they lie in the target. */
struct python_chars {
    uint64_t addr, size;
    uint8_t char_size; /* 0 for bytes, as in enum label_encoding */
};

void python_objects_free(struct python_objects *objects);
/* Forgets all that was read. */
void python_objects_begin(struct python_objects *objects, const struct python_layout *layout,
                          uint64_t work);

static inline uint64_t python_word(struct python_objects *objects, uint64_t addr)
{
    return page_cache_word(&objects->pages, addr);
}

/* The word with that index after the header of an object. */
static inline uint64_t python_member(struct python_objects *objects, uint64_t object, size_t index)
{
    return python_word(objects, object + objects->layout->object_size + index * sizeof(uint64_t));
}

enum python_kind python_kind_of(struct python_objects *objects, uint64_t object);
uint64_t python_basic_size(struct python_objects *objects, uint64_t object);

enum {
    PYTHON_TYPE_NAME_ROOM = 64,
};

void python_read_type_name(struct python_objects *objects, uint64_t object,
                           char name[static PYTHON_TYPE_NAME_ROOM]);

/* Empty for any other object. */
struct python_chars python_chars_of(struct python_objects *objects, uint64_t object);
/* Appends up to `max_size` bytes of them, or returns false. */
bool python_add_chars(struct python_objects *objects, struct python_chars chars, size_t max_size,
                      struct buffer *out);

/* `key` and `name` are ASCII. */
uint64_t python_dict_value(struct python_objects *objects, uint64_t dict, const char *key);
uint64_t python_attribute(struct python_objects *objects, uint64_t object, const char *name);
/* Appends the items of a list, a tuple or a set. */
void python_add_items(struct python_objects *objects, uint64_t container, vec_u64 *items);
