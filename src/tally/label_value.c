/* One function for each encoding of abi/labels.h. */
#include "tally/label_value.h"

#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <sys/param.h>

#include "base/text.h"

static void add_code_points(struct buffer *out, struct cursor in, size_t char_size)
{
    while (in.left >= char_size) {
        uint32_t point = 0;
        cursor_read(&in, &point, char_size);
        text_encode(out, point);
    }
}

static void add_number(struct buffer *out, struct cursor in)
{
    unsigned __int128 number;
    cursor_read(&in, &number, sizeof(number));
    buffer_add(out, in.next, in.left);
    char digits[40], *end = digits + sizeof(digits), *first = end;
    do
        *--first = (char)('0' + number % 10);
    while (number /= 10);
    buffer_add(out, first, (size_t)(end - first));
}

static void add_uuid(struct buffer *out, struct cursor in)
{
    uint64_t low = cursor_u64(&in), high = cursor_u64(&in);
    buffer_printf(out, "%08" PRIx64 "-%04" PRIx64 "-%04" PRIx64 "-%04" PRIx64 "-%012" PRIx64,
                  high >> 32, high >> 16 & 0xffff, high & 0xffff, low >> 48, low << 16 >> 16);
}

/* With the fewest digits that read back as the same number, and an exponent only if it is far
 * from 1. */
static void add_double(struct buffer *out, struct cursor in)
{
    const long min_plain_exponent = -4, max_plain_exponent = 15;
    double number;
    cursor_read(&in, &number, sizeof(number));
    if (!isfinite(number)) {
        buffer_add_text(out, isnan(number) ? "nan" : number < 0 ? "-inf" : "inf");
        return;
    }
    char text[32];
    int decimals = -1;
    do
        snprintf(text, sizeof(text), "%.*e", ++decimals, number);
    while (decimals < DBL_DECIMAL_DIG - 1 && strtod(text, NULL) != number);
    long exponent = strtol(strchr(text, 'e') + 1, NULL, 10);
    if (exponent < min_plain_exponent || exponent > max_plain_exponent)
        buffer_add_text(out, text);
    else
        buffer_printf(out, "%.*f", (int)MAX(1, decimals - exponent), number);
}

void label_value_decode(struct buffer *out, enum label_encoding encoding, struct cursor in)
{
    switch (encoding) {
    case LABEL_AS_UTF8:
        buffer_add(out, in.next, in.left);
        break;
    case LABEL_AS_LATIN1:
    case LABEL_AS_UCS2:
    case LABEL_AS_UCS4:
        add_code_points(out, in, encoding);
        break;
    case LABEL_AS_HEX:
        while (in.left)
            buffer_printf(out, "%02x", cursor_u8(&in));
        break;
    case LABEL_AS_NUMBER:
        add_number(out, in);
        break;
    case LABEL_AS_UUID:
        add_uuid(out, in);
        break;
    case LABEL_AS_DOUBLE:
        add_double(out, in);
        break;
    case LABEL_AS_TYPE:
        buffer_printf(out, "<%.*s>", (int)in.left, in.left ? (const char *)in.next : "");
        break;
    case LABEL_AMBIGUOUS:
        buffer_add_text(out, "[ambiguous]");
        break;
    default:
        buffer_add_text(out, "[unreadable]");
    }
}
