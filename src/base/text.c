/* Checks and repairs UTF-8, which libunistring decodes. */
#include "base/text.h"

#include <unistr.h>
#include <uniwidth.h>

enum {
    REPLACEMENT_CHARACTER = 0xfffd
};

size_t text_decode(const char *text, size_t size, uint32_t *code_point)
{
    int length = size ? u8_mbtoucr(code_point, (const uint8_t *)text, size) : 0;
    return length > 0 ? (size_t)length : 0;
}

void text_encode(struct buffer *out, uint32_t code_point)
{
    uint8_t bytes[4];
    int length = u8_uctomb(bytes, code_point, sizeof(bytes));
    if (length < 0)
        length = u8_uctomb(bytes, REPLACEMENT_CHARACTER, sizeof(bytes));
    buffer_add(out, bytes, (size_t)length);
}

size_t text_columns(uint32_t code_point)
{
    int columns = uc_width(code_point, "UTF-8");
    return columns > 0 ? (size_t)columns : 0;
}

void text_add_valid(struct buffer *out, const char *text, size_t size)
{
    const uint8_t *rest = (const uint8_t *)text, *end = rest + size;
    for (const uint8_t *bad; (bad = u8_check(rest, (size_t)(end - rest))); rest = bad + 1) {
        buffer_add(out, rest, (size_t)(bad - rest));
        text_encode(out, REPLACEMENT_CHARACTER);
    }
    buffer_add(out, rest, (size_t)(end - rest));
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
