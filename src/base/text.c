/* Checks and repairs UTF-8. */
#include "base/text.h"

enum {
    REPLACEMENT_CHARACTER = 0xfffd
};

size_t text_decode(const char *text, size_t size, uint32_t *code_point)
{
    static const uint32_t smallest[] = { 0, 0, 0x80, 0x800, 0x10000 };
    const unsigned char *bytes = (const unsigned char *)text;
    if (!size)
        return 0;
    if (bytes[0] < 0x80) {
        *code_point = bytes[0];
        return 1;
    }
    size_t length = bytes[0] >= 0xf0 ? 4 : bytes[0] >= 0xe0 ? 3 : 2;
    if (bytes[0] < 0xc0 || bytes[0] > 0xf4 || length > size)
        return 0;
    uint32_t value = bytes[0] & (0x7fU >> length);
    for (size_t i = 1; i < length; i++) {
        if ((bytes[i] & 0xc0) != 0x80)
            return 0;
        value = value << 6 | (bytes[i] & 0x3f);
    }
    if (value < smallest[length] || value > 0x10ffff || (value >= 0xd800 && value <= 0xdfff))
        return 0;
    *code_point = value;
    return length;
}

void text_encode(struct buffer *out, uint32_t code_point)
{
    if (code_point > 0x10ffff || (code_point >= 0xd800 && code_point <= 0xdfff))
        code_point = REPLACEMENT_CHARACTER;
    if (code_point < 0x80) {
        buffer_add_char(out, (char)code_point);
        return;
    }
    unsigned trailing = code_point < 0x800 ? 1 : code_point < 0x10000 ? 2 : 3;
    buffer_add_char(out, (char)(0xff80U >> trailing | code_point >> (6 * trailing)));
    while (trailing--)
        buffer_add_char(out, (char)(0x80 | (code_point >> (6 * trailing) & 0x3f)));
}

static bool is_shown(uint32_t c)
{
    bool control = c < 0x20 || (c >= 0x7f && c < 0xa0);
    bool moves_text = (c >= 0x2028 && c <= 0x202e) || (c >= 0x2066 && c <= 0x2069);
    bool not_in_xml = c == 0xfffe || c == 0xffff;
    return !control && !moves_text && !not_in_xml;
}

static size_t clean_prefix_size(const char *text, size_t size)
{
    size_t done = 0;
    while (done < size) {
        if (text[done] >= 0x20 && text[done] < 0x7f) {
            done++;
            continue;
        }
        uint32_t code_point;
        size_t length = text_decode(text + done, size - done, &code_point);
        if (!length || !is_shown(code_point))
            break;
        done += length;
    }
    return done;
}

bool text_is_clean(const char *text, size_t size)
{
    return clean_prefix_size(text, size) == size;
}

void text_add_clean(struct buffer *out, const char *text, size_t size)
{
    while (size) {
        size_t done = clean_prefix_size(text, size);
        buffer_add(out, text, done);
        if (done < size) {
            uint32_t code_point;
            size_t length = text_decode(text + done, size - done, &code_point);
            text_encode(out, length ? '?' : REPLACEMENT_CHARACTER);
            done += length ? length : 1;
        }
        text += done;
        size -= done;
    }
}

void text_add_list(struct buffer *out, const vec_text *words, const char *conjunction)
{
    for (size_t i = 0; i < words->len; i++) {
        if (i && i + 1 == words->len)
            buffer_printf(out, " %s ", conjunction);
        else if (i)
            buffer_add_text(out, ", ");
        buffer_add_text(out, words->items[i]);
    }
}
