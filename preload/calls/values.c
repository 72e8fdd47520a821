/* The twin of bpf/runtime/python/values.h, so that counts and samples spell a value alike. */
#include "calls/values.h"

enum {
    STRING_COMPACT = 8,
    STRING_ASCII = 16,
    DIGIT_BITS = 30,
    MAX_DIGITS = 5,
    MAX_TYPE_NAME_SIZE = 64,
    FIRST_ESCAPED_BYTE = 0xdc80,
    LAST_ESCAPED_BYTE = 0xdcff,
};

struct characters {
    const char *bytes;
    size_t count, char_size;
};

static struct characters characters_of(const PyObject *string)
{
    uint32_t state = member(uint32_t, string, layout.string_state) >> layout.string_kind_shift;
    size_t offset = state & STRING_ASCII ? layout.string_ascii_data : layout.string_compact_data;
    const char *bytes = state & STRING_COMPACT
                            ? (const char *)string + offset
                            : member(const char *, string, layout.string_compact_data);
    return (struct characters){ bytes, bytes ? member(size_t, string, layout.string_length) : 0,
                                state % 8 };
}

static char *add_utf8(char *out, uint32_t point)
{
    if (!point || (point >= 0xd800 && point <= 0xdfff))
        point = 0xfffd;
    int more = point < 0x80 ? 0 : point < 0x800 ? 1 : point < 0x10000 ? 2 : 3;
    *out++ = (char)((more ? 0xff80 >> more : 0) | point >> 6 * more);
    while (more--)
        *out++ = (char)(0x80 | (point >> 6 * more & 0x3f));
    return out;
}

static char *encode(const PyObject *string, char *out, size_t room, bool restores_bytes)
{
    struct characters text = { 0 };
    if (string && has_type_flag(string, PY_TYPE_IS_STRING))
        text = characters_of(string);
    const char *last_start = out + room - sizeof(uint32_t) - 1;
    for (size_t i = 0; i < text.count && out <= last_start; i++) {
        uint32_t point = text.char_size == 1   ? ((const uint8_t *)text.bytes)[i]
                         : text.char_size == 2 ? ((const uint16_t *)text.bytes)[i]
                                               : ((const uint32_t *)text.bytes)[i];
        if (restores_bytes && point >= FIRST_ESCAPED_BYTE && point <= LAST_ESCAPED_BYTE)
            *out++ = (char)(point & 0xff);
        else
            out = add_utf8(out, point);
    }
    *out = '\0';
    return out + 1;
}

char *string_to_utf8(const PyObject *string, char *out, size_t room)
{
    return encode(string, out, room, false);
}

char *path_to_bytes(const PyObject *string, char *out, size_t room)
{
    return encode(string, out, room, true);
}

static void set_value(struct value_record *record, enum label_encoding encoding, const void *bytes,
                      size_t size)
{
    if (size > sizeof(record->bytes))
        size = sizeof(record->bytes);
    record->head.encoding = encoding;
    record->head.record.size = (uint16_t)(sizeof(record->head) + size);
    if (size)
        memcpy(record->bytes, bytes, size);
}

/* False if it is no int, or needs more than 128 bits. */
static bool set_number(struct value_record *record, enum label_encoding encoding,
                       const PyObject *object)
{
    if (!object || !has_type_flag(object, PY_TYPE_IS_INT))
        return false;
    int64_t size = member(int64_t, object, layout.bytes_size);
    bool is_tagged = layout.minor >= 12, is_negative = is_tagged ? size % 4 == 2 : size < 0;
    int64_t count = is_tagged ? size >> 3 : is_negative ? -size : size;
    const uint32_t *digits = &member(uint32_t, object, layout.int_digits);
    if (count > MAX_DIGITS || (count == MAX_DIGITS && digits[4] >> (128 - 4 * DIGIT_BITS)))
        return false;
    struct {
        unsigned __int128 magnitude;
        char sign;
    } number = { 0, '-' };
    while (count--)
        number.magnitude = number.magnitude << DIGIT_BITS | digits[count];
    set_value(record, encoding, &number, sizeof(number.magnitude) + is_negative);
    return true;
}

void value_encode_type(struct value_record *record, const void *type)
{
    set_value(record, LABEL_AS_TYPE, type_name(type), strnlen(type_name(type), MAX_TYPE_NAME_SIZE));
}

/* The standard library's UUID keeps it in its first slot, which is named "int". */
static const PyObject *number_of_uuid(const PyObject *object)
{
    const struct {
        const char *name;
        int kind;
        size_t offset;
    } *first = member(void *, type_of(object), layout.type_members);
    const int holds_object = 16;
    bool is_uuid = strcmp(type_name(type_of(object)), "UUID") == 0 && first && first->name &&
                   strcmp(first->name, "int") == 0 && first->kind == holds_object;
    return is_uuid ? member(PyObject *, object, first->offset) : NULL;
}

static void encode_other(struct value_record *record, const PyObject *object)
{
    const void *address = object;
    const char *word = address == _Py_NoneStruct    ? "None"
                       : address == _Py_TrueStruct  ? "True"
                       : address == _Py_FalseStruct ? "False"
                                                    : NULL;
    if (word)
        set_value(record, LABEL_AS_UTF8, word, strlen(word));
    else if (type_of(object) == PyFloat_Type)
        set_value(record, LABEL_AS_DOUBLE, &body_word(double, object, 0), sizeof(double));
    else if (!set_number(record, LABEL_AS_NUMBER, object) &&
             !set_number(record, LABEL_AS_UUID, number_of_uuid(object)))
        value_encode_type(record, type_of(object));
}

void value_encode(struct value_record *record, const PyObject *object)
{
    if (has_type_flag(object, PY_TYPE_IS_STRING)) {
        struct characters text = characters_of(object);
        set_value(record, text.char_size, text.bytes, text.count * text.char_size);
    } else if (has_type_flag(object, PY_TYPE_IS_BYTES)) {
        set_value(record, LABEL_AS_UTF8, (const char *)object + layout.bytes_data, size_of(object));
    } else {
        encode_other(record, object);
    }
}
