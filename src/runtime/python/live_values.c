/* The twin of values.h and context.h in bpf/runtime/python. */
#include "runtime/python/live_values.h"

#include "base/scope.h"
#include "tally/label_value.h"

enum {
    DIGIT_BITS = 30,
    MAX_DIGITS = 5,
    NODE_WIDTH = 32,
    TRIE_DEPTH = 8,
};

/* False for an int of more than 128 bits. */
static bool read_int(struct python_objects *objects, uint64_t object, unsigned __int128 *magnitude,
                     bool *is_negative)
{
    uint64_t size = python_member(objects, object, 0);
    bool is_tagged = objects->layout->minor >= 12;
    *is_negative = is_tagged ? size % 4 == 2 : (int64_t)size < 0;
    uint64_t count = is_tagged ? size >> 3 : *is_negative ? -size : size;
    uint32_t digits[MAX_DIGITS] = { 0 };
    if (python_kind_of(objects, object) != PYTHON_IS_INT || count > MAX_DIGITS ||
        !page_cache_read(&objects->pages, object + objects->layout->int_digits, digits,
                         count * sizeof(*digits)) ||
        digits[MAX_DIGITS - 1] >> (128 - (MAX_DIGITS - 1) * DIGIT_BITS))
        return false;
    for (*magnitude = 0; count--;)
        *magnitude = *magnitude << DIGIT_BITS | digits[count];
    return true;
}

static void add_other_text(struct python_objects *objects, uint64_t object, struct buffer *out)
{
    char type[PYTHON_TYPE_NAME_ROOM];
    python_read_type_name(objects, object, type);
    uint64_t first_member = python_member(objects, object, 0);
    unsigned __int128 number;
    bool is_negative;
    struct cursor in = cursor_over(&number, sizeof(number));
    if (strcmp(type, "NoneType") == 0) {
        buffer_add_text(out, "None");
    } else if (strcmp(type, "float") == 0) {
        label_value_decode(out, LABEL_AS_DOUBLE, cursor_over(&first_member, sizeof(first_member)));
    } else if (strcmp(type, "UUID") == 0 &&
               read_int(objects, first_member, &number, &is_negative)) {
        label_value_decode(out, LABEL_AS_UUID, in);
    } else if (!read_int(objects, object, &number, &is_negative)) {
        label_value_decode(out, *type ? LABEL_AS_TYPE : LABEL_UNREADABLE,
                           cursor_over(type, strlen(type)));
    } else if (strcmp(type, "bool") == 0) {
        buffer_add_text(out, number ? "True" : "False");
    } else {
        buffer_add_text(out, is_negative ? "-" : "");
        label_value_decode(out, LABEL_AS_NUMBER, in);
    }
}

void python_add_value_text(struct python_objects *objects, uint64_t object, struct buffer *out)
{
    struct python_chars chars = python_chars_of(objects, object);
    if (!chars.addr) {
        add_other_text(objects, object, out);
        return;
    }
    uint8_t bytes[LABEL_VALUE_ROOM];
    size_t size = chars.size < sizeof(bytes) ? chars.size : sizeof(bytes);
    bool is_read = page_cache_read(&objects->pages, chars.addr, bytes, size);
    label_value_decode(out, is_read ? chars.char_size : LABEL_UNREADABLE, cursor_over(bytes, size));
}

struct search {
    struct python_objects *objects;
    const vec_text *names;
    uint64_t *values;
    struct buffer name;
};

static void try_variable(struct search *search, uint64_t variable, uint64_t value)
{
    struct python_objects *objects = search->objects;
    search->name.len = 0;
    python_add_value_text(objects, python_word(objects, variable + objects->layout->variable_name),
                          &search->name);
    for (size_t i = 0; i < search->names->len; i++)
        if (search->values[i] != value &&
            strcmp(buffer_text(&search->name), search->names->items[i]) == 0)
            search->values[i] = search->values[i] ? PYTHON_AMBIGUOUS_VALUE : value;
}

static void search_node(struct search *search, uint64_t node,
                        int depth) // NOLINT(misc-no-recursion)
{
    struct python_objects *objects = search->objects;
    const struct python_layout *layout = objects->layout;
    uint64_t words[2 * NODE_WIDTH], count = python_member(objects, node, 0);
    bool has_pairs = count && count <= ARRAY_LEN(words);
    count = has_pairs ? count / 2 * 2 : NODE_WIDTH;
    if (depth == TRIE_DEPTH ||
        !page_cache_read(&objects->pages,
                         node + (has_pairs ? layout->node_pairs : layout->object_size), words,
                         count * sizeof(*words)))
        return;
    for (size_t i = 0; has_pairs && i < count; i += 2)
        if (words[i])
            try_variable(search, words[i], words[i + 1]);
    for (size_t end = count; end; end -= 1 + has_pairs)
        if (words[end - 1] && !(has_pairs && words[end - 2]))
            search_node(search, words[end - 1], depth + 1);
}

void python_find_variables(struct python_objects *objects, uint64_t context, const vec_text *names,
                           uint64_t *values)
{
    memset(values, 0, names->len * sizeof(*values));
    if (!names->len || python_kind_of(objects, context) != PYTHON_IS_CONTEXT)
        return;
    const struct python_layout *layout = objects->layout;
    uint64_t trie = python_word(objects, context + layout->context_variables);
    struct search search = { objects, names, values };
    if (python_word(objects, trie + layout->trie_count))
        search_node(&search, python_word(objects, trie + layout->trie_root), 0);
    buffer_free(&search.name);
}
