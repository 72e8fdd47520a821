/* Converts between bytes and base64. */
#include "base/base64.h"

static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

void base64_encode(struct buffer *out, const void *bytes, size_t size)
{
    for (size_t done = 0; done < size; done += 3) {
        uint8_t three[3] = { 0 };
        size_t count = size - done < 3 ? size - done : 3;
        memcpy(three, (const char *)bytes + done, count);
        uint32_t bits = (uint32_t)three[0] << 16 | (uint32_t)three[1] << 8 | three[2];
        for (size_t i = 0; i < 4; i++)
            buffer_add_char(out, i <= count ? digits[bits >> (18 - 6 * i) & 63] : '=');
    }
}

bool base64_decode(struct buffer *out, const char *text)
{
    uint32_t bits = 0;
    unsigned bit_count = 0;
    for (; *text && *text != '='; text++) {
        const char *digit = strchr(digits, *text);
        if (!digit)
            return false;
        bits = bits << 6 | (uint32_t)(digit - digits);
        bit_count += 6;
        if (bit_count >= 8) {
            bit_count -= 8;
            buffer_add_char(out, (char)(bits >> bit_count));
        }
    }
    return strcmp(text, bit_count == 4 ? "==" : bit_count == 2 ? "=" : "") == 0 && bit_count != 6;
}
