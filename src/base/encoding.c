/* Recognises and decodes UTF-16. */
#include "base/encoding.h"

#include "base/text.h"

enum {
    SNIFF_UNITS = 512
};

enum encoding {
    UTF8,
    UTF16_LITTLE,
    UTF16_BIG,
};

/* Without a byte order mark, UTF-16 shows in the zero that comes with each ASCII character. */
static enum encoding find_encoding(struct cursor in)
{
    if (cursor_starts_with(in, "\xff\xfe"))
        return UTF16_LITTLE;
    if (cursor_starts_with(in, "\xfe\xff"))
        return UTF16_BIG;
    size_t little = 0, big = 0, units = 0;
    for (; in.left >= 2 && units < SNIFF_UNITS; units++) {
        uint16_t unit = cursor_u16(&in);
        little += unit && unit < 0x80;
        big += unit && !(unit & 0x80ff);
    }
    return 2 * little > units ? UTF16_LITTLE : 2 * big > units ? UTF16_BIG : UTF8;
}

static uint32_t take_utf16_unit(struct cursor *in, enum encoding encoding)
{
    uint16_t unit = cursor_u16(in);
    return encoding == UTF16_BIG ? __builtin_bswap16(unit) : unit;
}

static int decode_utf16(struct buffer *out, struct cursor in, enum encoding encoding,
                        struct error *err)
{
    if (in.left % 2)
        return error_set(err, "the UTF-16 text is cut short at byte %zu; get a whole copy",
                         in.left);
    while (in.left) {
        uint32_t unit = take_utf16_unit(&in, encoding);
        struct cursor ahead = in;
        uint32_t next = take_utf16_unit(&ahead, encoding);
        if ((unit & 0xfc00) == 0xd800 && (next & 0xfc00) == 0xdc00) {
            unit = 0x10000 + ((unit & 0x3ff) << 10 | (next & 0x3ff));
            in = ahead;
        }
        text_encode(out, unit);
    }
    return 0;
}

int encoding_to_utf8(struct cursor *text, struct buffer *decoded, struct error *err)
{
    enum encoding encoding = find_encoding(*text);
    if (encoding != UTF8) {
        if (decode_utf16(decoded, *text, encoding, err) < 0)
            return -1;
        *text = cursor_over(buffer_text(decoded), decoded->len);
    }
    if (cursor_starts_with(*text, "\xef\xbb\xbf"))
        cursor_skip(text, 3);
    return 0;
}
