/* The twin of bpf/runtime/python/objects.h, for what is too much to read at a sample. */
#include "runtime/python/live_objects.h"

#include <sys/param.h>

enum {
    WORD = sizeof(uint64_t),
    TYPE_IS_ON_HEAP = 1 << 9,
    STRING_IS_COMPACT = 8,
    STRING_IS_ASCII = 16,
    KEYS_ARE_GENERAL = 0,
    MAX_BASES = 16,
    MAX_KEY_SIZE = 32,
    MAX_ITEMS = 1 << 23,
    SET_ENTRIES_AT_ONCE = 256,
};

void python_objects_free(struct python_objects *objects)
{
    page_cache_free(&objects->pages);
    map_free(&objects->kinds);
}

void python_objects_begin(struct python_objects *objects, const struct python_layout *layout,
                          uint64_t work)
{
    page_cache_begin(&objects->pages, work);
    map_free(&objects->kinds);
    objects->layout = layout;
}

static uint64_t type_of(struct python_objects *objects, uint64_t object)
{
    return object && object % WORD == 0
               ? python_word(objects, object + objects->layout->object_type)
               : 0;
}

static void read_name(struct python_objects *objects, uint64_t type,
                      char name[static PYTHON_TYPE_NAME_ROOM])
{
    uint64_t addr = python_word(objects, type + objects->layout->type_name);
    /* The next page may be absent. */
    size_t first_size =
        MIN(PYTHON_TYPE_NAME_ROOM, PAGE_CACHE_PAGE_SIZE - addr % PAGE_CACHE_PAGE_SIZE);
    page_cache_read(&objects->pages, addr, name, first_size);
    page_cache_read(&objects->pages, addr + first_size, name + first_size,
                    PYTHON_TYPE_NAME_ROOM - first_size);
    name[PYTHON_TYPE_NAME_ROOM - 1] = '\0';
}

void python_read_type_name(struct python_objects *objects, uint64_t object,
                           char name[static PYTHON_TYPE_NAME_ROOM])
{
    read_name(objects, type_of(objects, object), name);
}

/* A class of the program's may have a built-in's name, but not one with a dot. */
static enum python_kind kind_by_name(const char *name, bool is_built_in)
{
    static const struct {
        const char *name;
        enum python_kind kind;
    } kinds[] = {
        { "set", PYTHON_IS_SET },
        { "cell", PYTHON_IS_CELL },
        { "code", PYTHON_IS_CODE },
        { "function", PYTHON_IS_FUNCTION },
        { "Context", PYTHON_IS_CONTEXT },
        { "_contextvars.Context", PYTHON_IS_CONTEXT },
        { "generator", PYTHON_IS_GENERATOR },
        { "coroutine", PYTHON_IS_COROUTINE },
        { "async_generator", PYTHON_IS_COROUTINE },
        { "async_generator_asend", PYTHON_IS_WRAPPER },
        { "async_generator_athrow", PYTHON_IS_WRAPPER },
        { "coroutine_wrapper", PYTHON_IS_WRAPPER },
        { "anext_awaitable", PYTHON_IS_WRAPPER },
        { "_asyncio.FutureIter", PYTHON_IS_FUTURE_ITERATOR },
        { "_asyncio.Future", PYTHON_IS_FUTURE },
        { "_asyncio.Task", PYTHON_IS_TASK },
    };
    for (size_t i = 0; i < ARRAY_LEN(kinds) && (is_built_in || strchr(name, '.')); i++)
        if (strcmp(name, kinds[i].name) == 0)
            return kinds[i].kind;
    return PYTHON_IS_OTHER;
}

static enum python_kind kind_of_type(struct python_objects *objects, uint64_t type)
{
    /* By their bits in the flags, from this one on. */
    const int first_bit = 24;
    static const enum python_kind flagged[] = { PYTHON_IS_INT,   PYTHON_IS_LIST,   PYTHON_IS_TUPLE,
                                                PYTHON_IS_BYTES, PYTHON_IS_STRING, PYTHON_IS_DICT };
    enum python_kind kind = PYTHON_IS_OTHER;
    for (int depth = 0; depth < MAX_BASES && type && kind == PYTHON_IS_OTHER; depth++) {
        uint64_t flags = python_word(objects, type + objects->layout->type_flags);
        for (size_t i = 0; i < ARRAY_LEN(flagged); i++)
            if (flags >> (first_bit + i) & 1)
                return flagged[i];
        char name[PYTHON_TYPE_NAME_ROOM];
        read_name(objects, type, name);
        kind = kind_by_name(name, !(flags & TYPE_IS_ON_HEAP));
        type = python_word(objects, type + objects->layout->type_base);
    }
    return kind;
}

enum python_kind python_kind_of(struct python_objects *objects, uint64_t object)
{
    uint64_t type = type_of(objects, object);
    bool is_new;
    struct map_entry *known = map_insert(&objects->kinds, type, &is_new);
    if (is_new)
        known->value = kind_of_type(objects, type);
    return (enum python_kind)known->value;
}

uint64_t python_basic_size(struct python_objects *objects, uint64_t object)
{
    return python_word(objects, type_of(objects, object) + objects->layout->type_basic_size);
}

struct python_chars python_chars_of(struct python_objects *objects, uint64_t object)
{
    const struct python_layout *layout = objects->layout;
    enum python_kind kind = python_kind_of(objects, object);
    if (kind == PYTHON_IS_BYTES)
        return (struct python_chars){ object + layout->bytes_data,
                                      python_word(objects, object + layout->bytes_size) };
    if (kind != PYTHON_IS_STRING)
        return (struct python_chars){ 0 };
    uint32_t state =
        (uint32_t)python_word(objects, object + layout->string_state) >> layout->string_kind_shift;
    uint64_t addr = object + layout->string_compact_data;
    if (!(state & STRING_IS_COMPACT))
        addr = python_word(objects, addr);
    else if (state & STRING_IS_ASCII)
        addr = object + layout->string_ascii_data;
    uint8_t char_size = state % 8;
    return (struct python_chars){ addr,
                                  python_word(objects, object + layout->string_length) * char_size,
                                  char_size };
}

bool python_add_chars(struct python_objects *objects, struct python_chars chars, size_t max_size,
                      struct buffer *out)
{
    size_t size = MIN(chars.size, max_size);
    vec_reserve(out, size);
    if (!page_cache_read(&objects->pages, chars.addr, out->items + out->len, size))
        return false;
    out->len += size;
    return true;
}

static bool is_text(struct python_objects *objects, uint64_t object, const char *text)
{
    char bytes[MAX_KEY_SIZE];
    size_t size = strnlen(text, sizeof(bytes));
    if (python_word(objects, object + objects->layout->string_length) != size)
        return false;
    struct python_chars chars = python_chars_of(objects, object);
    return chars.char_size == 1 && page_cache_read(&objects->pages, chars.addr, bytes, size) &&
           memcmp(bytes, text, size) == 0;
}

/* `values` is 0 unless the keys are shared. */
static uint64_t find_in_keys(struct python_objects *objects, uint64_t keys, uint64_t values,
                             const char *key)
{
    const struct python_layout *layout = objects->layout;
    uint64_t slots = python_word(objects, keys + layout->keys_size), entry_size = 3 * WORD;
    if (layout->keys_kind) {
        slots = UINT64_C(1) << slots % 32;
        if ((uint8_t)python_word(objects, keys + layout->keys_kind) != KEYS_ARE_GENERAL)
            entry_size = 2 * WORD;
    }
    uint64_t index_size = slots <= UINT8_MAX ? 1 : slots <= UINT16_MAX ? 2 : 4;
    uint64_t entries = keys + layout->keys_indices + slots * index_size;
    uint64_t count = python_word(objects, keys + layout->keys_count);
    for (uint64_t i = 0; i < count && objects->pages.work_left; i++) {
        /* An entry ends with its key and its value. */
        uint64_t slot = entries + (i + 1) * entry_size - WORD;
        if (is_text(objects, python_word(objects, slot - WORD), key))
            return python_word(objects, values ? values + layout->values_items + i * WORD : slot);
    }
    return 0;
}

uint64_t python_dict_value(struct python_objects *objects, uint64_t dict, const char *key)
{
    if (python_kind_of(objects, dict) != PYTHON_IS_DICT)
        return 0;
    return find_in_keys(objects, python_word(objects, dict + objects->layout->dict_keys),
                        python_word(objects, dict + objects->layout->dict_values), key);
}

uint64_t python_attribute(struct python_objects *objects, uint64_t object, const char *name)
{
    const struct python_layout *layout = objects->layout;
    uint64_t type = type_of(objects, object);
    int64_t offset = (int64_t)python_word(objects, type + layout->type_dict_offset);
    if (!offset)
        return 0;
    uint64_t slot = offset > 0 ? object + (uint64_t)offset : object - layout->object_managed_dict;
    uint64_t dict = python_word(objects, slot);
    if ((dict && dict % 2 == 0) || offset > 0 || layout->minor < 11)
        return python_dict_value(objects, dict, name);
    uint64_t values = layout->minor >= 13   ? object + python_basic_size(objects, object)
                      : layout->minor == 12 ? dict + 1
                                            : python_word(objects, slot - WORD);
    uint64_t keys = python_word(objects, type + layout->type_shared_keys);
    return values ? find_in_keys(objects, keys, values, name) : 0;
}

static void add_set_items(struct python_objects *objects, uint64_t set, vec_u64 *items)
{
    uint64_t table = python_word(objects, set + objects->layout->set_table);
    uint64_t slots = python_word(objects, set + objects->layout->set_mask) + 1;
    struct {
        uint64_t item;
        int64_t hash; /* -1 where one was removed */
    } entries[SET_ENTRIES_AT_ONCE];
    for (uint64_t first = 0; first < MIN(slots, MAX_ITEMS); first += SET_ENTRIES_AT_ONCE) {
        size_t count = MIN(slots - first, SET_ENTRIES_AT_ONCE);
        if (!page_cache_read(&objects->pages, table + first * sizeof(*entries), entries,
                             count * sizeof(*entries)))
            return;
        for (size_t i = 0; i < count; i++)
            if (entries[i].item && entries[i].hash != -1)
                vec_push(items, entries[i].item);
    }
}

void python_add_items(struct python_objects *objects, uint64_t container, vec_u64 *items)
{
    enum python_kind kind = python_kind_of(objects, container);
    if (kind == PYTHON_IS_SET)
        add_set_items(objects, container, items);
    if (kind != PYTHON_IS_LIST && kind != PYTHON_IS_TUPLE)
        return;
    uint64_t addr = kind == PYTHON_IS_TUPLE
                        ? container + objects->layout->tuple_items
                        : python_word(objects, container + objects->layout->list_items);
    uint64_t count = MIN(python_member(objects, container, 0), MAX_ITEMS), item;
    for (uint64_t i = 0;
         i < count && page_cache_read(&objects->pages, addr + i * WORD, &item, WORD); i++)
        vec_push(items, item);
}
