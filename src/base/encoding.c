/* Recognises and decodes UTF-16. */
#include "base/encoding.h"

#include <byteswap.h>
#include <unistr.h>

#include "base/alloc.h"
#include "base/scope.h"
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

static int decode_utf16(struct buffer *out, struct cursor in, enum encoding encoding,
                        struct error *err)
{
    if (in.left % 2)
        return error_set(err, "the UTF-16 text is cut short at byte %zu; get a whole copy",
                         in.left);
    size_t count = in.left / 2;
    AUTO_FREE uint16_t *units = alloc_zeroed(count, sizeof(*units));
    for (size_t i = 0; i < count; i++)
        units[i] = encoding == UTF16_BIG ? bswap_16(cursor_u16(&in)) : cursor_u16(&in);
    /* Not iconv, which loads UTF-16 from a library: the static program cannot. */
    for (size_t at = 0; at < count;) {
        uint32_t code_point; /* U+FFFD for half a pair */
        at += (size_t)u16_mbtouc(&code_point, units + at, count - at);
        text_encode(out, code_point);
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
